//! A loop's state, and the pure state machine that moves it from round to round.

mod conversation;
mod decide;
mod driver;
mod ending;
mod event_queue;
pub mod machine;
mod mailbox;
mod memory;
mod person;
mod plan;
mod progress;
mod rank;
mod review;
mod round;
mod spec;
mod state;
mod turn;

pub use conversation::{Conversation, Ownership};
pub use decide::decide;
pub use driver::{Driver, Spent};
pub use ending::{Decision, Ending};
pub use event_queue::{EventQueue, HatTurn};
pub use mailbox::{Mailbox, Notice};
pub use memory::{Episode, Lesson, Lessons, Memory, RememberedChange};
pub use plan::{Effort, Plan, PlanTask, TaskStatus};
pub use progress::{Commits, LoopProgress, PullRequest};
pub use rank::{Best, Rank};
pub use review::Review;
pub use round::{CheckpointRecord, Counts, Delta, Round, RoundFingerprint};
pub use spec::{LoopSpec, Task, Worktree};
pub use state::{LoopState, Phase, Worker};
pub use turn::Turn;
