//! Python's import statements and module search path.

use std::borrow::Cow;
use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::languages::imports::ModuleTable;
use crate::languages::{ImportContext, ImportTarget, Language, Module, is_shipped};
use crate::paths::{count_common_segments, get_file_name, is_within, join_name, resolve_relative_path};

pub const MODULE_SUFFIXES: &[&str] = &["/__init__.py", ".py"];

/// The bytes on either side of `import` that are scanned for its module and names.
const MAX_STATEMENT_BYTES: usize = 4096;

pub fn find_module(context: &ImportContext, path: &str) -> Option<Module> {
    context.find_module(Language::Python, path, MODULE_SUFFIXES)
}

pub fn resolve_import(context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
    let dotted = specifier.trim_start_matches('.');
    let relative_path = dotted.replace('.', "/");
    let level = specifier.len() - dotted.len();
    if level > 0 {
        let path = resolve_relative_path(from_path, &format!("{}{relative_path}", "../".repeat(level)));
        return path.and_then(|path| find_module(context, &path)).into();
    }
    let top_name = dotted.split('.').next().unwrap_or(dotted);
    let is_on_search_path = |root: &&String| {
        let is_project = root.ends_with("src") || context.find_file(root, &["/pyproject.toml", "/setup.py"]).is_some();
        is_within(from_path, root) || is_project && is_shipped(&join_name(root, "_"))
    };
    let table = context.get_module_table(Language::Python, || build_root_table(context));
    let mut roots: Vec<_> = table.get(top_name).into_iter().flatten().filter(is_on_search_path).collect();
    roots.sort_by_key(|root| Reverse(count_common_segments(root, from_path)));
    let is_own_package = |root: &&String| context.find_file(&join_name(root, top_name), &["/__init__.py"]).is_some();
    match roots.iter().find_map(|root| find_module(context, &join_name(root, &relative_path))) {
        Some(module) => ImportTarget::Module(module),
        None if roots.iter().any(is_own_package) => ImportTarget::Unresolved,
        None => ImportTarget::Package(specifier.to_owned()),
    }
}

/// Maps each top-level module name to the directories that contain it and are not themselves in a package.
fn build_root_table(context: &ImportContext) -> ModuleTable {
    let mut table = ModuleTable::default();
    // For each visited directory, whether it is in a package.
    let mut visited = FxHashMap::default();
    let links = context.snapshot.links().map(|link| link.path.trim_end_matches(".py"));
    for path in context.snapshot.files().iter().filter_map(|file| file.path.strip_suffix(".py")).chain(links) {
        let (mut root, mut is_in_package) = ("", false);
        for end in path.match_indices('/').map(|(offset, _)| offset).chain([path.len()]) {
            let directory = &path[..end];
            is_in_package = *visited.entry(directory).or_insert_with(|| {
                let name = get_file_name(directory);
                if !is_in_package {
                    table.entry(name.to_owned()).or_default().push(root.to_owned());
                }
                // A stray `__init__.py` takes neither `src` nor a project off the search path.
                (is_in_package || context.find_file(directory, &["/__init__.py"]).is_some())
                    && !is_project_directory(context, directory, is_in_package)
            });
            root = directory;
        }
    }
    table
}

fn is_project_directory(context: &ImportContext, directory: &str, is_in_package: bool) -> bool {
    (!is_in_package && get_file_name(directory) == "src")
        || context.find_file(directory, &["/pyproject.toml"]).is_some()
}

/// Returns `a.b` for `import a.b` and `import_module("a.b")`, and both `a` and `a.b` for `from a import b`.
pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    let mut specifiers = Vec::new();
    // Each name repeats its module, so hostile text could otherwise give quadratic output.
    let mut remaining_bytes = 16 * text.len();
    for offset in memchr::memmem::find_iter(text.as_bytes(), "import") {
        let before = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_STATEMENT_BYTES))..offset];
        let after = &text[offset + "import".len()..text.floor_char_boundary(offset + MAX_STATEMENT_BYTES)];
        if let Some(arguments) =
            ["_module(", "__(", "lib.util.find_spec("].iter().find_map(|call| after.strip_prefix(call))
        {
            let literal = arguments.trim_start().strip_prefix(['"', '\'']);
            specifiers.extend(literal.and_then(|literal| literal.split(['"', '\'']).next()).map(Cow::from));
            continue;
        }
        let before = before.trim_end_matches([' ', '\t']);
        let before = before.strip_suffix("\\\n").or_else(|| before.strip_suffix("\\\r\n")).unwrap_or(before);
        let statement = before.rsplit(['\n', ';', ':']).next().unwrap_or(before).trim();
        let module = statement.strip_prefix("from").map(str::trim);
        if module.is_none() && !statement.is_empty() || after.starts_with(char::is_alphanumeric) {
            continue;
        }
        specifiers.extend(module.map(Cow::from));
        for name in scan_imported_names(after) {
            let Some(rest) = remaining_bytes.checked_sub(module.map_or(0, str::len)) else { break };
            remaining_bytes = rest;
            specifiers.push(match module {
                Some(module) => format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." }).into(),
                None => name.into(),
            });
        }
    }
    specifiers
}

/// Returns the names that `text`, which follows the keyword `import`, lists.
fn scan_imported_names(text: &str) -> impl Iterator<Item = &str> {
    let is_line_end = |offset: &usize| !text[..*offset].trim_end_matches('\r').ends_with('\\');
    let list = match text.trim_start().strip_prefix('(') {
        Some(list) => list.split(')').next().unwrap_or(list),
        None => {
            &text[..text.match_indices(['\n', ';']).map(|(offset, _)| offset).find(is_line_end).unwrap_or(text.len())]
        }
    };
    let lines = list.lines().filter_map(|line| line.split(['#', '\\']).next());
    lines.flat_map(|line| line.split(',')).filter_map(|item| item.split_whitespace().next())
}
