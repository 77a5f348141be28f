//! Ruby.

mod checkers;
mod gems;
mod runner;
mod suites;
mod syntax;
mod test_log;

use std::io;
use std::rc::Rc;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};

use self::checkers::{Rubocop, SyntaxCheck};
use self::gems::Gems;
use self::runner::RubyTests;
use super::checker::Checker;
use super::runner::{NoTests, TestSuite};
use super::toolchain::Dependencies;
use super::{Language, ProjectCopy, Target, Toolchain};
use crate::declared::Invocation;
use crate::model::{Tree, Unavailable};
use crate::project::{Context, Package};
use crate::syntax::Syntax;
use crate::sys::fs;
use crate::text;

pub struct Ruby;

#[async_trait(?Send)]
impl Language for Ruby {
    fn key(&self) -> &'static str {
        "ruby"
    }

    fn syntax(&self) -> Option<&'static dyn Syntax> {
        Some(&syntax::RubySyntax)
    }

    async fn prepare(&self, cx: &Context, tree: &Tree, package: &Package) -> Rc<dyn Toolchain> {
        let dir = text::normalize_path(&tree.root.join(&package.dir));
        Rc::new(RubyToolchain { gems: Gems::find(cx, &dir).await, dir })
    }
}

struct RubyToolchain {
    gems: Gems,
    dir: Utf8PathBuf,
}

#[async_trait(?Send)]
impl Toolchain for RubyToolchain {
    fn obstacle(&self) -> Option<Unavailable> {
        self.gems.obstacle.clone()
    }

    fn placeholders(&self, _file: Option<&Utf8Path>) -> Vec<(&'static str, Vec<String>)> {
        vec![("{rubocop}", self.gems.program("rubocop"))]
    }

    fn dependencies(&self) -> Dependencies {
        Dependencies {
            packages: self.gems.watched(),
            environments: &[".bundle/config"],
            ..Dependencies::default()
        }
    }

    fn checker(&self, tool: &str) -> Box<dyn Checker + '_> {
        match tool {
            "ruby" => Box::new(SyntaxCheck { gems: &self.gems }),
            _ => Box::new(Rubocop),
        }
    }

    fn test_suites(&self, target: Target) -> Vec<TestSuite<'_>> {
        let suites = suites::find(target);
        if suites.is_empty() {
            return vec![TestSuite::new(target.package, NoTests)];
        }
        vec![TestSuite::new(target.package, RubyTests { gems: &self.gems, suites })]
    }

    fn runs_tests_of(&self, target: Target, invocation: &Invocation) -> bool {
        let mut tasks = invocation.command.args.join(" ");
        if tasks.is_empty() {
            let rakefile = target.read("Rakefile");
            let default = text::regex!(r"task\W+default\b(.*)").captures_iter(&rakefile);
            tasks = default.map(|found| found[1].replace("%i", "").replace("%w", "")).collect();
        }
        let mut tasks = text::regex!(r"\w+").find_iter(&tasks).map(|task| task.as_str());
        match invocation.command.typed_start()[0].as_str() {
            "rspec" | "rails" => {
                !invocation.needs_services && invocation.value_of(&["--tag", "-t"]).is_none()
            }
            "rake" => tasks.all(|task| matches!(task, "test" | "spec" | "rubocop")),
            _ => false,
        }
    }

    /// Bundler's settings may point it at a folder of gems inside the project.
    async fn share_with(&self, copy: &ProjectCopy<'_>) -> io::Result<Vec<Utf8PathBuf>> {
        let place = copy.package_dir.join(".bundle");
        let Ok(settings) = fs::read_text(&self.dir.join(".bundle/config")) else {
            return Ok(Vec::new());
        };
        let relative_path = text::regex!(r#"(?m)^BUNDLE_PATH: "?([^"/\n][^"\n]*)"?"#);
        if copy.begin(&place)? {
            let settings = relative_path.replace(&settings, |found: &regex::Captures| {
                format!("BUNDLE_PATH: \"{}\"", self.dir.join(&found[1]))
            });
            fs_err::write(place.join("config"), &*settings)?;
            copy.finish(&place)?;
        } else if let Some(found) = relative_path.captures(&settings)
            && !place.join(super::RECEIPT).exists()
        {
            // The settings are committed, so they stay as they are and the gems are linked in.
            let gems = copy.package_dir.join(&found[1]);
            if copy.begin(&gems)? {
                fs::link(&self.dir.join(&found[1]).join("ruby"), &gems.join("ruby"))?;
                copy.finish(&gems)?;
            }
            return Ok(vec![gems]);
        }
        Ok(vec![place])
    }
}
