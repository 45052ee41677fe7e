//! Reads a snapshot against the catalog: SDK facts, evidence, graded rows and findings.

mod absence;
mod behaviour;
mod evidence;
mod facts;
mod findings;
mod grader;
mod language_pass;
mod leads;
mod line;
mod reader;
mod report;
mod report_cache;
mod results;
mod revisions;
mod row;
mod triggers;
mod unknown_wrapper;

pub use grader::Grader;
pub use reader::{Options, Reader};
pub use report::*;
pub use results::RESULT_ROW;
