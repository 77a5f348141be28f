//! Complete, continue or stop? One pure function answers for every way of running a loop.

mod board;
mod conversation;
mod decide;
mod driver;
mod plan;
mod review;
mod round;
mod state;
mod turn;

pub use board::{Board, Shift};
pub use conversation::{Claim, Conversation};
pub use decide::{Decision, Mark, decide};
pub use driver::{Driver, Spent};
pub use plan::{Plan, PlanTask, TaskStatus};
pub use review::Review;
pub use round::{Delta, Round};
pub use state::{Commits, Ending, LoopState, Phase, Tally, Task};
pub use turn::Turn;
