//! What a Python project declares about itself.

use crate::formats::settings::ini_value;
use crate::text::regex;
use toml::{Table, Value};

/// Requirements, in the syntax of PEP 508.
#[derive(Debug, Default, PartialEq)]
pub struct Requirements {
    pub required: Vec<String>,
    /// From extras and development groups.
    pub optional: Vec<String>,
}

/// The value at a dotted path.
pub fn lookup<'a>(table: &'a Table, path: &str) -> Option<&'a Value> {
    let (first, rest) = path.split_once('.').map_or((path, None), |(a, b)| (a, Some(b)));
    let value = table.get(first)?;
    rest.map_or(Some(value), |rest| lookup(value.as_table()?, rest))
}

pub fn strings(value: Option<&Value>) -> Vec<String> {
    let items = value.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(|item| item.as_str().map(str::to_owned)).collect()
}

fn entries<'a>(
    table: &'a Table,
    path: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    lookup(table, path).and_then(Value::as_table).into_iter().flatten()
}

impl Requirements {
    pub fn add_pyproject(&mut self, pyproject: &Table) {
        self.required.extend(strings(lookup(pyproject, "project.dependencies")));
        self.optional.extend(strings(lookup(pyproject, "tool.uv.dev-dependencies")));
        for groups in
            ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"]
        {
            self.optional
                .extend(entries(pyproject, groups).flat_map(|(_, group)| strings(Some(group))));
        }
        // A Poetry dependency that is a table may be optional, or for another platform.
        for (name, constraint) in entries(pyproject, "tool.poetry.dependencies") {
            match constraint {
                _ if name == "python" => {}
                Value::String(_) => self.required.push(name.clone()),
                _ => self.optional.push(name.clone()),
            }
        }
        let groups =
            entries(pyproject, "tool.poetry.group").filter_map(|(_, group)| group.as_table());
        let development = (groups.flat_map(|group| entries(group, "dependencies")))
            .chain(entries(pyproject, "tool.poetry.dev-dependencies"));
        self.optional.extend(development.map(|(name, _)| name.clone()));
    }

    pub fn add_pipfile(&mut self, pipfile: &Table) {
        let packages = entries(pipfile, "packages").chain(entries(pipfile, "dev-packages"));
        self.optional.extend(packages.map(|(name, _)| name.clone()));
    }
}

/// The named requirements of a `requirements.txt`: not its options, paths or addresses.
pub fn requirement_lines(text: &str) -> impl Iterator<Item = String> {
    let named = regex!(r"^[A-Za-z0-9][\w.-]*\s*($|[\[<>=!~;@(])");
    (text.lines().filter_map(|line| line.split(" #").next()?.split(" --").next()))
        .map(|line| line.trim_end_matches('\\').trim())
        .filter(|line| named.is_match(line))
        .map(str::to_owned)
}

/// The normalized name of the distribution that a requirement asks for.
pub fn distribution(requirement: &str) -> String {
    let name =
        requirement.trim().split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}

/// Whether importing `module` is likely to need `requirement`. Nothing records this until the
/// distribution is installed, so it goes by name.
pub fn provides(requirement: &str, module: &str) -> bool {
    const UNLIKE: [(&str, &str); 6] = [
        ("pillow", "pil"),
        ("beautifulsoup4", "bs4"),
        ("scikit-learn", "sklearn"),
        ("opencv-python", "cv2"),
        ("attrs", "attr"),
        ("protobuf", "google"),
    ];
    let name = distribution(requirement);
    let top = distribution(module.split('.').next().unwrap_or_default());
    let spellings =
        [top.clone(), format!("py{top}"), format!("python-{top}"), format!("{top}-binary")];
    spellings.contains(&name) || name == distribution(module) || UNLIKE.contains(&(&name, &top))
}

/// The modules that the text of a failure says could not be imported.
pub fn modules_not_found(failure: &str) -> Vec<&str> {
    let not_found = regex!(
        r#"(?x) (?: No\ module\ named | Import | imported\ module | library\ stub\ for\ module\ named
            | stubs\ not\ installed\ for ) \ ["'`] ([^"'`\ \n]+)"#
    );
    not_found.captures_iter(failure).map(|found| found.extract::<1>().1[0]).collect()
}

