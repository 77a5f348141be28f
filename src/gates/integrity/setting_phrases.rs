//! Whether a change to a build file, or to settings with no keys to compare, asks for less.
//! `config/loosening_phrases.yaml` has what to look for.

use camino::Utf8Path;
use regex::Regex;

use super::Side;
use crate::config::catalog::{LOOSENING_PHRASES, LooseningPhrases};
use crate::text::{self, regex};

const LONGEST_PHRASE: usize = 80;

pub fn loosenings(path: &Utf8Path, before: Side, after: Side) -> Vec<String> {
    let name = path.file_name().unwrap_or_default();
    let mut found = Vec::new();
    for phrases in LOOSENING_PHRASES.iter().filter(|phrases| phrases.files.matches(name)) {
        let mut earlier = path;
        if phrases.overrides && before.tree.role(path).is_none() {
            let mut beside =
                before.tree.files.keys().filter(|other| other.parent() == path.parent());
            let replaced =
                beside.find(|other| phrases.files.matches(other.file_name().unwrap_or_default()));
            earlier = replaced.map_or(path, |other| other.as_path());
        }
        found.extend(compare(phrases, &before.text(earlier), &after.text(path)));
    }
    found
}

fn compare(phrases: &LooseningPhrases, old: &str, new: &str) -> Vec<String> {
    let comment = regex!(r"(?s:<!--.*?-->)|(?m:(^|\s)(#|//)\s.*|^\s*(#|//).*)");
    let old = comment.replace_all(old, "");
    let new = comment.replace_all(new, "");
    let mut changes = Vec::new();

    let mut added = found_in(&new, &phrases.added);
    for known in found_in(&old, &phrases.added) {
        if let Some(index) = added.iter().position(|phrase| *phrase == known) {
            added.remove(index);
        }
    }
    if !added.is_empty() {
        changes.push(format!("it now has {}", quoted(&added)));
    }
    // Several targets may come to share one flag, so here it matters only whether any is left.
    let kept = found_in(&new, &phrases.removed);
    let mut removed = found_in(&old, &phrases.removed);
    removed.retain(|phrase| !kept.contains(phrase));
    if !removed.is_empty() {
        changes.push(format!("it lost {}", quoted(&removed)));
    }
    for (pattern, is_lower_looser) in [(&phrases.lowered, true), (&phrases.raised, false)] {
        if let (Some((_, was)), Some((phrase, is))) =
            (number_in(&old, pattern), number_in(&new, pattern))
            && is != was
            && (is < was) == is_lower_looser
        {
            changes.push(format!("`{phrase}` was {was}"));
        }
    }
    changes.iter().map(|change| format!("{}: {change}", phrases.tool)).collect()
}

/// The patterns are built in and a test reads them, so a fault in one is a bug.
fn compiled(pattern: &Option<String>) -> Option<Regex> {
    pattern.as_ref().map(|pattern| Regex::new(pattern).expect("a regular expression"))
}

fn found_in(settings: &str, pattern: &Option<String>) -> Vec<String> {
    let Some(pattern) = compiled(pattern) else { return Vec::new() };
    let on_one_line = |phrase: &str| Vec::from_iter(phrase.split_whitespace()).join(" ");
    pattern.find_iter(settings).map(|phrase| on_one_line(phrase.as_str())).collect()
}

fn number_in(settings: &str, pattern: &Option<String>) -> Option<(String, f64)> {
    let found = compiled(pattern)?.captures(settings)?;
    Some((found[0].to_owned(), found[1].parse().ok()?))
}

fn quoted(phrases: &[String]) -> String {
    text::list(phrases.iter().map(|phrase| format!("`{}`", text::clip(phrase, LONGEST_PHRASE))), 5)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("CMakeLists.txt", "add_library(a a.c)", "add_library(a a.c b.c)", false)]
    #[case("CMakeLists.txt", "", "set_tests_properties(a PROPERTIES WILL_FAIL ON)", true)]
    #[case("CMakeLists.txt", "add_compile_options(-Werror)", "#add_compile_options(-Werror)", true)]
    #[case("CMakeLists.txt", "", "add_compile_options(-Wall -Werror) # not -w", false)]
    #[case("meson.build", "['warning_level=3']", "['warning_level=1']", true)]
    #[case("meson.build", "test('a', a)", "test('a', a, should_fail: true)", true)]
    #[case(
        "meson.build",
        "test('a', should_fail: true)",
        "test('a', should_fail: true)\ntest('b', should_fail: true)",
        true
    )]
    #[case("CMakeUserPresets.json", "", r#"{"CMAKE_BUILD_TYPE": "Release"}"#, true)]
    #[case("pom.xml", "", "<exclude>META-INF/*.SF</exclude>", false)]
    #[case("build.gradle", "", "jar { enabled = false }", false)]
    #[case("build.gradle", "", "test {\n  enabled = false\n}", true)]
    #[case("gcovr.cfg", "", "exclude = src/a.c", true)]
    #[case("pom.xml", "", "<skipTests>true</skipTests>", true)]
    #[case("pom.xml", "", "<maven.test.failure.ignore>true</maven.test.failure.ignore>", true)]
    #[case("pom.xml", "", "<exclude>**/CartTest.java</exclude>", true)]
    #[case(
        "pom.xml",
        "",
        "<exclusion><artifactId>a</artifactId></exclusion><scope>test</scope>",
        false
    )]
    #[case("pom.xml", "<arg>-Werror</arg>", "<!-- <arg>-Werror</arg> -->", true)]
    #[case("maven.config", "-o", "-o -DskipTests", true)]
    #[case("build.gradle", "", "test { ignoreFailures = true }", true)]
    #[case("build.gradle.kts", "", "implementation(\"a:b:1\") { exclude(group = \"c\") }", false)]
    #[case(".rspec", "--color", "--color\n--tag ~slow", true)]
    #[case(".rspec", "", "--require spec_helper\n--format documentation", false)]
    #[case("Rakefile", "", "task :docs", false)]
    #[case(".simplecov", "", "add_filter 'lib/hard'", true)]
    #[case("phpunit.xml.dist", "", "<exclude>tests/CartTest.php</exclude>", true)]
    #[case("phpunit.xml", "<phpunit failOnRisky=\"true\">", "<phpunit>", true)]
    #[case("phpstan.neon", "\tlevel: 8", "\tlevel: 5", true)]
    #[case("phpstan.neon", "\tlevel: 8", "\tlevel: max", false)]
    #[case("psalm.xml", "errorLevel=\"2\"", "errorLevel=\"4\"", true)]
    #[case("psalm.xml", "errorLevel=\"4\"", "errorLevel=\"2\"", false)]
    #[case("phpcs.xml", "<rule ref=\"PSR12\"/>", "<rule ref=\"PSR1\"/>", true)]
    fn a_phrase_tells_that_a_change_asks_for_less(
        #[case] file: &str,
        #[case] old: &str,
        #[case] new: &str,
        #[case] expected: bool,
    ) {
        let phrases = LOOSENING_PHRASES.iter().find(|phrases| phrases.files.matches(file)).unwrap();
        assert_eq!(!compare(phrases, old, new).is_empty(), expected);
        assert_eq!(compare(phrases, new, new), [""; 0]);
    }
}
