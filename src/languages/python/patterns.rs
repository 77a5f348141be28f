//! Which files a checker's configuration has it check.

use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobSet};
use serde_json::Value;

use crate::text::normalize_path;

/// Patterns as absolute paths. Each stands for what it matches and everything below that.
#[derive(Debug, Default)]
pub struct Patterns {
    pub include: Option<Vec<Utf8PathBuf>>,
    pub exclude: Option<Vec<Utf8PathBuf>>,
    pub ignore: Option<Vec<Utf8PathBuf>>,
    /// What an exclusion that starts with `!` takes back.
    pub reincluded: Vec<Utf8PathBuf>,
}

impl Patterns {
    /// Takes from a configuration in `dir` whatever an earlier one, which extends it, left unsaid.
    pub fn inherit(&mut self, config: &Value, dir: &Utf8Path) {
        let dir = Utf8PathBuf::from(globset::escape(dir.as_str()));
        let read = |key: &str| {
            let patterns = config.get(key)?.as_array()?.iter().filter_map(Value::as_str);
            Some(patterns.map(|text| normalize_path(&dir.join(text.replace('\\', "/")))).collect())
        };
        let exclusions =
            config["exclude"].as_array().into_iter().flatten().filter_map(Value::as_str);
        self.reincluded
            .extend(exclusions.filter_map(|text| Some(dir.join(text.strip_prefix('!')?))));
        self.include = self.include.take().or_else(|| read("include"));
        self.exclude = self.exclude.take().or_else(|| read("exclude"));
        self.ignore = self.ignore.take().or_else(|| read("ignore"));
    }

    /// A test for absolute paths below `dir`.
    pub fn matcher(&self, dir: &Utf8Path) -> impl Fn(&Utf8Path) -> bool + use<> {
        let included = self.include.as_deref().filter(|list| !list.is_empty()).map(compile);
        let left_out = self.exclude.iter().chain(&self.ignore).flatten().cloned();
        let left_out = compile(&left_out.collect::<Vec<_>>());
        let reincluded = compile(&self.reincluded);
        let dir = dir.to_owned();
        move |path| {
            let relative = path.strip_prefix(&dir).unwrap_or(path);
            let hidden = relative.iter().any(|name| name.starts_with('.'));
            !hidden
                && (!left_out.is_match(path) || reincluded.is_match(path))
                && included.as_ref().is_none_or(|set| set.is_match(path))
        }
    }
}

fn compile(patterns: &[Utf8PathBuf]) -> GlobSet {
    let globs = (patterns.iter())
        .flat_map(|pattern| [pattern.to_string(), format!("{pattern}/**")])
        .filter_map(|pattern| GlobBuilder::new(&pattern).literal_separator(true).build().ok());
    GlobSet::new(globs).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::settings::read_config;

    #[test]
    fn patterns_cover_what_is_below_them() {
        let dir = Utf8Path::new("/a [b]");
        let config = r#"{"include": ["./src", "t*/typed"], /* why */ "exclude": ["**/old"],}"#;
        let mut patterns = Patterns::default();
        patterns.inherit(&read_config("c.json".into(), config).unwrap(), dir);
        patterns.inherit(&serde_json::json!({"include": ["."], "ignore": ["src/x.py"]}), dir);
        let in_scope = patterns.matcher(dir);
        for path in ["src/a.py", "src/deep/a.py", "tests/typed/a.py"] {
            assert!(in_scope(&dir.join(path)), "{path}");
        }
        for path in ["tests/a.py", "src/old/a.py", "src/x.py", "src2/a.py", "src/.hidden/a.py"] {
            assert!(!in_scope(&dir.join(path)), "{path}");
        }
    }
}
