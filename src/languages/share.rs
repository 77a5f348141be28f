//! Gives another copy of a project the dependencies that are installed for it. Whatever points at
//! the project's own source points at the copy's, and installing there leaves the original alone.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::{NodeEnv, PythonEnv, Toolchain};
use crate::sys::env;
use crate::sys::fs::{self, FileKind};
use crate::sys::process::Command;
use crate::text::{self, regex};

/// Says what was lent, so that it is done again only when that changes.
const RECEIPT: &str = ".moai-loop-lent";
/// Python reads these in order of name, and the others may import from what this one adds.
const SEARCH_FILE: &str = "00-moai-loop.pth";

struct Move<'a> {
    from: &'a Utf8Path,
    to: &'a Utf8Path,
    receipt: String,
}

/// `package` is the package's folder in the copy. Returns the folders that were lent.
pub async fn lend(
    from: &Utf8Path,
    to: &Utf8Path,
    package: &Utf8Path,
    toolchain: &Toolchain,
) -> io::Result<Vec<Utf8PathBuf>> {
    let lending = Move { from, to, receipt: toolchain.installed.to_string() };
    let mut lent = Vec::new();
    if let Some(python) = &toolchain.python {
        lent.push(text::normalize_path(&package.join(".venv")));
        lending.python(python, &lent[0]).await?;
    }
    if let Some(node) = &toolchain.node {
        lent.extend(lending.node(node, package)?);
    }
    Ok(lent)
}

