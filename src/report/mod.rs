//! Turns results into terminal text, JSON, Markdown and HTML.

pub mod card;
pub mod changes;
pub mod draft;
pub mod excerpt;
pub mod explain;
pub mod html;
pub mod json;
pub mod link;
pub mod reading;
pub mod repin;
pub mod show;
pub mod stale;
pub mod sweep;
pub mod table;
pub mod text;
pub mod verify;
pub mod workflow_commands;
pub mod worklist;
pub mod write_summary;
