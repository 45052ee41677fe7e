//! C#. A namespace is a module, in which the parts of a partial class find each other.

mod declarations;
mod expressions;
mod lowering;
mod namespaces;
mod patterns;
mod preprocessor;

use std::borrow::Cow;

use super::{
    CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module, NameScope,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::syntax::grammar::Grammar;

pub struct CSharp;

impl LanguageSupport for CSharp {
    fn name(&self) -> &'static str {
        "csharp"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Nuget
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect {
            extensions: &["cs"],
            grammar: Grammar::CSharp,
            queries: &[("c-sharp", include_str!("../../../queries/c-sharp/facts.scm"))],
        }]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions {
            unshipped_directory_suffixes: &[
                "Benchmarks",
                "Demo",
                "Example",
                "Examples",
                "Sample",
                "Samples",
                "Test",
                "TestApp",
                "Tests",
            ],
            ..FileConventions::default()
        }
    }

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics {
            has_inferred_constructions: true,
            has_overloads: true,
            has_ambiguous_qualifiers: true,
            has_field_injection: true,
            has_object_initializers: true,
            has_extension_methods: true,
            has_nullable_references: true,
            has_shared_namespaces: true,
            ..RuntimeSemantics::default()
        }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &["\";", "\"\"\"", "{"] }
    }

    fn preprocess<'t>(&self, _path: &str, text: &'t str) -> Cow<'t, str> {
        preprocessor::remove_debug_code(text)
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        namespaces::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        Some(specifier)
    }

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
        namespaces::resolve_import(context, from_path, specifier)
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
        Some(namespaces::find_type_files(context, scope, name))
    }

    fn may_declare_extension(&self, context: &ImportContext, path: &str, name: &str) -> bool {
        namespaces::may_declare_extension(context, path, name)
    }

    fn get_implicit_imports<'c>(&self, context: &'c ImportContext, path: &str) -> Vec<&'c str> {
        namespaces::list_global_usings(context, path)
    }
}
