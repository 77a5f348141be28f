//! Coverage by JaCoCo: through the build tool's plugin, or with its libraries where those are at
//! hand and the project has no plugin of its own. The second way needs no network.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::build::Build;
use super::tool::{Counting, Module, build_files};
use crate::formats;
use crate::languages::Target;
use crate::languages::reports::{add_unseen, read_report};
use crate::model::{Coverage, Measured, Unavailable};
use crate::sys::fs::{self, Scratch};
use crate::sys::process::Command;
use crate::text::regex;

const HELPER: &str = include_str!("MoaiLoopJacoco.java");

/// Where Debian's packages put Java libraries.
const SYSTEM_REPOSITORY: &str = "/usr/share/maven-repo";

/// Debian keeps the installed release of each library under this version.
const LIBRARIES: [&str; 6] = [
    "org/jacoco/org.jacoco.agent/debian/org.jacoco.agent-debian.jar",
    "org/jacoco/org.jacoco.core/debian/org.jacoco.core-debian.jar",
    "org/ow2/asm/asm/debian/asm-debian.jar",
    "org/ow2/asm/asm-commons/debian/asm-commons-debian.jar",
    "org/ow2/asm/asm-tree/debian/asm-tree-debian.jar",
    "org/ow2/asm/asm-analysis/debian/asm-analysis-debian.jar",
];

pub struct Jacoco {
    /// It runs the helper. It is `None` if the plugin does the work.
    helper: Option<Command>,
    scratch: Scratch,
    pub counting: Counting,
}

impl Jacoco {
    pub async fn prepare(target: Target<'_>, build: &Build<'_>) -> Measured<Self> {
        let scratch = Scratch::new()?;
        for (_, old) in build.outputs(|name| is_report(name) || name.ends_with(".exec")) {
            fs_err::remove_file(old)?;
        }
        let is_declared = build_files(target, |name| name == "pom.xml")
            .contains("jacoco-maven-plugin")
            || build_files(target, |name| name.contains(".gradle")).contains("jacoco");
        let libraries = if is_declared { None } else { find_libraries(target) };
        let Some(libraries) = libraries else {
            return Ok(Self { helper: None, scratch, counting: Counting::ByPlugin });
        };
        let source = build.folder.provide("MoaiLoopJacoco.java", HELPER)?;
        let java = target
            .cx
            .env
            .path("JAVA_HOME")
            .map_or("java".into(), |home| home.join("bin/java").into_string());
        let helper = target.command(java).args(["-cp", &libraries, source.as_str()]);
        let agent = build.folder.dir.join("jacocoagent.jar");
        if !agent.exists() {
            run(helper.clone().args(["agent", agent.as_str()])).await?;
        }
        let option = format!(
            "-javaagent:{agent}=destfile={},includes={}",
            scratch.join("counts"),
            own_classes(target)
        );
        Ok(Self { helper: Some(helper), scratch, counting: Counting::ByAgent(option) })
    }

    pub async fn read(
        &self,
        target: Target<'_>,
        build: &Build<'_>,
        modules: &[Module],
    ) -> Measured<Coverage> {
        let reports = match &self.helper {
            Some(helper) => self.write_reports(helper.clone(), build, modules).await?,
            None => build.outputs(is_report),
        };
        if reports.is_empty() {
            return Err(Unavailable::new(
                "JaCoCo left no report",
                "Check that the build does not turn it off, and that `argLine` has `@{argLine}`.",
            ));
        }
        let mut coverage = Coverage::default();
        for (module, report) in &reports {
            for (written, lines) in
                read_report("JaCoCo", report, formats::coverage::read)?.coverage.files
            {
                if let Some(path) = source_of(target, module, &written) {
                    coverage.add(path.to_owned(), lines);
                }
            }
        }
        // The plugin writes no report for a module that has no tests.
        for module in
            modules.iter().filter(|module| reports.iter().all(|(dir, _)| *dir != module.dir))
        {
            let sources = target
                .sources()
                .filter(|path| module.sources.iter().any(|dir| path.starts_with(dir)));
            add_unseen(target.tree, sources, &mut coverage);
        }
        Ok(coverage)
    }

    async fn write_reports<'a>(
        &self,
        helper: Command,
        build: &Build<'_>,
        modules: &'a [Module],
    ) -> Measured<Vec<(&'a Utf8Path, Utf8PathBuf)>> {
        let mut helper = helper.args(["report", self.scratch.join("counts").as_str()]);
        let mut reports = Vec::new();
        for module in modules {
            for classes in build.class_folders(&module.dir) {
                let report = self.scratch.join(format!("{}.lcov", reports.len()));
                helper = helper.args([classes, report.clone()]);
                reports.push((module.dir.as_path(), report));
            }
        }
        run(helper).await?;
        Ok(reports)
    }
}

fn is_report(name: &str) -> bool {
    name == "jacoco.xml" || name == "jacocoTestReport.xml"
}

async fn run(helper: Command) -> Measured<()> {
    let output = helper.run().await?;
    if output.success() {
        return Ok(());
    }
    let remedy = "Add JaCoCo's plugin to the build, in a release that knows this JDK.";
    Err(Unavailable::new(format!("JaCoCo {}", output.ending()), remedy)
        .with_output(&crate::text::head(&output.tail)))
}

/// The class path of JaCoCo's libraries, from the repository that Maven is told to use or the system's.
fn find_libraries(target: Target) -> Option<String> {
    let env = &target.cx.env;
    let home = env.path("HOME").unwrap_or_default();
    let mut settings = target.read(".mvn/maven.config") + "\n" + &target.read(".mvn/jvm.config");
    for name in ["MAVEN_ARGS", "MAVEN_OPTS", "GRADLE_OPTS"] {
        settings.extend(["\n", env.var(name).unwrap_or_default()]);
    }
    settings += &fs::read_text(&home.join(".m2/settings.xml")).unwrap_or_default();
    let named = regex!(r"(?:maven\.repo\.local=|<localRepository>)([^\s<]+)").captures(&settings);
    let local = named.map_or(home.join(".m2/repository"), |found| target.dir().join(&found[1]));
    for repository in [local, SYSTEM_REPOSITORY.into()] {
        let jars = LIBRARIES.map(|jar| repository.join(jar).into_string());
        if jars.iter().all(|jar| Utf8Path::new(jar).exists()) {
            return Some(jars.join(":"));
        }
    }
    None
}

/// Patterns for the project's classes. The agent would otherwise slow down the build tool itself.
fn own_classes(target: Target) -> String {
    let mut patterns = BTreeSet::new();
    for (path, text) in fs::texts(&target.tree.root, target.sources()) {
        patterns.insert(match regex!(r"(?m)^\s*package\s+([\w.]+)").captures(&text) {
            Some(package) => {
                format!("{}.*", Vec::from_iter(package[1].split('.').take(3)).join("."))
            }
            None => format!("{}*", path.file_stem().unwrap_or_default()),
        });
    }
    Vec::from_iter(patterns).join(":")
}

/// A report names a file by its package, which in Kotlin need not be its folder.
fn source_of<'a>(
    target: Target<'a>,
    module: &Utf8Path,
    written: &Utf8Path,
) -> Option<&'a Utf8Path> {
    let namesakes = target.sources().filter(|path| path.file_name() == written.file_name());
    let fits = |path: &&Utf8Path| path.ends_with(written) || path.extension() == Some("kt");
    namesakes.filter(fits).min_by_key(|path| {
        (!path.starts_with(module), !path.ends_with(written), path.as_str().len())
    })
}
