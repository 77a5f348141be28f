//! The gems that a package can use: those of its Gemfile, or else all that are installed.

use std::collections::BTreeMap;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{Hash, Measured, Unavailable};
use crate::project::Context;
use crate::sys::fs;
use crate::text;

pub const INSTALL_RUBY: &str = "Install Ruby.";

const SCRIPTS: [(&str, &str); 7] = [
    ("bundle.rb", include_str!("scripts/bundle.rb")),
    ("coverage_report.rb", include_str!("scripts/coverage_report.rb")),
    ("log.rb", include_str!("scripts/log.rb")),
    ("probe.rb", include_str!("scripts/probe.rb")),
    ("run_minitest.rb", include_str!("scripts/run_minitest.rb")),
    ("run_rspec.rb", include_str!("scripts/run_rspec.rb")),
    ("syntax.rb", include_str!("scripts/syntax.rb")),
];

#[derive(Default)]
pub struct Gems {
    /// The folder that has moai-loop's own scripts.
    scripts: Utf8PathBuf,
    has_gemfile: bool,
    /// The folder with the programs of each gem that matters here.
    found: BTreeMap<String, Utf8PathBuf>,
    /// The folders that list the installed gems.
    specifications: Vec<Utf8PathBuf>,
    pub obstacle: Option<Unavailable>,
}

impl Gems {
    pub async fn find(cx: &Context, dir: &Utf8Path) -> Self {
        let mut gems = Self { has_gemfile: dir.join("Gemfile").is_file(), ..Self::default() };
        gems.obstacle = gems.probe(cx, dir).await.err();
        gems
    }

    async fn probe(&mut self, cx: &Context, dir: &Utf8Path) -> Measured<()> {
        self.scripts = write_scripts(cx)?;
        let line = self.line("probe.rb");
        let command = cx.command(&line[0]).args(&line[1..]).dir(dir);
        if command.find().is_none() {
            return Err(Unavailable::new("ruby is not installed", INSTALL_RUBY));
        }
        let output = command.run().await?;
        if !output.success() {
            let remedy = "Run `bundle install`, or repair what it says.";
            return Err(Unavailable::new("the gems of the Gemfile cannot be loaded", remedy)
                .with_output(&text::head(&output.printed())));
        }
        for (name, folder) in output.stdout.lines().filter_map(|line| line.split_once('\t')) {
            match name {
                "specifications" => self.specifications.push(folder.into()),
                _ => _ = self.found.insert(name.to_owned(), folder.into()),
            }
        }
        Ok(())
    }

    pub fn script(&self, name: &str) -> Utf8PathBuf {
        self.scripts.join(name)
    }

    /// The command that runs one of moai-loop's scripts, or another given by its whole path, with these gems.
    pub fn line(&self, script: &str) -> Vec<String> {
        let mut line = vec!["ruby".to_owned()];
        if self.has_gemfile {
            line.push(format!("-r{}", self.script("bundle.rb")));
        }
        line.push(self.script(script).into_string());
        line
    }

    /// The command for a gem's program: the Gemfile's version if it has one, and else the one on `PATH`.
    pub fn program(&self, name: &str) -> Vec<String> {
        match self.found.get(name) {
            Some(folder) if self.has_gemfile => self.line(folder.join(name).as_str()),
            _ => vec![name.to_owned()],
        }
    }

    /// Fails unless the gem can be loaded.
    pub fn require(&self, name: &str) -> Measured<()> {
        if self.found.contains_key(name) {
            return Ok(());
        }
        let remedy = if self.has_gemfile {
            format!("Add {name} to the Gemfile, and run `bundle install`.")
        } else {
            format!("Run `gem install {name}`.")
        };
        Err(Unavailable::new(format!("{name} is not installed"), remedy))
    }

    /// What a person types ahead of a gem's program.
    pub fn launcher(&self) -> &'static str {
        if self.has_gemfile { "bundle exec " } else { "" }
    }

    pub fn watched(&self) -> Vec<Utf8PathBuf> {
        [self.specifications.clone(), vec![self.script("probe.rb")]].concat()
    }
}

/// Each version of the scripts has its own folder, so that a running one is never changed.
fn write_scripts(cx: &Context) -> io::Result<Utf8PathBuf> {
    let version = Hash::of_parts(SCRIPTS.map(|(_, text)| text)).to_string();
    let dir = cx.cache_dir()?.join(format!("ruby-{}", &version[..8]));
    for (name, text) in SCRIPTS.iter().filter(|(name, _)| !dir.join(name).exists()) {
        fs::write_atomic(&dir.join(name), text.as_bytes())?;
    }
    Ok(dir)
}
