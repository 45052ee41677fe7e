//! The analysed languages. Each directory implements [`LanguageSupport`]; no other layer names a language.

mod bodies;
mod class_syntax;
mod csharp;
mod extractor;
mod file_classification;
mod front_end;
mod go;
mod imports;
mod java;
mod python;
mod rust;
#[cfg(test)]
mod tests;
mod typescript;

use std::borrow::Cow;

use bodies::BodySyntax;
pub use extractor::Extractor;
pub use file_classification::{
    SKILL_FILE, get_module_name, is_build_duplicate, is_shipped, is_shipped_in_scope, names_unshipped_path,
};
pub use front_end::FrontEnd;
pub use imports::{ImportContext, ImportTarget, Module, NameScope};
use serde::Deserialize;
use tree_sitter::Tree;

use crate::manifest::Ecosystem;
use crate::syntax::grammar::Grammar;
use crate::syntax::lower::LoweringHooks;

/// A language whose code is analysed. JavaScript counts as TypeScript.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    TypeScript,
    Rust,
    Go,
    CSharp,
    Java,
}

impl Language {
    /// In the order of declaration.
    pub const ALL: [Self; 6] = [Self::Python, Self::TypeScript, Self::Rust, Self::Go, Self::CSharp, Self::Java];

    pub fn support(self) -> &'static dyn LanguageSupport {
        match self {
            Self::Python => &python::Python,
            Self::TypeScript => &typescript::TypeScript,
            Self::Rust => &rust::Rust,
            Self::Go => &go::Go,
            Self::CSharp => &csharp::CSharp,
            Self::Java => &java::Java,
        }
    }

    pub fn from_path(path: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|language| language.support().dialects().iter().any(|dialect| dialect.matches(path)))
    }

    pub fn name(self) -> &'static str {
        self.support().name()
    }

    pub fn ecosystem(self) -> Ecosystem {
        self.support().ecosystem()
    }

    pub fn runtime_semantics(self) -> RuntimeSemantics {
        self.support().runtime_semantics()
    }
}

impl std::str::FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_named = |language: &Self| language.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            format!("`{name}` is not an analysed language; expected one of {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// One grammar of a language, with the files that it parses.
pub struct Dialect {
    pub extensions: &'static [&'static str],
    pub grammar: Grammar,
    /// Each `facts.scm` that applies, after the name of its directory under `queries/`.
    pub queries: &'static [(&'static str, &'static str)],
}

impl Dialect {
    fn matches(&self, path: &str) -> bool {
        path.rsplit_once('.').is_some_and(|(_, extension)| self.extensions.contains(&extension))
    }
}

/// What file names mean in a language.
#[derive(Default)]
pub struct FileConventions {
    /// The stems of files that are imported by the name of their directory.
    pub index_stems: &'static [&'static str],
    /// The endings of file stems that mark tests, declarations and build output.
    pub unshipped_suffixes: &'static [&'static str],
    /// The endings of the names of directories that hold tests or examples.
    pub unshipped_directory_suffixes: &'static [&'static str],
    /// The endings of files that only declare types, and so never ship.
    pub declaration_suffixes: &'static [&'static str],
    /// The file that makes its directory a package of sources.
    pub package_marker: Option<&'static str>,
    /// The directories below this one spell a package's name, and do not say whether a file ships.
    pub source_root: Option<&'static str>,
    /// Pairs of extensions. A file with the first is build output if a file with the same stem has the second.
    pub build_duplicates: &'static [(&'static str, &'static str)],
}

/// Where languages differ in what the same IR means.
#[derive(Default)]
pub struct RuntimeSemantics {
    /// Blocks outside a class's declaration add members to it.
    pub has_impl_blocks: bool,
    /// A record has the type of any class whose fields it has.
    pub has_structural_types: bool,
    /// A spread argument may be a mapping of keywords.
    pub has_keyword_arguments: bool,
    pub is_empty_container_falsy: bool,
    /// A class satisfies an interface by having its methods.
    pub has_structural_interfaces: bool,
    /// Methods of one name differ by their parameters.
    pub has_overloads: bool,
    /// A call of a constructor may also assign fields, by keyword.
    pub has_object_initializers: bool,
    /// A literal or a method reference may construct a class without naming it there.
    pub has_inferred_constructions: bool,
    pub has_extension_methods: bool,
    /// A value may be null although its type does not say so.
    pub has_nullable_references: bool,
    pub reads_missing_keys_as_zero: bool,
    /// The `Name` of `Name.member` may be a type, or a member that another part or a base of the class declares.
    pub has_ambiguous_qualifiers: bool,
    /// Frameworks assign private fields by reflection.
    pub has_field_injection: bool,
    /// A function is called through a method of an interface, and a record's field through a method of its name.
    pub has_functional_interfaces: bool,
    /// Other files of a package or a namespace use a top-level name without importing it.
    pub has_shared_namespaces: bool,
}

