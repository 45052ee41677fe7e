//! Rust's module tree and extern crates.

use std::borrow::Cow;

use crate::languages::imports::ModuleTable;
use crate::languages::{ImportContext, ImportTarget, Language, Module, is_shipped};
use crate::manifest::{Ecosystem, Package};
use crate::paths::{
    get_ancestor_directories, get_file_name, get_parent_directory, is_within, join_name, resolve_relative_path,
};

pub const MODULE_SUFFIXES: &[&str] = &["/mod.rs", "/lib.rs", "/main.rs", ".rs"];

/// The bytes before a `mod` item that are scanned for its attributes.
const MAX_ATTRIBUTE_BYTES: usize = 1024;

/// Returns the `Module::path` of the file at `path`.
pub fn get_module_path(path: &str) -> &str {
    let is_root_index = MODULE_SUFFIXES.iter().any(|suffix| suffix.strip_prefix('/') == Some(path));
    if is_root_index { "" } else { MODULE_SUFFIXES.iter().find_map(|suffix| path.strip_suffix(suffix)).unwrap_or(path) }
}

fn find_module(context: &ImportContext, path: &str) -> Option<Module> {
    context.find_module(Language::Rust, path, MODULE_SUFFIXES)
}

pub fn find_child_module(context: &ImportContext, parent_path: &str, name: &str) -> Option<Module> {
    // The children of a crate root such as `src/engine.rs` are its siblings.
    let find_sibling = || {
        let directory = get_parent_directory(parent_path);
        let is_root = get_file_name(directory) == "bin"
            || find_named_root(context, directory).is_some_and(|root| root == parent_path);
        find_module(context, &join_name(directory, name)).filter(|module| is_root && *module.path != *parent_path)
    };
    find_module(context, &join_name(parent_path, name)).or_else(find_sibling)
}

pub fn find_parent_module(context: &ImportContext, path: &str) -> Option<Module> {
    let directory = get_parent_directory(path);
    find_module(context, &find_named_root(context, directory).unwrap_or_else(|| directory.to_owned()))
}

/// Returns the module path of a library root in `directory` that its manifest names, such as `src/engine.rs`.
fn find_named_root(context: &ImportContext, directory: &str) -> Option<String> {
    let root = get_library_root(context.manifests.find_nearest_package(&join_name(directory, "_"), Ecosystem::Cargo)?)?;
    (get_parent_directory(&root) == directory && context.find_file(&root, &[".rs"]).is_some()).then_some(root)
}

fn get_library_root(package: &Package) -> Option<String> {
    let file = package.exports.first()?.1.first()?;
    Some(get_module_path(&resolve_relative_path(&package.directory, file)?).to_owned())
}

pub fn resolve_import(context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
    let own_path = get_module_path(from_path);
    match specifier {
        "self" => find_module(context, own_path).into(),
        "super" => find_parent_module(context, own_path).into(),
        "crate" => find_crate_root(context, from_path).into(),
        "std" | "core" | "alloc" => ImportTarget::Package(specifier.to_owned()),
        _ if specifier.starts_with("./") => {
            let path = resolve_relative_path(get_parent_directory(from_path), specifier);
            path.and_then(|path| find_module(context, get_module_path(&path))).into()
        }
        _ => match specifier.strip_prefix("self::") {
            Some(path) => {
                let find_child = |parent: Module, name| find_child_module(context, &parent.path, name);
                find_module(context, own_path).and_then(|own| path.split("::").try_fold(own, find_child)).into()
            }
            None => resolve_extern_name(context, from_path, specifier),
        },
    }
}

fn find_crate_root(context: &ImportContext, from_path: &str) -> Option<Module> {
    let get_root = |directory: &str| {
        let has_index = || context.find_file(directory, &["/lib.rs", "/main.rs"]).map(|_| directory.to_owned());
        find_named_root(context, directory).or_else(has_index)
    };
    let root = get_ancestor_directories(from_path).find_map(get_root);
    find_module(context, root.as_deref().unwrap_or(get_module_path(from_path)))
}

/// Resolves a path root that the file does not define: a crate, or a module that a glob import brings into scope.
fn resolve_extern_name(context: &ImportContext, from_path: &str, name: &str) -> ImportTarget {
    let alias = context.manifests.expand_dependency_alias(from_path, Ecosystem::Cargo, name);
    let crate_name = alias.map_or_else(|| name.to_owned(), |(_, package_name)| package_name.replace('-', "_"));
    let declared = context.manifests.is_local_dependency(from_path, Ecosystem::Cargo, name);
    let table = context.get_module_table(Language::Rust, || build_crate_table(context));
    let is_visible = |root: &&String| match declared {
        Some(is_local) => is_local,
        None => is_shipped(&join_name(root, "_")) || is_within(from_path, get_parent_directory(root)),
    };
    let find_globbed = || {
        let own_path = get_module_path(from_path);
        let parents = [
            find_module(context, own_path),
            find_parent_module(context, own_path),
            find_crate_root(context, from_path),
        ];
        parents.into_iter().flatten().find_map(|parent| find_child_module(context, &parent.path, name))
    };
    let workspace_crate =
        table.get(&crate_name).into_iter().flatten().filter(is_visible).find_map(|root| find_module(context, root));
    match workspace_crate.or_else(|| declared.is_none().then(find_globbed)?) {
        Some(module) => ImportTarget::Module(module),
        None => ImportTarget::Package(crate_name),
    }
}

/// Maps the name of each library crate, and of its directory, to its root module.
fn build_crate_table(context: &ImportContext) -> ModuleTable {
    let mut table = ModuleTable::default();
    let packages = context.manifests.list_packages(Ecosystem::Cargo);
    let by_name = packages.iter().filter_map(|package| Some((package.name.as_deref()?, package)));
    let by_directory = packages.iter().map(|package| (get_file_name(&package.directory), package));
    for (name, package) in by_name.chain(by_directory) {
        table.entry(name.replace('-', "_")).or_default().extend(get_library_root(package));
    }
    table
}

/// Returns the specifier of each `mod name;` that is not test-only, and the first segment of each `use`.
pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    let modules = scan_module_declarations(text).filter(|(_, attributes)| !attributes.contains("cfg(test)"));
    let modules = modules.map(|(name, attributes)| {
        match attributes.split_once("path").and_then(|(_, rest)| rest.split('"').nth(1)) {
            Some(path) => format!("./{path}").into(),
            None => format!("self::{name}").into(),
        }
    });
    let uses = memchr::memmem::find_iter(text.as_bytes(), "use ")
        .map(|offset| split_identifier(text[offset + 4..].trim_start_matches([' ', ':'])));
    let uses = uses.filter(|(_, rest)| rest.starts_with([';', ':']) || rest.starts_with(" as "));
    modules.chain(uses.map(|(name, _)| name.into())).collect()
}

/// Returns the name of each `mod name;`, with the text between the previous item and that one.
pub fn scan_module_declarations(text: &str) -> impl Iterator<Item = (&str, &str)> {
    memchr::memmem::find_iter(text.as_bytes(), "mod ").filter_map(|offset| {
        let (name, rest) = split_identifier(text[offset + 4..].trim_start().trim_start_matches("r#"));
        let before = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_ATTRIBUTE_BYTES))..offset];
        let ends_item = |line: &&str| !line.trim_start().starts_with("//") && line.contains([';', '{', '}']);
        let length: usize = before.split_inclusive('\n').rev().take_while(|line| !ends_item(line)).map(str::len).sum();
        rest.trim_start().starts_with(';').then(|| (name, &before[before.len() - length..]))
    })
}

fn split_identifier(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}
