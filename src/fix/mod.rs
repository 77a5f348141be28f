//! Automatic fixes: which are safe, what they make of a file, and whether they did harm.

mod apply;
mod draft;
mod fixers;
mod format;
mod harm;
mod offers;
mod options;
mod propose;
mod safety;

pub use apply::apply;
pub use draft::Draft;
pub use options::FixOptions;
pub use propose::{preview, proposal};