/// Identifies the lines that are certainly comments, without parsing.
pub struct CommentSyntax {
    pub line_prefix: &'static str,
    /// `/* … */` is a comment.
    pub has_block_comments: bool,
    /// What could end a multi-line literal, or start code inside one. A line with any of these may contain code.
    pub code_markers: &'static [&'static str],
}

/// All that the index and the analysis need from one language. Paths are relative to the snapshot's root.
pub trait LanguageSupport: LoweringHooks {
    fn name(&self) -> &'static str;

    fn ecosystem(&self) -> Ecosystem;

    fn dialects(&self) -> &'static [Dialect];

    fn file_conventions(&self) -> FileConventions;

    fn comment_syntax(&self) -> CommentSyntax;

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics::default()
    }

    /// Returns the code to parse for the file at `path`. Every line keeps its number.
    fn preprocess<'t>(&self, _path: &str, text: &'t str) -> Cow<'t, str> {
        text.into()
    }

    /// `None` if function bodies are parsed with their file. Otherwise no hook may need a body to lower the outline.
    fn body_syntax(&self) -> Option<BodySyntax> {
        None
    }

    /// Returns `text` with one level of macros expanded, or `None` if it has none. Every line keeps its number.
    fn expand_macros(&self, _tree: &Tree, _text: &str) -> Option<String> {
        None
    }

    /// Returns a superset of the specifiers that `text` imports, without parsing it.
    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>>;

    /// Returns the part of `specifier` that starts with a package's import name, or `None` if it is relative.
    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str>;

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget;

    /// Returns the paths of the files that define `module`.
    fn get_module_paths<'c>(&self, context: &ImportContext<'c>, module: &Module) -> Vec<&'c str>;

    fn get_submodule(&self, _context: &ImportContext, _module: &Module, _name: &str) -> Option<Module> {
        None
    }

    /// Returns the other files whose top-level names are in scope in `path` without an import.
    fn get_sibling_paths<'c>(&self, _context: &ImportContext<'c>, _path: &str) -> Vec<&'c str> {
        Vec::new()
    }

    /// Returns the only files that can declare the top-level name `name` in `scope`, if that is known without parsing.
    fn find_declaring_paths<'c>(
        &self,
        _context: &ImportContext<'c>,
        _scope: NameScope,
        _name: &str,
    ) -> Option<Vec<&'c str>> {
        None
    }

    /// Returns the modules whose every name is in scope in `path`, because another file imports them for it.
    fn get_implicit_imports<'c>(&self, _context: &'c ImportContext, _path: &str) -> Vec<&'c str> {
        Vec::new()
    }

    /// False only if the file at `path` declares no extension method `name`.
    fn may_declare_extension(&self, _context: &ImportContext, _path: &str, _name: &str) -> bool {
        false
    }

    /// False only if a type's name, with this text `before` and `after` it, is not what an `impl` block is for.
    fn may_be_impl_target(&self, _before: &[u8], _after: &[u8]) -> bool {
        true
    }

    /// What the language calls a condition of the build.
    fn feature_term(&self) -> &'static str {
        "build flag"
    }

    /// Whether other projects are forbidden to import the file at `path`.
    fn is_private_path(&self, _path: &str) -> bool {
        false
    }

    /// Returns `text` without the code that only a test build compiles, if that is certain, and with the same line numbers.
    fn remove_test_code<'t>(&self, text: &'t str) -> Cow<'t, str> {
        text.into()
    }

    /// Returns a directory outside which no code can name a private definition of the file at `path`.
    fn get_private_scope<'c>(&self, _context: &'c ImportContext, _path: &'c str) -> Option<&'c str> {
        None
    }

    /// Returns the file whose declaration would add `path` to the build, and the name that it would declare.
    fn get_parent_module<'c, 'p>(&self, _context: &ImportContext<'c>, _path: &'p str) -> Option<(&'c str, &'p str)> {
        None
    }

    /// Returns the names of the modules that `text` declares under a build condition, without parsing it.
    fn scan_conditional_modules<'t>(&self, _text: &'t str) -> Vec<&'t str> {
        Vec::new()
    }

    /// Returns the name by which code imports the package that a manifest calls `package_name`.
    fn get_import_name(&self, package_name: &str) -> String {
        package_name.to_owned()
    }
}
