//! Importing a Python or JavaScript module runs it, so an import may matter though its name is
//! never used.

use crate::syntax;
use camino::Utf8Path;

use crate::languages::python::imports::{self, Import};
use crate::model::Tree;
use crate::text::{normalize_path, regex};

const ACTIVE_IN_STDLIB: [&str; 6] =
    ["readline", "rlcompleter", "site", "encodings", "this", "antigravity"];
/// A server or a framework reads these modules' names from outside.
const READ_FROM_OUTSIDE: [&str; 5] =
    ["__init__.py", "conftest.py", "wsgi.py", "asgi.py", "settings.py"];

/// What is known about the modules that a file may import.
pub struct Modules<'a> {
    pub tree: &'a Tree,
    pub stdlib: &'a [String],
    pub read: &'a dyn Fn(&Utf8Path) -> Option<String>,
}

impl Modules<'_> {
    /// The project's own scripts that `text` imports and that run code as they load.
    fn active_scripts<'t>(&self, path: &Utf8Path, text: &'t str) -> Vec<&'t str> {
        let specifiers = regex!(r#"\bfrom\s*["'](\.[^"']*)["']"#)
            .captures_iter(text)
            .filter_map(|found| Some(found.get(1)?.as_str()));
        let is_active = |specifier: &&str| {
            let target = normalize_path(&path.with_file_name(specifier));
            let stems = [target.with_extension(""), target.join("index"), target];
            let files =
                self.tree.files.keys().filter(|file| stems.contains(&file.with_extension("")));
            let mut acts = files
                .map(|file| (self.read)(file).is_none_or(|text| syntax::script_acts(file, &text)))
                .peekable();
            acts.peek().is_none() || acts.any(|acts| acts)
        };
        specifiers.filter(is_active).collect()
    }

    /// Whether the imports that `after` has lost were there for nothing but their names.
    pub fn can_drop(&self, path: &Utf8Path, before: &str, after: &str) -> bool {
        if !is_python(path) {
            return self.active_scripts(path, before) == self.active_scripts(path, after);
        }
        let kept = imports::imports(after);
        let mut lost = imports::imports(before).into_iter().filter(|import| !kept.contains(import));
        let offers_imports = path.extension() == Some("pyi")
            || READ_FROM_OUTSIDE.contains(&path.file_name().unwrap_or_default());
        !offers_imports
            && imports::has_own_code(after)
            && lost.all(|import| match self.runs_own_code(path, &import) {
                Some(runs) => !runs && import.name.is_some(),
                None if self.stdlib.iter().any(|name| name == import.top()) => {
                    !ACTIVE_IN_STDLIB.contains(&import.top())
                        && (import.name.is_some() || import.module == import.top())
                }
                // `import plugin` is how another package is asked to register itself.
                None => import.name.is_some(),
            })
    }

    pub fn can_reorder(&self, path: &Utf8Path, text: &str) -> bool {
        if !is_python(path) {
            return !regex!(r#"(?m)^import\s*["']"#).is_match(text)
                && self.active_scripts(path, text).is_empty();
        }
        !text.contains("import *")
            && imports::imports(text)
                .iter()
                .all(|import| self.runs_own_code(path, import) != Some(true))
    }

    /// Whether importing it does more than define names. `None` if it is not the project's.
    fn runs_own_code(&self, from: &Utf8Path, import: &Import) -> Option<bool> {
        let module = import.module.trim_start_matches('.').replace('.', "/");
        let spellings = import
            .name
            .iter()
            .map(|name| Utf8Path::new(&module).join(name).into_string())
            .chain([module.clone()]);
        let is_stdlib = self.stdlib.iter().any(|name| name == import.top());
        let mut texts = spellings
            .filter(|name| !name.is_empty())
            .flat_map(|name| [format!("{name}.py"), format!("{name}/__init__.py")])
            .flat_map(|ending| {
                let is_it = move |path: &&camino::Utf8PathBuf| {
                    path.ends_with(&ending) && (!is_stdlib || path.parent() == from.parent())
                };
                self.tree.files.keys().filter(is_it).filter_map(|path| (self.read)(path))
            });
        let first = texts.next()?;
        Some([first].into_iter().chain(texts).any(|text| imports::acts_on_import(&text)))
    }
}

fn is_python(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("py" | "pyi"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Entry, Hash, Role};

    #[test]
    fn an_import_that_may_act_is_neither_dropped_nor_moved() {
        let entry = Entry { hash: Hash::of(""), role: Role::Source };
        let tree = Tree::new(
            "/p".into(),
            ["src/app/calm.py", "src/app/active.py"].map(|path| (path.into(), entry)).into(),
        );
        let read = |path: &Utf8Path| {
            Some(
                if path.ends_with("calm.py") {
                    "'doc'\nX = 1\n@dataclass\nclass A: pass\n"
                } else {
                    "@app.route('/')\ndef f(): pass\n"
                }
                .into(),
            )
        };
        let modules =
            Modules { tree: &tree, stdlib: &["os".into(), "readline".into()], read: &read };
        let table = [
            ("import os", "x = 1", true, true),
            ("import os", "", false, true),
            ("import os.path", "x = 1", false, true),
            ("import readline", "x = 1", false, true),
            ("import plugin", "x = 1", false, true),
            ("from requests import get", "x = 1", true, true),
            ("from app.calm import A", "x = 1", true, true),
            ("import app.calm", "x = 1", false, true),
            ("import app.active", "x = 1", false, false),
            ("from . import active", "x = 1", false, false),
        ];
        for (import, rest, drops, reorders) in table {
            let path = Utf8Path::new("src/app/main.py");
            let text = format!("{import}\n{rest}");
            assert_eq!(
                (modules.can_drop(path, &text, rest), modules.can_reorder(path, &text)),
                (drops, reorders),
                "{text}"
            );
        }
    }
}
