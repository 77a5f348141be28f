//! Maven, with Surefire.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::tool::{BuildTool, Counting, Launch, Module, build_files, folders_with, words};
use crate::formats::xml::{self, XmlEvent};
use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::model::{Hash, Tree};
use crate::project::Package;
use crate::sys::fs;
use crate::text::{self, regex};

const POM: &str = "pom.xml";

/// Maven takes the version that the project has declared, unless one is given here.
const JACOCO: &str = "org.jacoco:jacoco-maven-plugin";
const JACOCO_VERSION: &str = "0.8.13";

/// A selected test is in only one of the modules.
const ALLOW_NO_MATCH: [&str; 2] =
    ["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"];

pub struct Maven;

impl BuildTool for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn program(&self) -> &'static str {
        "mvn"
    }

    fn wrapper(&self) -> &'static str {
        "mvnw"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[POM]
    }

    fn output_folders(&self) -> &'static [&'static str] {
        &["target"]
    }

    fn class_folders(&self) -> &'static [&'static str] {
        &["classes"]
    }

    /// Maven keeps the output of a file that has gone, and does not compile again for new options.
    fn fixed_settings(&self, target: Target) -> Hash {
        let built = target.tree.files.keys().filter(|path| path.iter().any(|name| name == "src"));
        Hash::of_parts([
            target.tree.digests.config.0,
            Hash::of_parts(built.map(|path| path.as_str())).0,
        ])
    }

    fn other_builds(&self, tree: &Tree, package: &Package) -> Vec<Utf8PathBuf> {
        let modules = listed_modules(tree, &package.dir);
        let mut others = folders_with(tree, package, &[POM]);
        others.retain(|dir| {
            !modules.contains_key(dir) && !regex!("(^|/)src/(main|test|it)/").is_match(dir.as_str())
        });
        others
    }

    fn compile(&self, _target: Target, _folder: &BuildFolder) -> io::Result<Launch> {
        Ok(Launch {
            args: words(["--batch-mode", "--fail-at-end", "test-compile"]),
            vars: Vec::new(),
        })
    }

    fn test(
        &self,
        target: Target,
        _folder: &BuildFolder,
        only: &[String],
        counting: &Counting,
    ) -> io::Result<Launch> {
        let mut launch = Launch {
            args: words(["--batch-mode", "--fail-at-end", "-DtrimStackTrace=false"]),
            vars: Vec::new(),
        };
        if !only.is_empty() {
            launch.args.push(format!("-Dtest={}", only.join(",")));
            launch.args.extend(words(ALLOW_NO_MATCH));
        }
        match counting {
            Counting::No => launch.args.push("test".into()),
            Counting::ByAgent(option) => {
                // A pom may set `argLine` in a way that no property overrides.
                let own = target.cx.env.var("JAVA_TOOL_OPTIONS").unwrap_or_default();
                launch.vars.push(("JAVA_TOOL_OPTIONS", format!("{own} \"{option}\"")));
                launch.args.push("test".into());
            }
            Counting::ByPlugin => {
                let poms = build_files(target, |name| name == POM);
                let is_declared = poms.contains("jacoco-maven-plugin");
                let plugin = if is_declared {
                    JACOCO.to_owned()
                } else {
                    format!("{JACOCO}:{JACOCO_VERSION}")
                };
                launch.args.extend([
                    format!("{plugin}:prepare-agent"),
                    "test".into(),
                    format!("{plugin}:report"),
                ]);
            }
        }
        Ok(launch)
    }

    fn modules(&self, target: Target, root: &Utf8Path, _printed: &str) -> Vec<Module> {
        let mut modules = Vec::new();
        let all_poms = build_files(target, |name| name == POM);
        for (dir, is_optional) in listed_modules(target.tree, &target.package.dir) {
            if is_optional && !root.join(&dir).join("target").exists() {
                continue;
            }
            let pom = fs::read_text(&target.tree.root.join(&dir).join(POM)).unwrap_or_default();
            if pom.contains("<packaging>pom<") {
                continue;
            }
            let folders = |element: &regex::Regex, usual: &str| {
                let own = element.captures(&pom).or_else(|| element.captures(&all_poms));
                let own = own.map(|found| {
                    regex!(r"\$\{(project\.)?basedir\}/").replace(&found[1], "").into_owned()
                });
                let mut folders = vec![dir.join(format!("src/{usual}/java"))];
                folders.extend(own.map(|own| text::normalize_path(&dir.join(own))));
                if all_poms.contains("kotlin-maven-plugin") {
                    folders.push(dir.join(format!("src/{usual}/kotlin")));
                }
                folders
            };
            let tests = folders(regex!("<testSourceDirectory>([^<]+)"), "test");
            let sources =
                [folders(regex!("<sourceDirectory>([^<]+)"), "main"), tests.clone()].concat();
            modules.push(Module { dir, sources, tests });
        }
        modules
    }

    fn rerun(&self, target: Target, test: Option<(&Utf8Path, &str)>) -> Vec<String> {
        let mut args = words(["test"]);
        let Some((module, test)) = test else { return args };
        args.push(format!("-Dtest={test}"));
        if let Ok(below) = module.strip_prefix(&target.package.dir)
            && below != ""
        {
            args.extend(words(["-pl", below.as_str(), "-am"]));
            args.extend(words(ALLOW_NO_MATCH));
        }
        args
    }

    fn covers_goals(&self, target: Target, goals: &[&str]) -> bool {
        let later_checks = regex!(
            "failsafe|invoker|checkstyle|pmd-plugin|spotbugs|spotless|japicmp|rat-plugin|<goal>check<"
        );
        let has_later_checks = later_checks.is_match(&build_files(target, |name| name == POM));
        goals.iter().all(|goal| match *goal {
            "clean" | "validate" | "compile" | "test-compile" | "test" | "package" | POM => true,
            "verify" | "install" => !has_later_checks,
            _ => false,
        })
    }
}

