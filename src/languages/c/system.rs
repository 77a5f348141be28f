//! What differs between CMake and Meson.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use crate::languages::Target;
use crate::languages::build_folder::BuildFolder;
use crate::model::{Hash, Measured, TestStatus};
use crate::sys::process::{Command, Output};
use crate::text::regex;

#[async_trait(?Send)]
pub trait BuildSystem: Sync {
    /// Its program, and its entry in `config/tools.yaml`.
    fn name(&self) -> &'static str;

    fn test_runner(&self) -> &'static str;

    fn manifest(&self) -> &'static str;

    /// A digest of the settings that it cannot change in a folder that it has configured.
    fn fixed_settings(&self, target: Target) -> Hash;

    fn configure(
        &self,
        target: Target,
        folder: &BuildFolder,
        with_coverage: bool,
    ) -> std::io::Result<Command>;

    /// Builds the project with its test programs, and goes on after an error.
    fn compile(&self, target: Target, dir: &Utf8Path) -> Command;

    /// Runs the named tests, or all of them if none is named.
    async fn test(
        &self,
        target: Target<'_>,
        dir: &Utf8Path,
        only: &[&str],
    ) -> Measured<(Vec<ProgramRun>, Output)>;

    /// The command with which a person would build again and run that test, or all of them.
    fn rerun(&self, dir: &Utf8Path, test: Option<&str>) -> String;
}

/// What a build system calls a test: one start of a program, which may hold many cases.
#[derive(Default)]
pub struct ProgramRun {
    pub name: String,
    pub status: TestStatus,
    /// Why it counts as failed, such as "Timeout".
    pub reason: String,
    pub output: String,
    pub command: Vec<String>,
    /// Whether the build file judges it by something other than its own verdict.
    pub has_own_rule: bool,
    /// Where the build file declares it. The path is absolute.
    pub place: Option<(Utf8PathBuf, u32)>,
}

/// Whether a build option with this name turns the project's ordinary tests on.
pub fn is_test_option(name: &str) -> bool {
    let usual = regex!(r"(?i)(^|[_-])(unit[_-]?)?test(s|ing)?(_enabled?)?$");
    let other = regex!(
        r"(?i)(^|[_-])(no|disable|skip|install(ed)?|fuzz\w*|perf\w*|bench\w*|long|slow|stress|integration|network|cuda|gpu|valgrind|coverage|system|external|extra|extended)[_-]"
    );
    usual.is_match(name) && !other.is_match(name)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("BUILD_TESTING", true)]
    #[case("YAML_CPP_BUILD_TESTS", true)]
    #[case("ENABLE_CJSON_TEST", true)]
    #[case("unit-tests", true)]
    #[case("FMT_CUDA_TEST", false)]
    #[case("DISABLE_TESTS", false)]
    #[case("installed_tests", false)]
    #[case("USE_LATEST", false)]
    #[case("USE_SYSTEM_GTEST", false)]
    fn only_the_ordinary_tests_are_turned_on(#[case] option: &str, #[case] expected: bool) {
        assert_eq!(super::is_test_option(option), expected);
    }
}
