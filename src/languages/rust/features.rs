//! The cargo features with which a project tests itself.

use crate::declared::Invocation;
use crate::languages::Target;

/// The flags of the project's own `cargo test`. If any of its commands has none, there are none.
pub fn of_tests(target: Target) -> Vec<String> {
    let is_main = |own: &&Invocation| {
        let selects_part = own
            .flags()
            .any(|flag| ["-p", "--package", "--manifest-path", "--test", "--doc"].contains(&flag));
        own.is_of("cargo test")
            && own.dir == target.package.dir
            && !own.needs_services
            && !selects_part
    };
    let lists: Vec<Vec<String>> = target.declared.iter().filter(is_main).map(flags).collect();
    if lists.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    // Tests are rarely written to run with fewer features than the default ones alone.
    let mut adding =
        lists.into_iter().filter(|flags| !flags.iter().any(|flag| flag == "--no-default-features"));
    adding.next().unwrap_or_default()
}

/// The flags of a cargo command that choose features.
pub fn flags(own: &Invocation) -> Vec<String> {
    let mut flags = Vec::new();
    for switch in ["--all-features", "--no-default-features"] {
        if own.has_flag(switch) {
            flags.push(switch.to_owned());
        }
    }
    flags.extend(
        own.values_of(&["--features", "-F"]).iter().map(|names| format!("--features={names}")),
    );
    flags
}
