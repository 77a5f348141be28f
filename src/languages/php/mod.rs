//! PHP.

mod checkers;
mod phpunit;
mod syntax;

use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use camino::Utf8PathBuf;
use serde_json::Value;

use self::checkers::{Lint, LintMemo, Phpcs};
use self::phpunit::PhpUnit;
use super::checker::{Checker, PlainCommand};
use super::runner::{NoTests, TestSuite};
use super::toolchain::Dependencies;
use super::{Language, ProjectCopy, Target, Toolchain};
use crate::declared::Invocation;
use crate::model::{Tree, Unavailable};
use crate::project::{Context, Package};
use crate::syntax::Syntax;
use crate::sys::fs;
use crate::sys::mirror::{Extras, mirror};
use crate::text;

pub struct Php;

#[async_trait(?Send)]
impl Language for Php {
    fn key(&self) -> &'static str {
        "php"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::PhpSyntax)
    }

    async fn prepare(&self, _cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        let dir = text::normalize_path(&tree.root.join(&package.dir));
        let manifest = fs::read_text(&dir.join("composer.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        let vendor =
            Utf8PathBuf::from(manifest["config"]["vendor-dir"].as_str().unwrap_or("vendor"));
        let bin = manifest["config"]["bin-dir"].as_str().map_or(vendor.join("bin"), Into::into);
        Rc::new(PhpToolchain { bin: dir.join(bin), dir, vendor, lints: LintMemo::default() })
    }
}

struct PhpToolchain {
    dir: Utf8PathBuf,
    /// Where Composer installs packages, from the package's folder.
    vendor: Utf8PathBuf,
    bin: Utf8PathBuf,
    lints: LintMemo,
}

impl PhpToolchain {
    fn autoloader(&self) -> Utf8PathBuf {
        self.dir.join(&self.vendor).join("autoload.php")
    }
}

#[async_trait(?Send)]
impl Toolchain for PhpToolchain {
    /// A project may do without Composer's autoloader, unless the settings of its tests name it.
    fn obstacle(&self) -> Option<Unavailable> {
        let settings =
            phpunit::SETTINGS.iter().find_map(|name| fs::read_text(&self.dir.join(name)).ok())?;
        let is_missing = settings.contains(self.vendor.join("autoload.php").as_str())
            && !self.autoloader().exists();
        is_missing.then(|| {
            Unavailable::new("Composer's packages are not installed", "Run `composer install`.")
        })
    }

    fn program_dirs(&self) -> Vec<Utf8PathBuf> {
        vec![self.bin.clone()]
    }

    fn dependencies(&self) -> Dependencies {
        let vendor = self.dir.join(&self.vendor);
        let mut packages: Vec<Utf8PathBuf> =
            fs::children(&vendor).iter().flat_map(|maker| fs::children(maker)).collect();
        packages.retain(|package| package.join("composer.json").exists());
        packages.push(vendor.join("composer/installed.json"));
        packages.push(vendor.join("composer/autoload_static.php"));
        Dependencies { packages, ..Dependencies::default() }
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "php" => Box::new(Lint { memo: &self.lints }),
            "phpcs" => Box::new(Phpcs),
            _ => Box::new(PlainCommand),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        if !target.has_tests() {
            return vec![TestSuite::new(target.package, NoTests)];
        }
        vec![TestSuite::new(target.package, PhpUnit { autoloader: self.autoloader() })]
    }

    fn runs_tests_of(&self, _target: Target, invocation: &Invocation) -> bool {
        let has_other_settings = invocation
            .value_of(&["-c", "--configuration"])
            .is_some_and(|file| !phpunit::SETTINGS.contains(&file));
        invocation.is_of("phpunit")
            && !has_other_settings
            && invocation.value_of(&["--testsuite", "--group"]).is_none()
    }

    /// PHP follows links when it says where a file is, so a linked autoloader would load the
    /// original's source. The copy gets hard links instead.
    async fn share_with(&self, copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        let original = self.dir.join(&self.vendor);
        let place = copy.package_dir.join(&self.vendor);
        // A copy is given the settings files that git ignores, and some of those lie in here.
        let is_lent = place.join(super::RECEIPT).exists();
        if !original.is_dir() || (place.join("autoload.php").exists() && !is_lent) {
            return Ok(Vec::new());
        }
        if !is_lent {
            fs::write_atomic(&place.join(super::RECEIPT), b"")?;
        }
        if copy.begin(&place)? {
            mirror(original.as_ref(), place.as_ref(), Extras::Keep)?;
            // Composer rewrites its own files in place, which would change the original's too.
            for file in
                fs::children(&place).into_iter().chain(fs::children(&place.join("composer")))
            {
                if file.is_file() {
                    fs::write_atomic(&file, &fs::read(&file)?)?;
                }
            }
            copy.finish(&place)?;
        }
        Ok(vec![place])
    }
}
