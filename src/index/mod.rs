//! The source files of a snapshot: word filters, the IR cache, import resolution and the read set.

mod blob_cache;
mod bodies;
mod disk_cache;
mod files;
mod import_closure;
mod modules;
mod node;
mod occurrence;
mod pack_file;
mod parsed_file;
mod prefetch;
mod read_set;
mod record_key;
mod syntax_cache;

mod search;
mod signatures;
mod source_file;
mod summary;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod word_filter;

pub use blob_cache::BlobCache;
pub use files::SourceIndex;
pub use node::Node;
pub use occurrence::{Occurrence, OccurrenceFilter};
pub use prefetch::{STACK_BYTES, Urgency};
pub use read_set::ReadSet;
pub use source_file::SourceFile;
pub use syntax_cache::SyntaxCache;

pub use crate::languages::{ImportTarget, Module, get_module_name, is_shipped, is_shipped_in_scope};
