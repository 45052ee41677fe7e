//! Go. A package is a directory, and a method is lowered as a member of an `impl` block of its receiver's type.

mod build_constraints;
mod declarations;
mod expressions;
mod imports;
mod lowering;
mod statements;

use std::borrow::Cow;

use super::{
    CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module, NameScope,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::paths::get_parent_directory;
use crate::syntax::grammar::Grammar;

pub struct Go;

impl LanguageSupport for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Go
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect {
            extensions: &["go"],
            grammar: Grammar::Go,
            queries: &[("go", include_str!("../../../queries/go/facts.scm"))],
        }]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions::default()
    }

    fn feature_term(&self) -> &'static str {
        "build tag"
    }

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics {
            has_inferred_constructions: true,
            has_impl_blocks: true,
            reads_missing_keys_as_zero: true,
            has_structural_interfaces: true,
            has_nullable_references: true,
            has_shared_namespaces: true,
            ..RuntimeSemantics::default()
        }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &["`"] }
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        imports::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        Some(specifier)
    }

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
        imports::resolve_import(context, from_path, specifier)
    }

    fn get_module_paths<'c>(&self, context: &ImportContext<'c>, module: &Module) -> Vec<&'c str> {
        imports::list_package_files(context, &module.path)
    }

    fn get_sibling_paths<'c>(&self, context: &ImportContext<'c>, path: &str) -> Vec<&'c str> {
        let mut paths = imports::list_package_files(context, get_parent_directory(path));
        paths.retain(|sibling| *sibling != path);
        paths
    }

    fn get_private_scope<'c>(&self, _context: &'c ImportContext, path: &'c str) -> Option<&'c str> {
        Some(crate::paths::get_parent_directory(path))
    }

    fn is_private_path(&self, path: &str) -> bool {
        path.split('/').any(|segment| segment == "internal")
    }

    fn find_declaring_paths<'c>(&self, _: &ImportContext<'c>, _: NameScope, name: &str) -> Option<Vec<&'c str>> {
        lowering::is_predeclared(name).then(Vec::new)
    }
}
