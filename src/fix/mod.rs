//! Fixes as data: which are safe, what they make of a file, and whether they did harm.

mod apply;
mod draft;
mod format;
mod harm;
mod modules;
mod offers;
mod propose;
mod safety;

pub use apply::{FixOptions, apply, preview, proposal};
pub use draft::Draft;
pub use harm::harm;
pub use modules::Modules;
pub use offers::{CheckedFile, is_plain_annotation, offers};
pub use safety::{is_safe_removal, is_test_data, tidy_whitespace};
