//! The types that import resolution shares between languages.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Language;
use crate::manifest::Manifests;
use crate::source::Snapshot;

/// A module of the snapshot. A directory of modules is one too.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Module {
    /// What identifies it in `language`, such as its path without an extension.
    pub path: Arc<str>,
    pub language: Language,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ImportTarget {
    Module(Module),
    /// A module of another package, by its canonical specifier: aliases and renames are undone.
    Package(String),
    /// A relative, aliased or workspace import that leads to no file.
    Unresolved,
}

impl From<Option<Module>> for ImportTarget {
    fn from(module: Option<Module>) -> Self {
        module.map_or(Self::Unresolved, Self::Module)
    }
}

/// Where a top-level name is looked up.
#[derive(Debug, Clone, Copy)]
pub enum NameScope<'a> {
    /// Among the files whose names need no import in the file at this path.
    Siblings(&'a str),
    Module(&'a Module),
}

/// Maps an importable name to the paths that provide it.
pub type ModuleTable = FxHashMap<String, Vec<String>>;

/// What import resolution can consult.
pub struct ImportContext<'a> {
    pub snapshot: &'a Snapshot,
    pub manifests: Arc<Manifests<'a>>,
    module_tables: [OnceLock<ModuleTable>; Language::ALL.len()],
}

impl<'a> ImportContext<'a> {
    pub fn new(snapshot: &'a Snapshot, manifests: Arc<Manifests<'a>>) -> Self {
        Self { snapshot, manifests, module_tables: Default::default() }
    }

    /// Returns the module table of `language`, calling `build` on first use.
    pub fn get_module_table(&self, language: Language, build: impl FnOnce() -> ModuleTable) -> &ModuleTable {
        self.module_tables[language as usize].get_or_init(build)
    }

    /// Returns the first file of the snapshot whose path is `stem` followed by one of `suffixes`, through any links.
    pub fn find_file(&self, stem: &str, suffixes: &[&str]) -> Option<&'a str> {
        let get_file = |suffix| {
            let path = format!("{stem}{suffix}");
            let path = path.trim_start_matches('/');
            self.snapshot.get_file(path).or_else(|| self.snapshot.get_file(&self.snapshot.resolve_links(path)?))
        };
        suffixes.iter().find_map(get_file).map(|file| file.path.as_str())
    }

    /// Returns the module at `path` if a file with one of `suffixes`, or a directory with sources of `language`, is there.
    pub fn find_module(&self, language: Language, path: &str, suffixes: &[&str]) -> Option<Module> {
        let path = &*self.snapshot.resolve_links(path)?;
        let has_sources =
            || self.snapshot.list_files_in(path).iter().any(|file| Language::from_path(&file.path) == Some(language));
        (self.find_file(path, suffixes).is_some() || has_sources()).then(|| Module { path: path.into(), language })
    }
}
