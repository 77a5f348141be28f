pub mod collect;
pub mod judge;
