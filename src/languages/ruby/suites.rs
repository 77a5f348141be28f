//! Which of a package's files rspec runs, and which minitest or test-unit does.

use camino::Utf8PathBuf;

use crate::languages::Target;
use crate::languages::checker::is_sample;
use crate::sys::fs;
use crate::text::regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Framework {
    Rspec,
    /// It stands for test-unit too, whose files are found and loaded in the same way.
    Minitest,
}

pub struct Suite {
    pub framework: Framework,
    /// From the package's folder.
    pub files: Vec<Utf8PathBuf>,
}

pub fn find(target: Target) -> Vec<Suite> {
    let mut files: Vec<Utf8PathBuf> =
        target.test_files().filter_map(|path| Some(target.own_file(path)?.to_owned())).collect();
    files.retain(|path| !is_sample(path));
    let is_spec = |path: &Utf8PathBuf| {
        regex!(r"(_spec|/spec_\w+)\.rb$").is_match(path.as_str()) && !is_helper(path)
    };
    let texts = fs::texts(
        &target.dir(),
        files.iter().filter(|path| path.starts_with("spec")).map(Utf8PathBuf::as_path),
    );
    let has_rspec_specs = target.dir().join(".rspec").exists()
        || texts
            .values()
            .all(|text| !regex!(r#"require.*["'](minitest|test.unit)"#).is_match(text));

    let mut specs = Vec::new();
    if has_rspec_specs {
        specs.extend(files.extract_if(.., |path| is_spec(path) && !path.starts_with("test")));
    }
    let listed = in_rakefile(target).unwrap_or_default();
    let usual_name = regex!(r"(^|/)(test_\w+|tc_\w+|[\w.-]+_test|test)\.rb$");
    // Rails leaves these to a task of their own.
    files.retain(|path| !regex!("^test/(system|dummy)/").is_match(path.as_str()));
    if files.iter().any(|path| listed.contains(path)) {
        files.retain(|path| listed.contains(path));
    } else {
        let is_rspecs = |path: &Utf8PathBuf| has_rspec_specs && path.starts_with("spec");
        files.retain(|path| {
            (usual_name.is_match(path.as_str()) || is_spec(path))
                && !is_helper(path)
                && !is_rspecs(path)
        });
    }
    let suites = [
        Suite { framework: Framework::Rspec, files: specs },
        Suite { framework: Framework::Minitest, files },
    ];
    suites.into_iter().filter(|suite| !suite.files.is_empty()).collect()
}

fn is_helper(path: &Utf8PathBuf) -> bool {
    regex!(r"(^|/)(spec|test)_helper\.rb$").is_match(path.as_str())
}

/// The files of the Rakefile's `test` task, if its patterns are written out.
fn in_rakefile(target: Target) -> Option<Vec<Utf8PathBuf>> {
    let (included, excluded) = test_patterns(&target.read("Rakefile"))?;
    let dir = target.dir();
    let matching = |patterns: Vec<String>| {
        Vec::from_iter(patterns.iter().flat_map(|pattern| fs::glob(&dir, pattern)))
    };
    let excluded = matching(excluded);
    let files = matching(included).into_iter().filter(|file| !excluded.contains(file));
    Some(files.filter_map(|file| Some(file.strip_prefix(&dir).ok()?.to_owned())).collect())
}

/// The patterns that the task includes, and those that it excludes.
fn test_patterns(rakefile: &str) -> Option<(Vec<String>, Vec<String>)> {
    let code = regex!(r"(?m)^\s*#.*").replace_all(rakefile, "");
    let task =
        regex!(r#"(?ms)TestTask\.(?:new|create)(?:[ (][:"']test["']?\)?)? do\b(.*?)^\s*end\b"#);
    let body = task.captures(&code)?.get(1)?.as_str();
    if regex!(r"#\{|File\.|%w").is_match(&regex!(r".*\.libs\b.*").replace_all(body, "")) {
        return None;
    }
    let quoted = |text: &str| {
        let patterns = regex!(r#"["'](?:\./)?([^"'\n]+\.rb)["']"#).captures_iter(text);
        Vec::from_iter(patterns.map(|pattern| pattern[1].to_owned()))
    };
    let (included, excluded) = body.split_once(".exclude").unwrap_or((body, ""));
    Some((quoted(included), quoted(excluded)))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case(
        "Rake::TestTask.new do |t|\n  t.test_files = FileList['a/*.rb',\n    'b/*.rb']\nend",
        Some("a/*.rb b/*.rb -")
    )]
    #[case(
        "Rake::TestTask.new(:test) do |t|\n  t.test_files = FileList['*.rb'].exclude('a.rb')\nend",
        Some("*.rb -a.rb")
    )]
    #[case("Rake::TestTask.new(:bench) do |t|\n  t.pattern = 'bench/*.rb'\nend", None)]
    #[case("Rake::TestTask.new do |t|\n  t.test_files = ['a.rb', \"#{dir}/*.rb\"]\nend", None)]
    fn only_patterns_that_are_written_out_are_believed(
        #[case] rakefile: &str,
        #[case] expected: Option<&str>,
    ) {
        let found = super::test_patterns(rakefile)
            .map(|(included, excluded)| format!("{} -{}", included.join(" "), excluded.join(" ")));
        assert_eq!(found.as_deref(), expected);
    }
}
