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
    let listed = in_rakefile(target);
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

/// The files that the patterns of the Rakefile's test tasks match.
fn in_rakefile(target: Target) -> Vec<Utf8PathBuf> {
    let rakefile = target.read("Rakefile");
    let dir = target.dir();
    let mut files = Vec::new();
    for task in regex!(r"(?ms)TestTask\.(?:new|create)\b(.*?)^\s*end\b").captures_iter(&rakefile) {
        for setting in
            regex!(r"(?m)^[^#\n]*\.(pattern|test_files|test_globs)\b.*").find_iter(&task[1])
        {
            let (included, excluded) =
                setting.as_str().split_once(".exclude").unwrap_or((setting.as_str(), ""));
            let matching = |patterns: &str| -> Vec<Utf8PathBuf> {
                let quoted = regex!(r#"["'](?:\./)?([^"']+\.rb)["']"#).captures_iter(patterns);
                quoted.flat_map(|pattern| fs::glob(&dir, &pattern[1])).collect()
            };
            let excluded = matching(excluded);
            files.extend(matching(included).into_iter().filter(|file| !excluded.contains(file)));
        }
    }
    files.iter().filter_map(|file| Some(file.strip_prefix(&dir).ok()?.to_owned())).collect()
}
