//! A project on disk: its root, its files, its packages and its configuration.

mod context;
mod index;
mod marker;
mod matching;
mod packages;
mod roles;
pub mod root;
mod scan;
mod survey;
mod unlisted;

pub use context::Context;
pub use marker::has_marker;
pub use matching::PathMatcher;
pub use packages::{Package, packages};
pub use roles::{Roles, is_disposable, is_generated, is_junk, is_manifest};
pub use root::find;
pub use scan::{Scanner, excluding_submodules, folders, scan, scan_afresh};
pub use unlisted::{files_of_value, unlisted_files};
