//! Gradle. An init script has it compile every source set, and run the tests afresh.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::tool::{BuildTool, Counting, Launch, Module, build_files, folders_with, words};
use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::model::{Hash, Tree};
use crate::project::Package;
use crate::text::regex;

const INIT_SCRIPT: &str = include_str!("moai_loop.gradle");

pub struct Gradle;

impl BuildTool for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn program(&self) -> &'static str {
        "gradle"
    }

    fn wrapper(&self) -> &'static str {
        "gradlew"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"]
    }

    fn output_folders(&self) -> &'static [&'static str] {
        &["build", ".gradle", ".kotlin"]
    }

    fn class_folders(&self) -> &'static [&'static str] {
        &["classes/java/main", "classes/kotlin/main"]
    }

    /// `gradle test` does not reach the tests of an included build. These two hold the build's own plugins.
    fn other_builds(&self, tree: &Tree, package: &Package) -> Vec<Utf8PathBuf> {
        let mut others = folders_with(tree, package, &["settings.gradle", "settings.gradle.kts"]);
        others.retain(|dir| !dir.ends_with("buildSrc") && !dir.ends_with("build-logic"));
        others
    }

    /// Gradle goes by the content of all that a task reads.
    fn fixed_settings(&self, _target: Target) -> Hash {
        Hash::default()
    }

    fn compile(&self, _target: Target, folder: &BuildFolder) -> io::Result<Launch> {
        launch(folder, "moaiLoopCompile")
    }

    fn test(
        &self,
        _target: Target,
        folder: &BuildFolder,
        only: &[String],
        counting: &Counting,
    ) -> io::Result<Launch> {
        let mut launch = launch(folder, "test")?;
        launch.vars.push(("MOAI_LOOP_TESTS", only.join(",").replace('#', ".")));
        match counting {
            Counting::No => {}
            Counting::ByAgent(option) => launch.vars.push(("MOAI_LOOP_COUNTING", option.clone())),
            Counting::ByPlugin => {
                launch.vars.push(("MOAI_LOOP_COUNTING", "plugin".into()));
                launch.args.push("jacocoTestReport".into());
            }
        }
        Ok(launch)
    }

    fn modules(&self, target: Target, _root: &Utf8Path, printed: &str) -> Vec<Module> {
        let mut modules: BTreeMap<Utf8PathBuf, Module> = BTreeMap::new();
        for found in regex!(r"(?m)^moai-loop project\t(.*)").captures_iter(printed) {
            if let Some(dir) = target.locate(&found[1]) {
                modules.insert(dir.clone(), Module { dir, sources: Vec::new(), tests: Vec::new() });
            }
        }
        for found in regex!(r"(?m)^moai-loop folder\t(.*)\t(.*)\t(.*)").captures_iter(printed) {
            let (_, [project, source_set, folder]) = found.extract();
            let module = target.locate(project).and_then(|dir| modules.get_mut(&dir));
            let (Some(module), Some(folder)) = (module, target.locate(folder)) else { continue };
            if source_set == "test" {
                module.tests.push(folder.clone());
            }
            module.sources.push(folder);
        }
        // A project without the Java plugin has no source sets, though it may have tests.
        for module in modules.values_mut().filter(|module| module.sources.is_empty()) {
            module.tests.push(module.dir.join("src/test"));
        }
        modules.into_values().collect()
    }

    fn rerun(&self, target: Target, test: Option<(&Utf8Path, &str)>) -> Vec<String> {
        let Some((module, test)) = test else { return words(["test"]) };
        let filter = test.replace('#', ".");
        // A project's name need not be its folder's, so it is chosen by its folder.
        match module.strip_prefix(&target.package.dir).map_or("", Utf8Path::as_str) {
            "" => words([":test", "--tests", &filter]),
            below => words(["-p", below, "test", "--tests", &filter]),
        }
    }

    fn covers_goals(&self, target: Target, goals: &[&str]) -> bool {
        let other_checks = regex!(
            "(?i)checkstyle|pmd|spotbugs|spotless|ktlint|detekt|integrationTest|CoverageVerification"
        );
        let has_other_checks =
            other_checks.is_match(&build_files(target, |name| name.contains(".gradle")));
        goals.iter().all(|goal| match *goal {
            "clean" | "classes" | "testClasses" | "assemble" | "test" => true,
            "check" | "build" => !has_other_checks,
            _ => false,
        })
    }
}

/// A result from either cache would come without the compiler's warnings or the script's lines.
fn launch(folder: &BuildFolder, task: &str) -> io::Result<Launch> {
    let script = folder.provide("moai_loop.gradle", INIT_SCRIPT)?;
    let args = words([
        "--init-script",
        script.as_str(),
        "--console=plain",
        "--continue",
        "--no-build-cache",
        "-Dorg.gradle.configuration-cache=false",
        task,
    ]);
    Ok(Launch { args, vars: Vec::new() })
}
