//! Reads an MCP client's source at a commit and proposes registry rows with their provenance.
//!
//! Data flows down this list, and a module imports only from those above it (see `docs/architecture.md`).

mod digest;
mod escape;
mod names;
mod paths;

mod source;

mod manifest;

mod syntax;

mod languages;

mod index;

mod analysis;

mod catalog;

mod detect;

mod grade;

mod model;

mod registry;

mod audit;

mod report;

mod github;

pub mod cli;

/// The items that the integration tests use. They are not a stable API.
#[doc(hidden)]
pub mod testing {
    pub use crate::audit::resolve::CitedFile;
    pub use crate::cli::schema::generate_all as generate_schemas;
    pub use crate::manifest::{Manifests, satisfies_requirement};
    pub use crate::registry::{
        CLIENTS, CitedPart, CitedPath, CitedSelector, InputDocument, LineRange, MAX_FILE_BYTES, Note, Registry,
        RegistryEdit, TextFile, quote_scalar,
    };
    pub use crate::source::{
        BlobError, BranchLookup, Ecosystem, FetchOptions, Snapshot, Source, TreeEntry, limits, strip_credentials,
    };
    pub use crate::syntax::tokens::Tokens;
}
