//! Import resolution, through each file's language.

use super::disk_cache::lock;
use super::files::SourceIndex;
use super::source_file::SourceFile;
use crate::languages::{ImportTarget, Language, Module, NameScope, get_module_name};
use crate::paths::strip_directory;

impl SourceIndex<'_> {
    pub fn resolve_import(&self, from: &SourceFile, specifier: &str) -> ImportTarget {
        let Some(language) = from.language else { return ImportTarget::Unresolved };
        let target = language.support().resolve_import(&self.import_context, &from.path, specifier);
        if !matches!(target, ImportTarget::Module(_)) {
            let last_segment = specifier.rsplit(['/', ':']).next().unwrap_or(specifier);
            lock(&self.missing_modules).extend(last_segment.split('.').map(|name| get_module_name(name).to_owned()));
        }
        target
    }

    /// False only if no import of `file` that spells the name of `target` leads to it. Parses nothing.
    pub fn may_import_file(&self, file: &SourceFile, target: &SourceFile) -> bool {
        let is_target = |specifier: &str| match self.resolve_import(file, specifier) {
            ImportTarget::Module(module) => self.get_module_files(&module).iter().any(|own| own.path == target.path),
            _ => false,
        };
        let mut specifiers = file.language.into_iter().flat_map(|it| it.support().scan_imports(self.get_code(file)));
        specifiers.any(|specifier| specifier.contains(get_module_name(&target.path)) && is_target(&specifier))
    }

    /// Returns the files that define `module`. A directory without an index file, or an asset, has none.
    pub fn get_module_files(&self, module: &Module) -> Vec<&SourceFile> {
        let paths = module.language.support().get_module_paths(&self.import_context, module);
        paths.into_iter().filter_map(|path| self.get_file(path)).collect()
    }

    pub fn get_submodule(&self, module: &Module, name: &str) -> Option<Module> {
        module.language.support().get_submodule(&self.import_context, module, name)
    }

    /// Returns the files of `scope` that may declare the top-level name `name`.
    pub fn find_declaring_files(&self, language: Language, scope: NameScope, name: &str) -> Vec<&SourceFile> {
        let (support, context) = (language.support(), &self.import_context);
        let paths = support.find_declaring_paths(context, scope, name).unwrap_or_else(|| match scope {
            NameScope::Siblings(path) => support.get_sibling_paths(context, path),
            NameScope::Module(module) => support.get_module_paths(context, module),
        });
        paths.into_iter().filter_map(|path| self.get_file(path)).filter(|file| self.may_contain(file, name)).collect()
    }

    /// False only if `file` declares no extension method `name`.
    pub fn may_declare_extension(&self, file: &SourceFile, name: &str) -> bool {
        file.language
            .is_some_and(|language| language.support().may_declare_extension(&self.import_context, &file.path, name))
    }

    /// Returns a directory outside which no code can name a private definition of `file`.
    pub fn get_private_scope<'p>(&'p self, file: &'p SourceFile) -> Option<&'p str> {
        file.language?.support().get_private_scope(&self.import_context, &file.path)
    }

    /// Returns the modules whose every name is in scope in `file`, although it does not import them.
    pub fn get_implicit_imports(&self, file: &SourceFile) -> Vec<&str> {
        file.language
            .map(|language| language.support().get_implicit_imports(&self.import_context, &file.path))
            .unwrap_or_default()
    }

    /// Returns the file that declares `file` as a module and the declared name, if the declaration has a build condition.
    pub fn find_module_declaration(&self, file: &SourceFile) -> Option<(&SourceFile, &str)> {
        let (parent_path, name) = file.language?.support().get_parent_module(&self.import_context, &file.path)?;
        let parent = self.get_file(parent_path)?;
        let name = parent.summary.as_ref().ok()?.conditional_modules.iter().find(|declared| *declared == name)?;
        Some((parent, name))
    }

    /// Returns `module`, and each alias that a manifest of the snapshot gives it.
    pub fn get_import_names(&self, language: Language, module: &str) -> Vec<String> {
        let support = language.support();
        let get_alias = |(alias, target): &(String, String)| {
            let target = support.get_import_name(support.get_package_part(target)?);
            // An alias may name the module's package, the module itself or a path below it.
            let is_related =
                strip_directory(module, target.trim_end_matches('/')).or(strip_directory(&target, module)).is_some();
            is_related.then(|| alias.trim_end_matches('/').to_owned())
        };
        let mut names = vec![module.to_owned()];
        for alias in self.manifests.list_dependency_aliases(language.ecosystem()).iter().filter_map(get_alias) {
            if !names.contains(&alias) {
                names.push(alias);
            }
        }
        names
    }
}
