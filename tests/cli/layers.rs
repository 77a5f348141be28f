//! Imports point down and never go round, as `docs/contributing/architecture.md` says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::REPOSITORY;

/// A module may import only those before it.
const ORDER: [&str; 27] = [
    "text",
    "model",
    "config",
    "formats",
    "syntax",
    "declared",
    "loops",
    "workspace",
    "render",
    "sys",
    "store",
    "project",
    "languages",
    "lsp",
    "tools",
    "gates",
    "fix",
    "agents",
    "runtime",
    "daemon",
    "app",
    "dispatch",
    "args",
    "editor",
    "hook",
    "mcp",
    "cli",
];

/// The modules before this one are pure: they touch no file, process, variable or clock.
const FIRST_IMPURE: &str = "sys";

/// Foreign code, and the only modules that may name it.
const HOMES: [(&str, &[&str]); 7] = [
    ("lsp_types", &["lsp", "editor"]),
    ("ast_grep_(core|config|language)", &["syntax", "declared", "languages"]),
    ("serde_saphyr", &["config"]),
    ("rmcp", &["mcp"]),
    (r"std::os::unix|rustix|sysinfo|nix::unistd", &["sys", "daemon"]),
    (r"(tokio|std)::process::Command", &["sys"]),
    (r"thread_local|env::set_var", &[]),
];

/// These declare traits that name one another in their methods, and count as one file.
const LANGUAGE_TRAITS: [&str; 4] = ["toolchain", "checker", "runner", "reports"];

/// The code of each source file without its tests and comments, by its path as a module.
fn sources() -> BTreeMap<Vec<String>, String> {
    let root = format!("{REPOSITORY}/src/");
    let tests_and_comments = Regex::new(r"(?s:\n#\[cfg\(test\)\]\n.*)|(?m:^\s*//.*)").unwrap();
    let mut sources = BTreeMap::new();
    for file in ignore::Walk::new(&root).flatten() {
        let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        if let Some(module) = name.strip_suffix(".rs")
            && module.contains('/')
            && !module.ends_with("tests")
        {
            let text = std::fs::read_to_string(file.path()).unwrap();
            let code = tests_and_comments.replace_all(&text, "").into_owned();
            sources.insert(module.split('/').map(String::from).collect(), code);
        }
    }
    sources
}

static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\w+|\{[^;]*\})").unwrap());
static TAIL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"::(\w+|\{[^{}]*\})").unwrap());

/// The names that follow `prefix::` in the code, whether alone or in braces.
fn names_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for rest in code.split(&format!("{prefix}::")).skip(1) {
        let Some(path) = PATH.find(rest) else { continue };
        let heads = TAIL.replace_all(path.as_str(), "");
        names.extend(heads.split(['{', '}', ',', ' ', '\n']).map(String::from));
    }
    names
}

fn rank(module: &str) -> Option<usize> {
    ORDER.iter().position(|known| *known == module)
}

#[test]
fn modules_import_only_those_below_them() {
    let mut faults = Vec::new();
    for (path, code) in sources() {
        let own = rank(&path[0]).unwrap_or_else(|| panic!("{} is not in ORDER", path[0]));
        for used in names_after("crate", &code) {
            if rank(&used) > Some(own) {
                faults.push(format!("{} imports {used}", path.join("/")));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn pure_modules_are_pure_and_foreign_code_stays_at_home() {
    let impure = Regex::new(r"\btokio\b|std::fs|fs_err|std::env|::now\(\)").unwrap();
    let homes = HOMES.map(|(foreign, homes)| (Regex::new(foreign).unwrap(), homes));
    for (path, code) in sources() {
        let module = path[0].as_str();
        assert!(
            rank(module) >= rank(FIRST_IMPURE) || !impure.is_match(&code),
            "{path:?} is impure"
        );
        for (foreign, homes) in &homes {
            assert!(homes.contains(&module) || !foreign.is_match(&code), "{path:?} uses {foreign}");
        }
    }
}

type Graph = BTreeMap<String, BTreeSet<String>>;

/// For each file or folder, the others in the same folder that it imports. A name that the folder's
/// `mod.rs` exports counts for the file that it comes from.
fn sibling_imports() -> Graph {
    let sources = sources();
    let exports = Regex::new(r"use (?:self::)?(\w+)::([^;]*);").unwrap();
    let mut graph = Graph::new();
    for (path, code) in &sources {
        for depth in 1..path.len() {
            let folder = &path[..depth];
            let is_sibling = |name: &str| {
                sources.keys().any(|other| other.starts_with(folder) && other[depth] == name)
            };
            let node = |name: &str| {
                let is_trait = folder == ["languages"] && LANGUAGE_TRAITS.contains(&name);
                format!("{}/{}", folder.join("/"), if is_trait { LANGUAGE_TRAITS[0] } else { name })
            };
            let mut names = names_after(&format!("crate::{}", folder.join("::")), code);
            let levels_up = path.len() - depth - usize::from(path.ends_with(&["mod".into()]));
            if levels_up == 1 {
                names.extend(names_after("super", code));
            }
            let index = &sources[&[folder, &["mod".into()]].concat()];
            for export in exports.captures_iter(index) {
                if export[2]
                    .split(['{', '}', ',', ' ', '\n'])
                    .any(|name| !name.is_empty() && names.contains(name))
                {
                    names.insert(export[1].to_owned());
                }
            }
            let from = node(&path[depth]);
            let imported = names.iter().filter(|name| is_sibling(name)).map(|name| node(name));
            graph.entry(from.clone()).or_default().extend(imported.filter(|to| *to != from));
        }
    }
    graph
}

/// What is left after every node that no circle passes through has been taken away.
fn circles(mut graph: Graph) -> Graph {
    loop {
        let nodes: BTreeSet<String> = graph.keys().cloned().collect();
        let imported: BTreeSet<String> = graph.values().flatten().cloned().collect();
        graph.retain(|node, edges| {
            edges.retain(|to| nodes.contains(to));
            !edges.is_empty() && imported.contains(node)
        });
        if graph.len() == nodes.len() {
            return graph;
        }
    }
}

#[test]
fn the_files_of_a_folder_import_in_no_circle() {
    let mut graph = sibling_imports();
    assert_eq!(circles(graph.clone()), Graph::new());

    // The same search finds a circle if there is one.
    assert!(graph["gates/table"].contains("gates/integrity"));
    graph.get_mut("gates/integrity").unwrap().insert("gates/table".into());
    assert!(circles(graph).contains_key("gates/table"));
}
