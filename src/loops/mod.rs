//! Complete, continue or stop? One pure function answers for every way of running a loop.

mod board;
mod conversation;
mod decide;
mod driver;
mod ending;
mod imported;
mod memory;
mod plan;
mod review;
mod round;
mod standing;
mod state;
mod turn;

pub use board::{EventQueue, HatTurn};
pub use conversation::{Conversation, Ownership};
pub use decide::{Decision, RoundFingerprint, decide};
pub use driver::{Driver, Spent};
pub use ending::Ending;
pub use imported::{Imported, PastIteration};
pub use memory::{Lessons, Memory, RememberedChange};
pub use plan::{Plan, PlanTask, TaskStatus};
pub use review::Review;
pub use round::{Counts, Delta, Round};
pub use standing::{Best, Rank};
pub use state::{Commits, LoopState, Phase, Task, Worktree};
pub use turn::Turn;
