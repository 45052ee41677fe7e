//! TypeScript and JavaScript, with the scripts of Vue and Svelte components.

mod bodies;
mod components;
mod exports;
mod imports;
mod lowering;

use std::borrow::Cow;

use super::{
    BodySyntax, CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::syntax::grammar::Grammar;

const TYPESCRIPT_QUERY: (&str, &str) = ("typescript", include_str!("../../../queries/typescript/facts.scm"));
const JSX_QUERY: (&str, &str) = ("tsx", include_str!("../../../queries/tsx/facts.scm"));

pub struct TypeScript;

impl LanguageSupport for TypeScript {
    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics { has_structural_types: true, ..RuntimeSemantics::default() }
    }

    fn name(&self) -> &'static str {
        "typescript"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Npm
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[
            Dialect {
                extensions: &["ts", "mts", "cts", "vue", "svelte"],
                grammar: Grammar::TypeScript,
                queries: &[TYPESCRIPT_QUERY],
            },
            Dialect {
                extensions: &["tsx", "js", "jsx", "mjs", "cjs"],
                grammar: Grammar::Tsx,
                queries: &[TYPESCRIPT_QUERY, JSX_QUERY],
            },
        ]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions {
            index_stems: &["index"],
            unshipped_suffixes: &[
                ".test-d",
                ".spec-d",
                ".cy",
                "cypress.config",
                "playwright.config",
                ".bundle",
                ".min",
            ],
            declaration_suffixes: &[".d.ts", ".d.mts", ".d.cts"],
            build_duplicates: &[("cjs", "js"), ("cjs", "mjs"), ("js", "mjs"), ("js", "ts")],
            ..FileConventions::default()
        }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &["`", "{", "<"] }
    }

    fn preprocess<'t>(&self, path: &str, text: &'t str) -> Cow<'t, str> {
        if path.ends_with(".vue") || path.ends_with(".svelte") {
            components::convert_to_script(text).into()
        } else {
            text.into()
        }
    }

    fn body_syntax(&self) -> Option<BodySyntax> {
        Some(bodies::BODY_SYNTAX)
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        imports::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        (!specifier.starts_with('.')).then(|| imports::strip_scheme(specifier))
    }

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
        imports::resolve_import(context, from_path, specifier)
    }

    fn get_module_paths<'c>(&self, context: &ImportContext<'c>, module: &Module) -> Vec<&'c str> {
        context.find_file(&module.path, &[""]).into_iter().collect()
    }
}
