//! Namespaces and `using` directives. A scan of every file, without parsing, finds where each type is declared.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::languages::imports::ModuleTable;
use crate::languages::{ImportContext, ImportTarget, Language, Module, NameScope};
use crate::manifest::Ecosystem;
use crate::syntax::lower::Lowerer;
use crate::syntax::tags::{Tag, TaggedNode};

/// The specifier of the namespaces that the importing file declares.
pub const OWN_NAMESPACE: &str = ".";

/// A qualified name in code starts with one of these, or is a member access.
const FRAMEWORK_ROOTS: &str = "Microsoft|ModelContextProtocol|System";

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let using = r"(?<global>global\s+)?using\s+(?:static\s+|\w+\s*=\s*)?(?:global::)?(?<using>[\w.]+)\s*;";
    let declaration = r"(?:class|enum|interface|record(?:\s+(?:class|struct))?|struct)\s+(?<type>[A-Z]\w*)";
    let delegate = r"delegate\s+[\w.<>?\[\], ]+\s(?<delegate>\w+)[<(]";
    let extension =
        r"(?<block>extension)(?:<[\w, ]+>)?\(|(?<extension>\w+)(?:<[\w, ]+>)?\(\s*(?:\[[\w(), ]*\]\s*)?this\s";
    Regex::new(&format!(
        r"(?-u)\b(?:{extension}|{using}|namespace\s+(?<namespace>[\w.]+)\s*[;{{]|{declaration}|{delegate})"
    ))
    .expect("the pattern is valid")
});

pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            format!(r"(?-u)\b(?:using\s+(?:static\s+|\w+\s*=\s*)?(?:global::)?[\w.]+;|(?:{FRAMEWORK_ROOTS})\.[\w.]+)");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let names = IMPORT
        .find_iter(text)
        .filter_map(|found| found.as_str().trim_end_matches(';').rsplit([' ', '\t', '=', ':']).next());
    names.map(Cow::from).collect()
}

/// The keys of the table.
enum Key<'a> {
    /// The files that declare this qualified type.
    Type(&'a str, &'a str),
    /// Present if some file declares this namespace.
    Namespace(&'a str),
    /// The namespaces that this file declares.
    File(&'a str),
    /// The global usings of the project in this directory.
    GlobalUsings(&'a str),
    /// The extension methods of this file. `extension` stands for any, in an extension block.
    Extensions(&'a str),
}

impl Key<'_> {
    fn format(&self) -> String {
        match self {
            Self::Type(namespace, name) => format!("type {namespace} {name}"),
            Self::Namespace(name) => format!("namespace {name}"),
            Self::File(path) => format!("file {path}"),
            Self::Extensions(path) => format!("extensions {path}"),
            Self::GlobalUsings(directory) => format!("global {directory}"),
        }
    }
}

fn look_up<'c>(context: &'c ImportContext, key: Key) -> &'c [String] {
    context.get_module_table(Language::CSharp, || build_table(context)).get(&key.format()).map_or(&[], Vec::as_slice)
}

fn build_table(context: &ImportContext) -> ModuleTable {
    let mut table = ModuleTable::default();
    let paths = context.snapshot.files().iter().map(|file| file.path.as_str()).filter(|path| path.ends_with(".cs"));
    for (key, value) in paths.flat_map(|path| scan_file(context, path)) {
        let values = table.entry(key).or_default();
        if values.last() != Some(&value) {
            values.push(value);
        }
    }
    table
}

fn scan_file(context: &ImportContext, path: &str) -> Vec<(String, String)> {
    let text = context.snapshot.read_text(path).unwrap_or_default();
    let (mut entries, mut namespace) = (Vec::new(), "");
    for found in DIRECTIVE.captures_iter(&text) {
        let get_group = |name| found.name(name).map(|group| group.as_str());
        if let Some(name) = get_group("namespace") {
            namespace = name;
            entries.push((Key::Namespace(name).format(), name.to_owned()));
            entries.push((Key::File(path).format(), name.to_owned()));
        } else if let Some(name) = get_group("type").or(get_group("delegate")) {
            entries.push((Key::Type(namespace, name).format(), path.to_owned()));
        } else if let Some(name) = get_group("extension").or(get_group("block")) {
            entries.push((Key::Extensions(path).format(), name.to_owned()));
        } else if let Some(name) = get_group("global").and(get_group("using")) {
            entries.push((Key::GlobalUsings(get_project_directory(context, path)).format(), name.to_owned()));
        }
    }
    entries
}