/// The folder of the pom in `top` and of each module below it, with whether only a profile lists it.
fn listed_modules(tree: &Tree, top: &Utf8Path) -> BTreeMap<Utf8PathBuf, bool> {
    let mut modules = BTreeMap::new();
    let mut unread = vec![(top.to_owned(), false)];
    while let Some((dir, is_optional)) = unread.pop() {
        if modules.get(&dir).is_some_and(|was_optional| !was_optional || is_optional) {
            continue;
        }
        let pom = fs::read_text(&tree.root.join(&dir).join(POM)).unwrap_or_default();
        for (name, is_in_profile) in modules_in(&pom) {
            let module = text::normalize_path(&dir.join(name.trim_end_matches(POM)));
            if tree.role(&module.join(POM)).is_some() {
                unread.push((module, is_optional || is_in_profile));
            }
        }
        modules.insert(dir, is_optional);
    }
    modules
}

fn modules_in(pom: &str) -> Vec<(String, bool)> {
    let mut modules = Vec::new();
    let mut open: Vec<String> = Vec::new();
    // Maven itself reports a pom that cannot be read.
    _ = xml::walk(pom.as_bytes(), |event| {
        match event {
            XmlEvent::Open(element) => open.push(element.name().to_owned()),
            XmlEvent::Close(_) => _ = open.pop(),
            XmlEvent::Text(name)
                if regex!(
                    "^project/(profiles/profile/)?(modules/module|subprojects/subproject)$"
                )
                .is_match(&open.join("/")) =>
            {
                modules.push((name.trim().to_owned(), open[1] == "profiles"));
            }
            _ => {}
        }
        Ok(())
    });
    modules
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_in_a_comment_is_not_listed_and_one_in_a_profile_is_optional() {
        let pom = "<project><modules><module> a </module><!-- <module>b</module> --></modules>\
            <profiles><profile><modules><module>c</module></modules></profile></profiles></project>";
        assert_eq!(super::modules_in(pom), [("a".into(), false), ("c".into(), true)]);
    }
}
