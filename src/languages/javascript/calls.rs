//! Writes the scripts that a package script calls into it.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::shell::{self, SimpleCommand};
use crate::text::regex;

/// Ends a circle of scripts that call one another.
const MAX_NESTING: usize = 5;

type Scripts = BTreeMap<String, String>;

#[derive(Default)]
pub struct Inlined {
    pub text: String,
    /// The scripts that went into it.
    pub names: BTreeSet<String>,
}

/// The script `name`, with its `pre` and `post` scripts and those that it calls.
pub fn inline(scripts: &Scripts, name: &str) -> Inlined {
    let mut inliner = Inliner { scripts, names: BTreeSet::new() };
    let text = inliner.script(name, "", MAX_NESTING).unwrap_or_default();
    Inlined { text, names: inliner.names }
}

struct Inliner<'a> {
    scripts: &'a Scripts,
    names: BTreeSet<String>,
}

impl Inliner<'_> {
    fn script(&mut self, name: &str, arguments: &str, depth_left: usize) -> Option<String> {
        let depth_left = depth_left.checked_sub(1)?;
        let mut text = format!("{} {arguments}", self.scripts.get(name)?).trim_end().to_owned();
        self.names.insert(name.to_owned());
        for command in shell::commands(&text).iter().rev().filter(|command| !command.is_substituted)
        {
            if let Some(called) = self.call(command, depth_left) {
                text.replace_range(command.range.clone(), &called);
            }
        }
        if let Some(before) = self.script(&format!("pre{name}"), "", depth_left) {
            text = format!("({before}) && {text}");
        }
        if let Some(after) = self.script(&format!("post{name}"), "", depth_left) {
            text = format!("{text} && ({after})");
        }
        Some(text)
    }

    /// What stands for a command, if it only calls other scripts.
    fn call(&mut self, command: &SimpleCommand, depth_left: usize) -> Option<String> {
        let is_caller =
            regex!(r"^(npm|pnpm|yarn|bun|node|run-s|run-p|npm-run-all2?|concurrently)$");
        let start = command.words.iter().position(|word| is_caller.is_match(word))?;
        let (wrapper, words) = command.words.split_at(start);
        if wrapper
            .first()
            .is_some_and(|program| !["cross-env", "env", "nyc", "c8"].contains(&program.as_str()))
        {
            return None;
        }
        let mut parts = Vec::new();
        for assignment in
            command.assignments.iter().chain(wrapper).filter(|word| regex!(r"^\w+=").is_match(word))
        {
            parts.push(format!("export {assignment}"));
        }
        // Each script has a shell of its own, so a `cd` in one must not reach the next.
        for text in self.called_by(words, depth_left)? {
            let is_one_command = shell::commands(&text).len() == 1;
            parts.push(if is_one_command { text } else { format!("({text})") });
        }
        Some(if parts.len() == 1 { parts.remove(0) } else { format!("({})", parts.join(" && ")) })
    }

    fn called_by(&mut self, words: &[String], depth_left: usize) -> Option<Vec<String>> {
        let line = words.join(" ");
        let single = regex!(
            r"(?x) ^(?: (?:npm|pnpm|yarn) (?:\ (?:-s|--silent))? (?:\ run(?:-script)?)? | bun\ run | node\ --run )
            (?:\ (?:-s|--silent|--if-present))* \ (?<name>\w[\w:./-]*) (?:\ (?:-s|--silent|--if-present))*
            (?<separator>\ --)? (?:\ (?<arguments>.*))?$"
        );
        if let Some(found) = single.captures(&line) {
            let arguments = found.name("arguments").map_or("", |words| words.as_str());
            // These are npm's own flags, such as `--workspaces`.
            if words[0] == "npm" && found.name("separator").is_none() && arguments.starts_with('-')
            {
                return None;
            }
            return Some(vec![self.script(&found["name"], arguments, depth_left)?]);
        }
        if !regex!("^(run-|npm-run-all|concurrently)").is_match(&line) {
            return None;
        }
        let mut called = Vec::new();
        for word in shlex::split(&line)?.iter().skip(1).filter(|word| !word.starts_with('-')) {
            let name = regex!(r"^(npm|pnpm|yarn|bun)(:| run | )").replace(word, "");
            let (pattern, arguments) = name.split_once(' ').unwrap_or((&name, ""));
            let names = self.matching(pattern);
            if names.is_empty() && word.contains(' ') {
                called.push(word.clone());
            }
            for name in names {
                called.push(self.script(&name, arguments.trim_start_matches("-- "), depth_left)?);
            }
        }
        Some(called).filter(|called| !called.is_empty())
    }

    /// A `*` stands for one part of a name such as `test:unit`, and `**` for several.
    fn matching(&self, pattern: &str) -> Vec<String> {
        let pattern = regex::escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^:]*");
        let Ok(pattern) = regex::Regex::new(&format!("^{pattern}$")) else { return Vec::new() };
        self.scripts.keys().filter(|name| pattern.is_match(name)).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("npm run t:a -- -s", "jest a -s")]
    #[case("yarn t:a --ci && pnpm run t:b", "jest a --ci && (cd b && jest)")]
    #[case("cross-env TZ=UTC npm run -s t:a", "(export TZ=UTC && jest a)")]
    #[case("nyc --reporter lcov npm run t:a", "jest a")]
    #[case("run-s -l t:*", "(jest a && (cd b && jest))")]
    #[case("concurrently 'npm:t:a' 'tape x.js'", "(jest a && tape x.js)")]
    #[case("npm run hooked", "((make) && ava)")]
    #[case("npm run t:a --workspaces", "npm run t:a --workspaces")]
    #[case("bun test && node t:a", "bun test && node t:a")]
    #[case("npm test", "npm test")]
    fn called_scripts_are_written_in(#[case] test: &str, #[case] expected: &str) {
        let scripts = [
            ("test", test),
            ("t:a", "jest a"),
            ("t:b", "cd b && jest"),
            ("hooked", "ava"),
            ("prehooked", "make"),
        ];
        let scripts = scripts.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        assert_eq!(super::inline(&scripts, "test").text, expected);
    }
}
