//! Checks recorded claims against source: verified, stale and repinned citations, and changes between reads.

pub mod cited;
pub mod clones;
pub mod diff;
pub mod follow;
pub mod history;
mod once_map;
mod parallel;
pub mod prose;
pub mod releases;
pub mod repin;
pub mod repin_blocker;
pub mod resolve;
pub mod review;
pub mod search;
pub mod selection;
pub mod show;
pub mod stale;
pub mod sweep;
pub mod verify;
