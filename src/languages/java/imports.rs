//! Packages and imports.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::languages::imports::ModuleTable;
use crate::languages::{ImportContext, ImportTarget, Language, Module, NameScope};
use crate::paths::{get_parent_directory, join_name};
use crate::syntax::ir::NodeId;
use crate::syntax::lower::Lowerer;
use crate::syntax::tags::{Tag, TaggedNode};

/// The first segments of the packages that code names without importing them.
const PACKAGE_ROOTS: &[&str] = &["com", "dev", "io", "jakarta", "java", "javax", "net", "org", "reactor"];

/// Returns the package of each import and of each qualified class name.
pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
        let roots = PACKAGE_ROOTS.join("|");
        Regex::new(&format!(r"(?-u)\b(?:import\s+(?:static\s+)?[a-z_]\w*|(?:{roots})\.[a-z_]\w*)(?:\.[a-z_]\w*)*"))
            .expect("the pattern is valid")
    });
    PACKAGE.find_iter(text).filter_map(|found| found.as_str().split_whitespace().next_back()).map(Cow::from).collect()
}

/// Maps each package to its directories.
fn get_package_table<'c>(context: &'c ImportContext) -> &'c ModuleTable {
    context.get_module_table(Language::Java, || {
        let mut table = ModuleTable::default();
        let files = context.snapshot.files().iter().filter(|file| file.path.ends_with(".java"));
        for directory in files.map(|file| get_parent_directory(&file.path)) {
            let directories = table.entry(get_package_name(directory)).or_default();
            if directories.last().is_none_or(|last| last != directory) {
                directories.push(directory.to_owned());
            }
        }
        table.values_mut().for_each(|directories| {
            directories.sort();
            directories.dedup();
        });
        table
    })
}

/// Returns the package in `directory`, whose source root is `src/<source set>/java`, `src`, `java` or the snapshot's.
fn get_package_name(directory: &str) -> String {
    let segments: Vec<_> = directory.split('/').collect();
    let source_set = segments.array_windows().position(|[first, _, last]| (*first, *last) == ("src", "java"));
    let plain_root = || segments.iter().position(|segment| matches!(*segment, "src" | "java"));
    segments[source_set.map(|index| index + 2).or_else(plain_root).map_or(0, |index| index + 1)..].join(".")
}

pub fn resolve_import(context: &ImportContext, specifier: &str) -> ImportTarget {
    match get_package_table(context).contains_key(specifier) {
        true => ImportTarget::Module(Module { path: specifier.into(), language: Language::Java }),
        false => ImportTarget::Package(specifier.to_owned()),
    }
}

/// Returns the files of the class `name` in the package of `scope`.
pub fn find_class_files<'c>(context: &ImportContext<'c>, scope: NameScope, name: &str) -> Vec<&'c str> {
    let package = match scope {
        NameScope::Siblings(path) => get_package_name(get_parent_directory(path)),
        NameScope::Module(module) => module.path.to_string(),
    };
    let directories = get_package_table(context).get(&package).into_iter().flatten();
    directories.filter_map(|directory| context.find_file(&join_name(directory, name), &[".java"])).collect()
}

pub fn lower_import(lowerer: &mut Lowerer, node: &TaggedNode) {
    let Some(path) = node.children.iter().find(|part| matches!(part.tag, Tag::Name | Tag::Member)) else { return };
    let segments: Vec<_> = lowerer.get_source(path).split('.').map(str::trim).collect();
    let value = emit_qualified_name(lowerer, &path.bytes, &segments);
    match segments.last().filter(|_| node.find_child(Tag::ImportAll).is_none()) {
        Some(name) => _ = lowerer.define_alias(&path.bytes, name, value),
        None => lowerer.ir.globs.push(value),
    }
}

/// Lowers `node` if it names a class with its package, as `java.util.List` does.
pub fn lower_qualified_class(lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
    let source = lowerer.get_source(node);
    let (root, _) = source.split_at(source.bytes().position(|byte| !byte.is_ascii_lowercase())?);
    let is_package =
        (PACKAGE_ROOTS.contains(&root) || lowerer.context.in_type) && !root.is_empty() && !lowerer.is_in_scope(root);
    let is_path = || source.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'));
    (is_package && source[root.len()..].starts_with('.') && is_path())
        .then(|| emit_qualified_name(lowerer, &node.bytes, &source.split('.').collect::<Vec<_>>()))
}

/// Emits the import of the lower-case `segments`, with the others as its members.
fn emit_qualified_name(lowerer: &mut Lowerer, bytes: &Range<usize>, segments: &[&str]) -> NodeId {
    let (package, members) =
        segments.split_at(segments.iter().take_while(|segment| !segment.starts_with(char::is_uppercase)).count());
    let import = lowerer.emit_import(bytes, &package.join("."));
    members.iter().fold(import, |object, name| lowerer.emit_member(bytes, object, name))
}
