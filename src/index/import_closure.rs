//! Adds the files that look like tests or examples, but that shipped code imports.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::files::{SourceIndex, is_source};
use super::source_file::SourceFile;
use crate::languages::{ImportTarget, Language, is_shipped};
use crate::syntax::ir::Expr;

impl<'a> SourceIndex<'a> {
    pub(super) fn add_imported_files(&mut self) {
        let mut paths = self.find_directly_imported_paths();
        while !paths.is_empty() {
            let files: Vec<_> = paths.iter().filter_map(|path| self.snapshot.get_file(path)).collect();
            self.add_files(&files);
            self.imported_paths.extend(paths.iter().map(|path| path.to_string()));
            let mut next_paths = BTreeSet::new();
            for file in paths.iter().filter_map(|path| self.get_file(path)) {
                let (Some(language), Some(text)) = (file.language, self.snapshot.read_text(&file.path)) else {
                    continue;
                };
                for specifier in language.support().scan_imports(&text) {
                    next_paths.extend(self.find_unindexed_paths(file, &specifier));
                }
                next_paths.extend(
                    self.filter_unindexed(language.support().get_sibling_paths(&self.import_context, &file.path)),
                );
            }
            paths = next_paths;
        }
    }

    /// Returns the unindexed files that the indexed ones import, by a test-like specifier or as a workspace package.
    fn find_directly_imported_paths(&self) -> BTreeSet<&'a str> {
        let find_paths = |file: &SourceFile| -> Vec<_> {
            let specifiers = file.summary.iter().flat_map(|summary| &summary.unshipped_imports);
            specifiers.flat_map(|specifier| self.find_unindexed_paths(file, specifier)).collect()
        };
        let mut paths: BTreeSet<_> = self.files().par_iter().flat_map_iter(find_paths).collect();
        let languages: BTreeSet<Language> = self.files().iter().filter_map(|file| file.language).collect();
        for language in languages {
            for name in self.manifests.list_package_names(language.ecosystem(), |manifest| !is_shipped(manifest)) {
                let name = language.support().get_import_name(name);
                for file in self.files().iter().filter(|file| file.language == Some(language)) {
                    if self.may_contain(file, &name) && self.may_import(file, &name) {
                        paths.extend(self.find_unindexed_paths(file, &name));
                    }
                }
            }
        }
        paths
    }

    /// Returns the unindexed files of the module `specifier`, if the IR of `importer` confirms the import.
    fn find_unindexed_paths(&self, importer: &SourceFile, specifier: &str) -> Vec<&'a str> {
        let ImportTarget::Module(module) = self.resolve_import(importer, specifier) else { return Vec::new() };
        let mut paths =
            self.filter_unindexed(module.language.support().get_module_paths(&self.import_context, &module));
        // The IR may import a parent of the module, or a path below it.
        let is_related = |imported: &str| {
            !imported.is_empty() && (specifier.starts_with(imported) || imported.starts_with(specifier))
        };
        let last_word = specifier.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty());
        let is_confirmed = || {
            let imports = self.find_imports(importer, last_word.unwrap_or(specifier));
            imports.iter().any(|node| matches!(node.expr(), Expr::Import(imported) if is_related(imported)))
        };
        if !paths.is_empty() && !is_confirmed() {
            paths.clear();
        }
        paths
    }

    fn filter_unindexed(&self, mut paths: Vec<&'a str>) -> Vec<&'a str> {
        paths.retain(|path| {
            self.get_file(path).is_none() && is_source(self.snapshot, path) && !path.contains("node_modules/")
        });
        paths
    }
}