/// Those of the uninstalled requirements that a failure's text shows to be needed.
pub fn wanted_by(failure: &str, uninstalled: &[String]) -> Vec<String> {
    let plugin_missing = regex!(
        r"(?x) unrecognized\ arguments | Unknown\ config\ option | Missing\ required\ plugins
        | async\ def\ functions\ are\ not | not\ found\ in\ `markers` | fixture\ '(mocker|benchmark)'\ not\ found"
    );
    let modules = modules_not_found(failure);
    let mut wanted = uninstalled.to_vec();
    wanted.retain(|requirement| {
        modules.iter().any(|module| provides(requirement, module))
            || (distribution(requirement).starts_with("pytest-")
                && plugin_missing.is_match(failure))
    });
    wanted
}

/// The items under `keys`, from the first place that has any. A place is a file and its section.
pub fn setting(
    places: &[(&str, &str)],
    keys: &[&str],
    read: impl Fn(&str) -> String,
) -> Vec<String> {
    for (file, section) in places {
        let text = read(file);
        let toml: Table =
            if file.ends_with(".toml") { text.parse().unwrap_or_default() } else { Table::new() };
        let mut written = Vec::new();
        for key in keys {
            match lookup(&toml, &format!("{section}.{key}")) {
                Some(Value::String(one)) => written.push(one.clone()),
                Some(list) => written.extend(strings(Some(list))),
                None => written.extend(ini_value(&text, section, key)),
            }
        }
        let items = written.iter().flat_map(|value| value.split([',', '\n'])).map(str::trim);
        let items: Vec<String> = items.filter(|item| !item.is_empty()).map(str::to_owned).collect();
        if !items.is_empty() {
            return items;
        }
    }
    Vec::new()
}

/// Whether the package has compiled parts.
pub fn has_native_build(pyproject: &str, setup_py: &str) -> bool {
    let backend =
        regex!(r"(?i)maturin|mesonpy|scikit[-_]build|cython|setuptools[-_]rust|ext[-_]modules");
    backend.is_match(pyproject) || backend.is_match(setup_py)
}

/// The requirements that a `setup.py` spells out.
pub fn install_requires(setup_py: &str) -> Vec<String> {
    let list = regex!(r#"install_requires\s*=\s*\[((?:\s*(?:"[^"]*"|'[^']*'|#.*|,))*)"#)
        .captures(setup_py);
    let items =
        list.iter().flat_map(|list| regex!(r#""([^"]*)"|'([^']*)'|#.*"#).captures_iter(&list[1]));
    items.filter_map(|item| Some(item.get(1).or(item.get(2))?.as_str().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_and_extras_are_optional() {
        let text = "[project]\ndependencies = ['a>=1']\noptional-dependencies.x = ['b']\n\
                    [dependency-groups]\ndev = ['c', {include-group = 'x'}]\n\
                    [tool.poetry.dependencies]\npython = '^3'\nd = '*'\ne = {optional = true}\n\
                    [tool.poetry.group.test.dependencies]\nf = '*'\n";
        let mut found = Requirements::default();
        found.add_pyproject(&text.parse().unwrap());
        assert_eq!(found.required, ["a>=1", "d"]);
        assert_eq!(found.optional, ["b", "c", "e", "f"]);
    }

    #[test]
    fn only_named_requirements_are_read() {
        let text =
            "# note\n-r more.txt\n-e .\n./local\ngit+https://x/y\na==1 \\\n --hash=x\nb[c] # why\n";
        assert_eq!(requirement_lines(text).collect::<Vec<_>>(), ["a==1", "b[c]"]);
    }

    #[test]
    fn an_ini_value_may_span_lines() {
        let text = "[run]\nsource_pkgs = z\nsource =\n  a\n  b\nomit = c\n[report]\nskip = d\n";
        assert_eq!(ini_value(text, "run", "source").as_deref(), Some("\na\nb"));
        assert_eq!(ini_value(text, "run", "skip"), None);
    }

    #[test]
    fn modules_are_matched_to_distributions_by_name() {
        for (requirement, module) in [
            ("PyYAML>=6", "yaml"),
            ("typing-extensions", "typing_extensions"),
            ("pillow", "PIL.Image"),
        ] {
            assert!(provides(requirement, module), "{requirement}");
        }
        assert!(!provides("tox", "toxic"));
    }
}