pub fn may_declare_extension(context: &ImportContext, path: &str, name: &str) -> bool {
    look_up(context, Key::Extensions(path)).iter().any(|own| own == name || own == "extension")
}

fn get_project_directory<'c>(context: &'c ImportContext, path: &str) -> &'c str {
    context.manifests.find_nearest_package(path, Ecosystem::Nuget).map_or("", |project| &project.directory)
}

/// Returns the namespaces that a `global using` or the project file imports into the file at `path`.
pub fn list_global_usings<'c>(context: &'c ImportContext, path: &str) -> Vec<&'c str> {
    let project = context.manifests.find_nearest_package(path, Ecosystem::Nuget);
    let directives = look_up(context, Key::GlobalUsings(get_project_directory(context, path)));
    directives
        .iter()
        .chain(project.into_iter().flat_map(|project| &project.implicit_imports))
        .map(String::as_str)
        .collect()
}

/// Returns the namespaces that the file at `path` declares and those around them, innermost first.
fn iter_enclosing_namespaces<'c>(context: &'c ImportContext, path: &str) -> impl Iterator<Item = &'c str> + use<'c> {
    let declared = look_up(context, Key::File(path)).iter().take(MAX_NAMESPACES_PER_FILE);
    let get_outer = |name: &&'c str| Some(name.rsplit_once('.')?.0);
    declared.flat_map(move |name| std::iter::successors(Some(name.as_str()), get_outer)).chain([""])
}

const MAX_NAMESPACES_PER_FILE: usize = 8;

pub fn resolve_import(context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
    let mut enclosing = iter_enclosing_namespaces(context, from_path);
    let is_declared = |name: &String| !look_up(context, Key::Namespace(name)).is_empty();
    let namespace = match specifier {
        OWN_NAMESPACE => enclosing.next().map(str::to_owned),
        _ => [specifier.to_owned()]
            .into_iter()
            .chain(enclosing.map(|outer| format!("{outer}.{specifier}")))
            .find(is_declared),
    };
    match namespace {
        Some(name) => ImportTarget::Module(Module { path: name.into(), language: Language::CSharp }),
        None => ImportTarget::Package(specifier.to_owned()),
    }
}

/// Returns the files that declare the type `name` in `scope`.
pub fn find_type_files<'c>(context: &ImportContext<'c>, scope: NameScope, name: &str) -> Vec<&'c str> {
    let find_in =
        |namespace: &str| Some(look_up(context, Key::Type(namespace, name))).filter(|paths| !paths.is_empty());
    let paths = match scope {
        NameScope::Module(module) => find_in(&module.path),
        NameScope::Siblings(path) => {
            iter_enclosing_namespaces(context, path).chain(list_global_usings(context, path)).find_map(find_in)
        }
    };
    paths.into_iter().flatten().filter_map(|path| context.find_file(path, &[""])).collect()
}

pub fn lower_using(lowerer: &mut Lowerer, node: &TaggedNode) {
    let names: Vec<_> = node.children.iter().filter(|part| matches!(part.tag, Tag::Name | Tag::Member)).collect();
    let Some(target) = names.last() else { return };
    let path = lowerer.get_source(target).trim_start_matches("global::").split('<').next().unwrap_or_default();
    let alias = names.first().filter(|first| first.get_following_source(lowerer.text).starts_with('='));
    let names_type = alias.is_some() || lowerer.text[..target.bytes.start].trim_end().ends_with(" static");
    let value = match path.rsplit_once('.').filter(|_| names_type) {
        Some((namespace, name)) => {
            let import = lowerer.emit_import(&target.bytes, namespace);
            lowerer.emit_member(&target.bytes, import, name)
        }
        None => lowerer.emit_import(&target.bytes, path),
    };
    match alias {
        Some(alias) => _ = lowerer.define_alias(&alias.bytes, lowerer.get_source(alias), value),
        None => lowerer.ir.globs.push(value),
    }
}

/// Whether `name` is the first segment of a framework's or an SDK's namespace.
pub fn is_framework_root(name: &str) -> bool {
    FRAMEWORK_ROOTS.split('|').any(|root| root == name)
}
