//! Java. A package is a directory whose path ends in its name, and a top-level class is in the file of its name.

mod declarations;
mod expressions;
mod imports;
mod lowering;

use std::borrow::Cow;

use super::{
    CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module, NameScope,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::syntax::grammar::Grammar;

pub struct Java;

impl LanguageSupport for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Maven
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect {
            extensions: &["java"],
            grammar: Grammar::Java,
            queries: &[("java", include_str!("../../../queries/java/facts.scm"))],
        }]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions {
            unshipped_directory_suffixes: &["Test", "testFixtures"],
            source_root: Some("src/main/java/"),
            ..FileConventions::default()
        }
    }

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics {
            has_inferred_constructions: true,
            has_overloads: true,
            has_field_injection: true,
            has_functional_interfaces: true,
            has_nullable_references: true,
            has_shared_namespaces: true,
            ..RuntimeSemantics::default()
        }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &["\"\"\""] }
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        imports::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        Some(specifier)
    }

    fn resolve_import(&self, context: &ImportContext, _from_path: &str, specifier: &str) -> ImportTarget {
        imports::resolve_import(context, specifier)
    }

    fn get_module_paths<'c>(&self, _context: &ImportContext<'c>, _module: &Module) -> Vec<&'c str> {
        Vec::new()
    }

    fn find_declaring_paths<'c>(
        &self,
        context: &ImportContext<'c>,
        scope: NameScope,
        name: &str,
    ) -> Option<Vec<&'c str>> {
        Some(imports::find_class_files(context, scope, name))
    }
}