impl Move<'_> {
    /// Whether `dir` is still to be filled. One that has no receipt is someone else's.
    fn claim(&self, dir: &Utf8Path) -> io::Result<bool> {
        match fs::read_text(&dir.join(RECEIPT)) {
            _ if dir.is_symlink() => fs_err::remove_file(dir)?,
            Ok(receipt) if receipt == self.receipt => return Ok(false),
            Ok(_) => fs_err::remove_dir_all(dir)?,
            Err(_) if !fs::children(dir).is_empty() => return Ok(false),
            Err(_) => {}
        }
        fs_err::create_dir_all(dir)?;
        fs_err::write(dir.join(RECEIPT), "")?;
        fs_err::write(dir.join(".gitignore"), "*\n").map(|()| true)
    }

    /// An empty environment that searches the project's, with its own editable installs.
    async fn python(&self, python: &PythonEnv, venv: &Utf8Path) -> io::Result<()> {
        if !self.claim(venv)? {
            return Ok(());
        }
        let making = Command::new(&env::current(), python.interpreter.as_str(), self.from);
        let made = making.args(["-m", "venv", "--without-pip", venv.as_str()]).run().await;
        let Some(own) =
            fs::children(&venv.join("lib")).pop().filter(|_| made.is_ok_and(|made| made.success()))
        else {
            let interpreter = &python.spelled;
            return Err(io::Error::other(format!("`{interpreter} -m venv` cannot make {venv}")));
        };
        let own = own.join("site-packages");
        let donors = python.search_path.iter().filter(|dir| dir.as_str().ends_with("-packages"));
        fs_err::write(
            own.join(SEARCH_FILE),
            donors.clone().map(|dir| format!("{dir}\n")).collect::<String>(),
        )?;
        let is_pointer = regex!(r"\.pth$|^_+editable.*\.py$");
        for file in donors.flat_map(|dir| fs::children(dir)) {
            let copy = own.join(file.file_name().unwrap_or_default());
            if is_pointer.is_match(file.file_name().unwrap_or_default())
                && file.is_file()
                && !copy.exists()
            {
                fs_err::write(
                    copy,
                    self.repointed(&fs::read_text(&file)?, python.prefix.as_deref()),
                )?;
            }
        }
        programs(python, venv)?;
        fs_err::write(venv.join(RECEIPT), &self.receipt)
    }

    /// The environment itself may lie in the project, and stays where it is.
    fn repointed(&self, text: &str, prefix: Option<&Utf8Path>) -> String {
        let moved = |(at, from): (usize, &str)| {
            let is_kept =
                prefix.is_some_and(|prefix| text[at..].starts_with(&format!("{prefix}/")));
            let is_whole_name = !text[at + from.len()..]
                .starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
            (is_whole_name && !is_kept).then_some(at..at + from.len())
        };
        let mut repointed = text.to_owned();
        for span in text.rmatch_indices(self.from.as_str()).filter_map(moved) {
            repointed.replace_range(span, self.to.as_str());
        }
        repointed
    }

    fn node(&self, node: &NodeEnv, package: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
        // Members are named from the project's root, which may lie anywhere above the package.
        let home = self.from.join(package.strip_prefix(self.to).unwrap_or(package));
        let roots = home.ancestors().take_while(|dir| dir.starts_with(self.from));
        let members = roots.flat_map(|root| {
            node.members.iter().map(move |dir| root.join(dir).join("node_modules"))
        });
        let mut lent = Vec::new();
        for store in members.chain(node.stores.iter().cloned()).filter(|store| store.exists()) {
            let Ok(place) = store.strip_prefix(self.from).map(|below| self.to.join(below)) else {
                if !self.to.with_file_name("node_modules").exists() {
                    fs::link(&store, &self.to.with_file_name("node_modules"))?;
                }
                continue;
            };
            if self.claim(&place)? {
                self.packages(&store, &place)?;
                fs_err::write(place.join(RECEIPT), &self.receipt)?;
            }
            lent.push(place);
        }
        Ok(lent)
    }

    /// A link for each package. A workspace's own member is linked to the copy's.
    fn packages(&self, store: &Utf8Path, place: &Utf8Path) -> io::Result<()> {
        for entry in fs::children(store) {
            let name = entry.file_name().unwrap_or_default();
            let real = entry.canonicalize_utf8().unwrap_or(entry.clone());
            let member = real
                .strip_prefix(self.from)
                .ok()
                .filter(|below| below.iter().all(|part| part != "node_modules"));
            match name {
                RECEIPT | ".gitignore" | ".package-lock.json" | ".cache" | ".vite"
                | ".vite-temp" => {}
                // A manager rewrites its own files, and pnpm's scripts look beside themselves.
                _ if entry.is_file() && !entry.is_symlink() => {
                    fs_err::create_dir_all(place)?;
                    fs_err::copy(&entry, place.join(name))?;
                }
                scope if scope.starts_with('@') || scope == ".bin" => {
                    self.packages(&entry, &place.join(scope))?
                }
                _ => fs::link(
                    &member.map_or(entry.clone(), |below| self.to.join(below)),
                    &place.join(name),
                )?,
            }
        }
        Ok(())
    }
}

/// A script names its interpreter, so it is copied with the new one.
fn programs(python: &PythonEnv, venv: &Utf8Path) -> io::Result<()> {
    const LARGEST_SCRIPT: u64 = 16 << 10;
    let prefix = python.interpreter.ancestors().nth(2).unwrap_or(venv);
    for program in fs::children(&prefix.join("bin")) {
        let copy: Utf8PathBuf = venv.join("bin").join(program.file_name().unwrap_or_default());
        let is_small =
            fs::Stamp::of_file(&program).is_some_and(|stamp| stamp.size < LARGEST_SCRIPT);
        let script = is_small.then(|| std::fs::read_to_string(&program).ok()).flatten();
        let [old, new] = [prefix, venv].map(|dir| format!("{dir}/bin/python"));
        match script.filter(|script| script.starts_with("#!") && script.contains(&old)) {
            _ if copy.exists() => {}
            Some(script) => {
                fs_err::write(&copy, script.replace(&old, &new))?;
                FileKind::Executable.apply(&copy)?;
            }
            None if python.prefix.is_some() => fs::link(&program, &copy)?,
            None => {}
        }
    }
    Ok(())
}
