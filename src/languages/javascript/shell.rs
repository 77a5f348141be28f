//! Starts a piece of shell as the package manager would start a script.

use camino::Utf8Path;

use super::environment::NodeEnv;
use super::manifest::Manifest;
use crate::languages::Target;
use crate::model::Measured;
use crate::sys::process::Command;
use crate::text;

/// The package manager gives the script its variables and, with Yarn's Plug'n'Play, its packages.
/// The script is written to a file in the folder `out`.
pub fn command(target: Target, node: &NodeEnv, script: &str, out: &Utf8Path) -> Measured<Command> {
    let file = out.join("test.sh");
    let own_programs = target.dir().join("node_modules/.bin");
    let own_programs = text::shell_word(own_programs.as_str());
    let start = format!("export npm_lifecycle_event=test PATH={own_programs}:\"$PATH\"");
    // Without the `unset`, npm's `--silent` would reach any npm that the script starts.
    fs_err::write(&file, format!("{start}\nunset npm_config_loglevel\n{script}\n"))?;
    tracing::info!(target: "moai_loop::command", "{file} holds `{}`", target.cx.env.secrets().mask(script).replace('\n', "; "));
    let manager = target.command(&node.manager);
    Ok(match node.manager.as_str() {
        // This starts in a quarter of the time that `npm exec` takes.
        "npm" if manager.find().is_some() && has_built_in_env_script(target) => {
            manager.args(["run", "--silent", "env", "--", "sh", file.as_str()])
        }
        "npm" if manager.find().is_some() => manager.args([
            "exec",
            "--offline",
            "-c",
            &format!("sh {}", text::shell_word(file.as_str())),
        ]),
        "pnpm" | "yarn" if manager.find().is_some() => manager.args(["exec", "sh", file.as_str()]),
        _ => target.command("/bin/sh").arg(&file),
    })
}

/// npm gives a package an `env` script, unless the package has its own.
fn has_built_in_env_script(target: Target) -> bool {
    let Some(manifest) = Manifest::read(&target.read("package.json")) else { return false };
    ["preenv", "env", "postenv"].iter().all(|name| !manifest.scripts.contains_key(*name))
}
