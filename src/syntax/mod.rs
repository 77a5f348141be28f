//! Questions about source code that need a syntax tree.
//!
//! Nothing here knows a particular language. Each language answers for its own grammar through the
//! `Syntax` trait, and `languages::parse` picks the right one for a file.

mod declarations;
mod declared_tests;
mod file;
mod language;
pub mod mutants;
mod node;
mod patterns;
pub mod returns;
pub mod rules;
pub mod shell;
mod suppressions;

pub use declarations::Function;
pub use declared_tests::DeclaredTest;
pub use file::SourceFile;
pub use language::{
    ImportRemoval, InlineTests, Marker, Modules, MutantSpelling, ReturnType, Syntax,
};
pub use node::{Node, blank, first_line, last_line, matches_in, squash};
pub use patterns::{Match, Pattern, Patterns};
pub use suppressions::Suppression;
