//! Questions about source code that need a syntax tree.
//!
//! Nothing here knows a particular language. Each language answers for its own grammar through the
//! `Syntax` trait, and `languages::parse` picks the right one for a file.

mod declared_tests;
mod file;
mod language;
mod node;
pub mod returns;
pub mod rules;
pub mod shell;
mod suppressions;

pub use declared_tests::DeclaredTest;
pub use file::SourceFile;
pub use language::{ImportRemoval, InlineTests, Marker, Modules, ReturnType, Syntax};
pub use node::{Node, blank, first_line, last_line, matches_in, squash};
pub use suppressions::Suppression;
