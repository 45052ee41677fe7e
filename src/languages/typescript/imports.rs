//! Module resolution for Node.js, Deno and bundlers, over sources that have not been built.

use std::borrow::Cow;

use crate::languages::imports::ModuleTable;
use crate::languages::{ImportContext, ImportTarget, Language, Module, is_shipped};
use crate::manifest::{Ecosystem, Package, split_specifier};
use crate::paths::{get_ancestor_directories, get_parent_directory, is_within, join_name, resolve_relative_path};

/// The specifier by which a file's IR refers to the file itself.
pub const OWN_MODULE: &str = "";

const SCRIPT_EXTENSIONS: &[&str] = &[".ts", ".tsx", ".mts", ".cts", ".mjs", ".js", ".jsx", ".cjs"];

/// Files that a specifier without an extension can name, and that are not scripts.
const OTHER_EXTENSIONS: &[&str] = &[".vue", ".svelte", ".d.ts", ".json"];

/// The prefixes that bundlers and frameworks map to a source directory.
const ALIAS_PREFIXES: [&str; 3] = ["@/", "~/", "$"];

const MAX_SPECIFIER_BYTES: usize = 512;

pub fn resolve_import(context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
    if specifier == OWN_MODULE {
        return find_module(context, from_path).into();
    }
    // A bundler's query, such as `?worker`, is no part of the path.
    let specifier = specifier.split('?').next().unwrap_or(specifier);
    if specifier.starts_with('.') {
        return find_relative_module(context, get_parent_directory(from_path), specifier).into();
    }
    if strip_scheme(specifier) != specifier {
        return ImportTarget::Package(canonicalize_specifier(specifier));
    }
    let aliased_paths = context.manifests.resolve_alias(from_path, specifier);
    let aliased = aliased_paths.iter().find_map(|path| find_module(context, path));
    if let Some(module) = aliased.or_else(|| resolve_conventional_alias(context, from_path, specifier)) {
        return ImportTarget::Module(module);
    }
    if let Some((directory, target)) = context.manifests.expand_dependency_alias(from_path, Ecosystem::Npm, specifier) {
        return match target.starts_with('.') {
            true => find_relative_module(context, directory, &target).into(),
            false => ImportTarget::Package(canonicalize_specifier(&target)),
        };
    }
    let packages = find_workspace_packages(context, from_path, specifier);
    let is_alias =
        specifier.starts_with(['#', '/']) || ALIAS_PREFIXES[..2].iter().any(|prefix| specifier.starts_with(prefix));
    match packages.iter().find_map(|package| resolve_package_export(context, package, specifier)) {
        Some(module) => ImportTarget::Module(module),
        None if is_alias
            || !packages.is_empty()
            || aliased_paths.iter().any(|path| !path.ends_with(specifier) && !path.contains("node_modules/")) =>
        {
            ImportTarget::Unresolved
        }
        None => ImportTarget::Package(specifier.to_owned()),
    }
}

pub fn strip_scheme(specifier: &str) -> &str {
    let rest = ["node:", "npm:", "jsr:"].iter().find_map(|scheme| specifier.strip_prefix(scheme));
    rest.map_or(specifier, |rest| rest.trim_start_matches('/'))
}

/// Returns `@scope/name/path` for `npm:@scope/name@1.2/path`.
fn canonicalize_specifier(specifier: &str) -> String {
    let (name, _, subpath) = split_specifier(strip_scheme(specifier));
    format!("{name}{subpath}")
}

/// Returns the packages of the snapshot that `specifier` names. An example or a fixture counts only as a local dependency.
fn find_workspace_packages<'c>(context: &'c ImportContext, from_path: &str, specifier: &str) -> Vec<&'c Package> {
    let name = split_specifier(specifier).0;
    let is_local_dependency = || context.manifests.is_local_dependency(from_path, Ecosystem::Npm, name) == Some(true);
    let table = context.get_module_table(Language::TypeScript, || build_package_table(context));
    let packages = table
        .get(name)
        .into_iter()
        .flatten()
        .filter_map(|manifest| context.manifests.find_nearest_package(manifest, Ecosystem::Npm));
    packages
        .filter(|package| {
            is_shipped(&package.manifest) || is_within(from_path, &package.directory) || is_local_dependency()
        })
        .collect()
}

