//! Which files Python's language servers check.

use std::collections::BTreeSet;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::patterns::Patterns;
use crate::formats::settings::read_config;
use crate::languages::checker::Checker;
use crate::languages::{Files, SelectedTool, Target};
use crate::model::{Measured, Unavailable};
use crate::sys::fs;
use crate::text::normalize_path;

/// Ends a circle of configuration files that extend one another.
const MAX_EXTENDS: usize = 16;

pub struct Pyright;

#[async_trait(?Send)]
impl Checker for Pyright {
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        let home = checker.home(target);
        let mut patterns = Patterns::default();
        let candidates = [home.join("pyrightconfig.json"), home.join("pyproject.toml")];
        let mut next = candidates.into_iter().find(|file| file.is_file());
        for _ in 0..MAX_EXTENDS {
            let Some(file) = next.take() else { break };
            let config = match file.extension() {
                Some("toml") => {
                    section(&file, "/tool/basedpyright").or_else(|| section(&file, "/tool/pyright"))
                }
                _ => section(&file, ""),
            };
            let Some(config) = config else { break };
            let dir = file.parent().unwrap_or(&home);
            patterns.inherit(&config, dir);
            next = config["extends"].as_str().map(|base| normalize_path(&dir.join(base)));
        }
        Ok(target.code_where(patterns.matcher(&home)))
    }
}

pub struct Ty;

#[async_trait(?Send)]
impl Checker for Ty {
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        let home = checker.home(target);
        let mut patterns = Patterns::default();
        let own = section(&home.join("ty.toml"), "/src");
        if let Some(config) = own.or_else(|| section(&home.join("pyproject.toml"), "/tool/ty/src"))
        {
            patterns.inherit(&config, &home);
        }
        Ok(target.code_where(patterns.matcher(&home)))
    }
}

/// A broken file reads as absent here, because the checker itself will report it.
fn section(file: &Utf8Path, json_pointer: &str) -> Option<Value> {
    let config = read_config(file, &fs::read_text(file).ok()?)?;
    config.pointer(json_pointer).cloned()
}

pub struct Ruff;

#[async_trait(?Send)]
impl Checker for Ruff {
    async fn files(&self, target: Target<'_>, checker: &SelectedTool) -> Measured<Files> {
        // Without --no-fix, a project's `fix = true` would have this rewrite files.
        let command =
            target.command("ruff").args(["check", "--show-files", "--no-fix", "--no-cache"]);
        let output = command.run().await?;
        if !output.success() {
            return Err(Unavailable::broken_configuration(&checker.name, &output.tail));
        }
        let listed: BTreeSet<Utf8PathBuf> = output.stdout.lines().map(Utf8PathBuf::from).collect();
        Ok(target.code_where(|path| listed.contains(path)))
    }
}
