//! What a list of paths says about a project: each file's role, and where the packages are.

mod matching;
mod packages;
mod roles;

pub use matching::PathMatcher;
pub use packages::{outside_crates, packages};
pub use roles::{Roles, is_generated, is_junk, is_manifest};