/// Maps the name of each package to its manifests.
fn build_package_table(context: &ImportContext) -> ModuleTable {
    let mut table = ModuleTable::default();
    for package in context.manifests.list_packages(Ecosystem::Npm) {
        table.entry(package.name.clone().unwrap_or_default()).or_default().push(package.manifest.clone());
    }
    table
}

/// Resolves `@/x`, `~/x` and `$x` by convention, since only a bundler's or a generated configuration defines them.
fn resolve_conventional_alias(context: &ImportContext, from_path: &str, specifier: &str) -> Option<Module> {
    let rest = ALIAS_PREFIXES.iter().find_map(|prefix| specifier.strip_prefix(prefix))?;
    let mut candidates = get_ancestor_directories(from_path)
        .flat_map(|directory| [join_name(directory, rest), join_name(&join_name(directory, "src"), rest)]);
    candidates.find_map(|path| find_module(context, &path))
}

fn resolve_package_export(context: &ImportContext, package: &Package, specifier: &str) -> Option<Module> {
    let subpath = format!(".{}", specifier.strip_prefix(package.name.as_deref()?)?);
    let mut targets = Vec::new();
    for (pattern, files) in &package.exports {
        let wildcard =
            pattern.split_once('*').and_then(|(prefix, suffix)| subpath.strip_prefix(prefix)?.strip_suffix(suffix));
        if let Some(wildcard) = wildcard.or((*pattern == subpath).then_some("")) {
            targets.extend(files.iter().filter_map(|file| resolve_relative_path("", &file.replace('*', wildcard))));
        }
    }
    // A manifest names build output. Its sources have the same relative path below `src` or the package's root.
    let sources = targets.iter().flat_map(|target| {
        target
            .match_indices('/')
            .flat_map(|(offset, _)| ["src", "."].map(|root| format!("{root}{}", &target[offset..])))
    });
    let candidates: Vec<_> =
        sources.chain(targets.iter().cloned()).chain([join_name("src", &subpath), subpath.clone()]).collect();
    let modules = candidates.iter().filter_map(|path| find_relative_module(context, &package.directory, path));
    modules.min_by_key(|module| module.path.ends_with(".d.ts"))
}

fn find_relative_module(context: &ImportContext, directory: &str, relative_path: &str) -> Option<Module> {
    find_module(context, &resolve_relative_path(directory, relative_path)?)
}

/// Returns the module that `path` names, with or without an extension. An asset is a module with no source file.
fn find_module(context: &ImportContext, path: &str) -> Option<Module> {
    let stem = SCRIPT_EXTENSIONS.iter().find_map(|extension| path.strip_suffix(extension)).unwrap_or(path);
    let stem = stem.trim_end_matches(".d");
    let index = join_name(stem, "index");
    let is_exact = |path: &&str| {
        path.ends_with(".vue") || path.ends_with(".svelte") || path.ends_with("ts") || path.ends_with(".tsx")
    };
    let file = context.find_file(path, &[""]).filter(|path| is_exact(path) && !path.ends_with(".d.ts"));
    let candidates = [
        (stem, SCRIPT_EXTENSIONS),
        (&index, SCRIPT_EXTENSIONS),
        (path, &[""]),
        (stem, OTHER_EXTENSIONS),
        (&index, OTHER_EXTENSIONS),
    ];
    let file = file.or_else(|| candidates.iter().find_map(|(stem, suffixes)| context.find_file(stem, suffixes)))?;
    Some(Module { path: file.into(), language: Language::TypeScript })
}

/// Returns each string literal that follows `from`, `import` or `require`.
pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    let get_specifier = |keyword_end: usize| {
        let mut rest = &text[keyword_end..text.floor_char_boundary(keyword_end + MAX_SPECIFIER_BYTES)];
        rest = rest.trim_start().trim_start_matches('(').trim_start();
        while rest.starts_with("/*") || rest.starts_with("//") {
            rest = rest.split_once(if rest.starts_with("/*") { "*/" } else { "\n" })?.1.trim_start();
        }
        Some(rest.strip_prefix(['"', '\'', '`'])?.split_once(['"', '\'', '`'])?.0.into())
    };
    let find_ends = |keyword: &'static str| {
        memchr::memmem::find_iter(text.as_bytes(), keyword).map(move |offset| offset + keyword.len())
    };
    ["from", "import", "require"].into_iter().flat_map(find_ends).filter_map(get_specifier).collect()
}
