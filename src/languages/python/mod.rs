//! Python.

mod bodies;
mod imports;
mod lowering;

use std::borrow::Cow;

use super::{
    BodySyntax, CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::paths::join_name;
use crate::syntax::grammar::Grammar;

/// The grammar's scanner is quadratic in the length of a run of comment lines, so a longer run is cut to this length.
const MAX_COMMENT_RUN: usize = 32;

pub struct Python;

impl LanguageSupport for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Pypi
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect {
            extensions: &["py", "pyi"],
            grammar: Grammar::Python,
            queries: &[("python", include_str!("../../../queries/python/facts.scm"))],
        }]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions {
            index_stems: &["__init__"],
            declaration_suffixes: &[".pyi"],
            package_marker: Some("__init__.py"),
            ..FileConventions::default()
        }
    }

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics { has_keyword_arguments: true, is_empty_container_falsy: true, ..RuntimeSemantics::default() }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "#", has_block_comments: false, code_markers: &["{", "\"\"\"", "'''"] }
    }

    fn preprocess<'t>(&self, _path: &str, text: &'t str) -> Cow<'t, str> {
        let mut run_length = 0;
        let shorten_run = |line: &'t str| {
            let content = line.trim_start();
            let is_comment = content.starts_with('#') && !content.contains("\"\"\"") && !content.contains("'''");
            run_length = if is_comment || content.is_empty() { run_length + 1 } else { 0 };
            // The scanner takes a dedented comment after a decorator for the end of the block. `{` may be an f-string's.
            if run_length > MAX_COMMENT_RUN || (is_comment && !content.contains('{')) { "\n" } else { line }
        };
        text.split_inclusive('\n').map(shorten_run).collect()
    }

    fn body_syntax(&self) -> Option<BodySyntax> {
        Some(bodies::BODY_SYNTAX)
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        imports::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        (!specifier.starts_with('.')).then_some(specifier)
    }

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
        imports::resolve_import(context, from_path, specifier)
    }

    fn get_module_paths<'c>(&self, context: &ImportContext<'c>, module: &Module) -> Vec<&'c str> {
        context.find_file(&module.path, imports::MODULE_SUFFIXES).into_iter().collect()
    }

    fn get_submodule(&self, context: &ImportContext, module: &Module, name: &str) -> Option<Module> {
        imports::find_module(context, &join_name(&module.path, name))
    }

    fn get_import_name(&self, package_name: &str) -> String {
        package_name.replace('-', "_")
    }
}
