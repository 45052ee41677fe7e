//! The IR and its language-neutral builder, and the definitions and tokens that citations refer to.

pub mod arena;
mod capture_table;
pub mod definitions;
pub mod grammar;
pub mod highlight;
pub mod ir;
pub mod lower;
mod rewrite;
pub mod tags;
pub mod tokens;
