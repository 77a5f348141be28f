//! Compilers, linters and formatters that are run as commands.

mod cargo;
mod format;

pub use cargo::check as cargo;
pub use format::format;
