//! `go.mod`, whose requirements are the versions that a build selects.

use super::document::Document;
use super::{Dependency, Manifests, Package};
use crate::paths::{is_within, join_name};

pub const MANIFEST: &str = "go.mod";

/// Returns each directive with its operands. One inside a block has the block's keyword.
fn iter_directives(manifest: &Document) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let mut block = None;
    manifest.text.lines().filter_map(move |line| {
        let code = line.split("//").next().unwrap_or(line);
        let mut words: Vec<_> = code.split([' ', '\t', '"', '(']).filter(|word| !word.is_empty()).collect();
        match (block, words.first().copied()?) {
            (_, ")") => block = None,
            (Some(keyword), _) => return Some((keyword, words)),
            (None, keyword) if code.trim_end().ends_with('(') => block = Some(keyword),
            (None, _) => return Some((words.remove(0), words)),
        }
        None
    })
}

pub fn parse_package(manifests: &Manifests, manifest: &Document) -> Option<Package> {
    let name = *iter_directives(manifest).find(|(keyword, _)| *keyword == "module")?.1.first()?;
    let (snapshot, directory) = (manifests.snapshot, manifest.directory());
    let [commands, internals] = ["cmd", "internal"].map(|name| join_name(directory, name));
    let exports_nothing = || {
        let mut sources = snapshot
            .list_files_in(directory)
            .iter()
            .filter(|file| file.path.ends_with(".go") && (manifests.is_shipped)(&file.path));
        sources.all(|file| is_within(&file.path, &commands) || is_within(&file.path, &internals))
    };
    let has_commands = snapshot.get_file(&join_name(directory, "main.go")).is_some()
        || (!snapshot.list_files_in(&commands).is_empty() && exports_nothing());
    let repository = name
        .starts_with("github.com/")
        .then(|| format!("https://{}", name.split('/').take(3).collect::<Vec<_>>().join("/")));
    Some(Package { name: Some(name.into()), repository, is_application: has_commands, ..Package::default() })
}

pub fn find_declaration(manifest: &Document, name: &str) -> Option<Dependency> {
    let find = |expected| {
        iter_directives(manifest).find(|(keyword, words)| *keyword == expected && words.first() == Some(&name))
    };
    let (requirement, replacement) = (find("require")?.1, find("replace").map(|(_, words)| words));
    let declared = *requirement.get(1)?;
    // A replacement by another version of the same module is no patch.
    let replacing_version = match replacement.as_deref() {
        Some([.., "=>", module, version]) if *module == name => Some(*version),
        _ => None,
    };
    Some(Dependency {
        name: name.into(),
        declared: Some(declared.into()),
        resolved: Some(replacing_version.unwrap_or(declared).trim_start_matches('v').into()),
        patched: replacement.is_some() && replacing_version.is_none(),
        lines: [requirement].iter().chain(&replacement).map(|words| manifest.get_slice_location(words[0])).collect(),
    })
}
