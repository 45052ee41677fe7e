//! Rust.

mod bodies;
mod cfg;
mod expansion;
mod imports;
mod items;
mod lowering;
mod macro_rules;
mod test_modules;
mod token_trees;

use std::borrow::Cow;

use tree_sitter::Tree;

use super::{
    BodySyntax, CommentSyntax, Dialect, FileConventions, ImportContext, ImportTarget, LanguageSupport, Module,
    RuntimeSemantics,
};
use crate::manifest::Ecosystem;
use crate::paths::{get_parent_directory, join_name};
use crate::syntax::grammar::Grammar;

pub struct Rust;

impl LanguageSupport for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Cargo
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect {
            extensions: &["rs"],
            grammar: Grammar::Rust,
            queries: &[("rust", include_str!("../../../queries/rust/facts.scm"))],
        }]
    }

    fn file_conventions(&self) -> FileConventions {
        FileConventions { index_stems: &["mod"], ..FileConventions::default() }
    }

    fn may_be_impl_target(&self, before: &[u8], after: &[u8]) -> bool {
        let before = before.trim_ascii();
        let is_target =
            before.is_empty() || ["impl", "for ", "unsafe"].iter().any(|word| before.starts_with(word.as_bytes()));
        let is_argument = matches!(after.trim_ascii_start(), [b'>' | b',' | b')' | b'+', ..]);
        (is_target && !is_argument && !after.starts_with(b" for ")) || after.starts_with(b" as ")
    }

    fn feature_term(&self) -> &'static str {
        "cargo feature"
    }

    fn runtime_semantics(&self) -> RuntimeSemantics {
        RuntimeSemantics { has_impl_blocks: true, ..RuntimeSemantics::default() }
    }

    fn comment_syntax(&self) -> CommentSyntax {
        CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &["\"", "{"] }
    }

    fn remove_test_code<'t>(&self, text: &'t str) -> Cow<'t, str> {
        test_modules::remove_test_modules(text)
    }

    /// Drops comment lines, which are slow to parse. The grammar rejects a lifetime as the first bound of a trait object.
    fn preprocess<'t>(&self, _path: &str, text: &'t str) -> Cow<'t, str> {
        // Inside a string or a block comment, such a line could end it.
        let is_comment =
            |line: &str| line.trim_ascii_start().starts_with("//") && !line.contains('"') && !line.contains('*');
        let code: String = text.split_inclusive('\n').map(|line| if is_comment(line) { "\n" } else { line }).collect();
        if code.contains("dyn 'static + ") { code.replace("dyn 'static + ", "dyn ") } else { code }.into()
    }

    fn expand_macros(&self, tree: &Tree, text: &str) -> Option<String> {
        expansion::expand_macros(tree, text)
    }

    fn body_syntax(&self) -> Option<BodySyntax> {
        Some(bodies::BODY_SYNTAX)
    }

    fn scan_imports<'t>(&self, text: &'t str) -> Vec<Cow<'t, str>> {
        imports::scan_imports(text)
    }

    fn get_package_part<'s>(&self, specifier: &'s str) -> Option<&'s str> {
        (!specifier.contains([':', '/'])).then_some(specifier)
    }

    fn resolve_import(&self, context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
        imports::resolve_import(context, from_path, specifier)
    }

    fn get_module_paths<'c>(&self, context: &ImportContext<'c>, module: &Module) -> Vec<&'c str> {
        context.find_file(&module.path, imports::MODULE_SUFFIXES).into_iter().collect()
    }

    fn get_submodule(&self, context: &ImportContext, module: &Module, name: &str) -> Option<Module> {
        match name {
            "super" => imports::find_parent_module(context, &module.path),
            _ => imports::find_child_module(context, &module.path, name),
        }
    }

    fn get_private_scope<'c>(&self, context: &'c ImportContext, path: &'c str) -> Option<&'c str> {
        context.manifests.find_nearest_package(path, Ecosystem::Cargo).map(|package| package.directory.as_str())
    }

    fn get_parent_module<'c, 'p>(&self, context: &ImportContext<'c>, path: &'p str) -> Option<(&'c str, &'p str)> {
        let module_path = imports::get_module_path(path);
        let parent = imports::find_parent_module(context, module_path)?;
        let name = module_path.rsplit('/').next()?;
        let is_child = join_name(get_parent_directory(module_path), name) != *parent.path;
        Some((context.find_file(&parent.path, imports::MODULE_SUFFIXES).filter(|_| is_child)?, name))
    }

    fn scan_conditional_modules<'t>(&self, text: &'t str) -> Vec<&'t str> {
        imports::scan_module_declarations(text)
            .filter(|(_, attributes)| attributes.contains("cfg("))
            .map(|(name, _)| name)
            .collect()
    }

    fn get_import_name(&self, package_name: &str) -> String {
        package_name.replace('-', "_")
    }
}
