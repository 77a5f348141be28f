//! Complete, continue or stop? One pure function answers for every way of running a loop.

mod conversation;
mod decide;
mod review;
mod round;
mod state;

pub use conversation::{Claim, Conversation};
pub use decide::{Decision, Mark, Turn, decide};
pub use review::Review;
pub use round::{Delta, Round};
pub use state::{Ending, LoopState, Phase, Tally, Task};
