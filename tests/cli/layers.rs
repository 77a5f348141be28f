//! Imports point down, as `docs/architecture.md` says.

use regex::Regex;

use crate::support::REPOSITORY;

const LAYERS: [&[&str]; 3] = [
    &["config", "formats", "loops", "model", "render", "syntax", "text", "workspace"],
    &["sys"],
    &[
        "agents",
        "app",
        "args",
        "cli",
        "daemon",
        "dispatch",
        "editor",
        "fix",
        "gates",
        "hook",
        "languages",
        "lsp",
        "project",
        "runtime",
        "store",
        "tools",
    ],
];
const PURE: usize = 0;

/// Foreign code, and the only modules that may name it.
const HOMES: [(&str, &[&str]); 5] = [
    ("lsp_types", &["lsp", "editor"]),
    ("ast_grep_(core|config|language)", &["syntax", "languages"]),
    ("serde_saphyr", &["config"]),
    (r"std::os::unix|rustix", &["sys", "daemon"]),
    (r"(tokio|std)::process::Command", &["sys"]),
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

#[test]
fn imports_point_down() {
    let imports = Regex::new(r"crate::(\w+|\{[^;]*\})").unwrap();
    let impure = Regex::new(r"\btokio\b|std::fs|fs_err|std::env|::now\(\)").unwrap();
    let source = format!("{REPOSITORY}/src/");
    for file in ignore::Walk::new(&source)
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|e| e == "rs"))
    {
        let name = file.path().strip_prefix(&source).unwrap().to_str().unwrap();
        let Some((module, _)) = name.split_once('/') else { continue };
        let own = layer(module).unwrap_or_else(|| panic!("{module} has no layer"));
        let text = std::fs::read_to_string(file.path()).unwrap();
        let text = text.split("\n#[cfg(test)]\n").next().unwrap();
        for found in imports.captures_iter(text) {
            for (used, theirs) in found[1]
                .split(['{', '}', ',', ' ', '\n'])
                .filter_map(|used| Some((used, layer(used)?)))
            {
                assert!(theirs <= own || used == "fix", "{name} imports {used}");
            }
        }
        assert!(own != PURE || !impure.is_match(text), "{name} is not pure");
        for (foreign, homes) in HOMES {
            assert!(
                homes.contains(&module) || !Regex::new(foreign).unwrap().is_match(text),
                "{name} uses {foreign}"
            );
        }
    }
}
