//! Python requirements, and the versions that lockfiles, pins and constraints give them.

use super::document::{Document, DocumentNode, ManifestLocation};
use super::python::{LOCKFILES, iter_headers};
use super::toml_lock::{self, normalize_name};
use super::{Dependency, Ecosystem, Manifests, version};

/// `name` as `manifest`, which governs `directory`, declares it.
pub fn find_declaration(manifests: &Manifests, directory: &str, manifest: &Document, name: &str) -> Option<Dependency> {
    let found = find_declarations(manifest, name);
    // A bare name in one extra says less than a range in another.
    let constrained_index = found.iter().position(|dependency| dependency.declared.as_deref() != Some("*"));
    Some(resolve_dependency(manifests, directory, found.into_iter().nth(constrained_index.unwrap_or(0))?))
}

fn find_declarations(manifest: &Document, name: &str) -> Vec<Dependency> {
    let lines: Vec<&str> = match manifest.name() {
        "pyproject.toml" => return find_pyproject_declarations(manifest, name),
        "Pipfile" => {
            let tables = ["packages", "dev-packages"].map(|key| &manifest.root()[key]);
            return tables.into_iter().filter_map(|table| find_table_declaration(manifest, table, name)).collect();
        }
        "METADATA" => iter_headers(manifest, "Requires-Dist").collect(),
        "setup.py" => {
            let code =
                skip_to_word(&manifest.text, "require").lines().filter(|line| !line.trim_start().starts_with('#'));
            code.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2)).collect()
        }
        "setup.cfg" => skip_to_word(&manifest.text, "require").lines().map(get_ini_value).collect(),
        _ => manifest.text.lines().collect(),
    };
    lines.into_iter().filter_map(|line| parse_requirement(line, name, || manifest.get_slice_location(line))).collect()
}

/// The text from the first line that holds `word`, in either case.
fn skip_to_word<'a>(text: &'a str, word: &str) -> &'a str {
    let at = text.to_ascii_lowercase().find(word).unwrap_or(text.len());
    &text[text[..at].rfind('\n').map_or(0, |at| at + 1)..]
}

/// What follows `key =`, or the whole of an indented line, which continues a value.
fn get_ini_value(line: &str) -> &str {
    if line.starts_with([' ', '\t']) { line } else { line.split_once('=').map_or(line, |(_, value)| value) }
}

fn find_pyproject_declarations(manifest: &Document, name: &str) -> Vec<Dependency> {
    let (root, tool) = (manifest.root(), &manifest.root()["tool"]);
    let listed = |lists: &[&DocumentNode]| -> Vec<_> {
        let items = lists.iter().flat_map(|list| list.collect_leaves()).filter(|item| item.key.is_empty());
        items.filter_map(|item| parse_requirement(item.text()?, name, || manifest.get_location(item.offset))).collect()
    };
    let poetry = |table: &DocumentNode| find_table_declaration(manifest, &table["dependencies"], name);
    let mut found = listed(&[&root["project"]["dependencies"]]);
    found.extend(poetry(&tool["poetry"]));
    found.extend(listed(&[
        &root["project"]["optional-dependencies"],
        &root["dependency-groups"],
        &tool["uv"]["dev-dependencies"],
    ]));
    found.extend(tool["poetry"]["group"].children.iter().filter_map(poetry));
    found
}

/// Returns the entry for `name` in a dependency table of Poetry or Pipenv.
fn find_table_declaration(manifest: &Document, table: &DocumentNode, name: &str) -> Option<Dependency> {
    let entry = table.children.iter().find(|entry| normalize_name(&entry.key) == normalize_name(name))?;
    let spec = entry.children.first().filter(|choice| choice.key.is_empty()).unwrap_or(entry);
    let source = ["git", "path", "url", "file"].iter().find_map(|key| spec[key].text());
    Some(Dependency {
        name: entry.key.clone(),
        declared: spec.get_text_or_field("version").or(source).map(str::to_owned),
        patched: source.is_some(),
        lines: vec![manifest.get_location(entry.offset)],
        resolved: None,
    })
}

/// Returns `name` as the inline metadata (PEP 723) of `script` declares it.
pub fn find_inline_declaration(script: &Document, name: &str) -> Option<Dependency> {
    let block = script.text.lines().skip_while(|line| line.trim_end() != "# /// script").skip(1);
    let lines = block.take_while(|line| line.trim_end() != "# ///").map_while(|line| line.strip_prefix('#'));
    let mut strings = lines.filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| {
        let quote = line.chars().find(|c| matches!(c, '"' | '\'')).unwrap_or('"');
        line.split(quote).skip(1).step_by(2)
    });
    strings.find_map(|text| parse_requirement(text, name, || script.get_slice_location(text)))
}

/// Reads `name[extras] specifiers ; markers` or `name @ url` if it names `requested_name`. The specifiers keep their spelling.
fn parse_requirement(text: &str, requested_name: &str, location: impl Fn() -> ManifestLocation) -> Option<Dependency> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    if normalize_name(name) != normalize_name(requested_name) {
        return None;
    }
    let rest = rest.trim_start();
    let rest = if rest.starts_with('[') { rest.split_once(']')?.1 } else { rest };
    let specifiers = rest.split([';', '#', '\\']).next()?.split(" --").next()?.trim_matches([' ', '\t', '(', ')']);
    let (declared, patched) = match specifiers.as_bytes().first() {
        None => ("*", false),
        Some(b'@') => (specifiers[1..].trim(), true),
        Some(b'<' | b'>' | b'=' | b'!' | b'~') => (specifiers, false),
        Some(_) => return None,
    };
    Some(Dependency {
        name: name.into(),
        declared: Some(declared.into()),
        resolved: None,
        patched,
        lines: vec![location()],
    })
}

/// Adds what the lockfile nearest `directory` and uv's overrides say.
pub fn resolve_dependency(manifests: &Manifests, directory: &str, mut dependency: Dependency) -> Dependency {
    let name = dependency.name.clone();
    let projects = || {
        manifests
            .find_in_ancestors(directory, &["pyproject.toml"])
            .map(|project| (project, &project.root()["tool"]["uv"]))
    };
    let overridden = projects().find_map(|(project, uv)| {
        let mut overrides = uv["override-dependencies"].children.iter();
        overrides.find_map(|item| parse_requirement(item.text()?, &name, || project.get_location(item.offset)))
    });
    let source = projects().find_map(|(project, uv)| {
        let source =
            uv["sources"].children.iter().find(|source| normalize_name(&source.key) == normalize_name(&name))?;
        (!source.contains_key("index")).then(|| project.get_location(source.offset))
    });
    dependency.patched |= source.is_some() || overridden.as_ref().is_some_and(|overridden| overridden.patched);
    let declared = dependency.declared.clone();
    if let Some(overridden) = &overridden {
        dependency.declared.clone_from(&overridden.declared);
    }
    let named_locks = manifests.find_by_prefix_in_ancestors(directory, "pylock.");
    let locks = manifests.find_in_ancestors(directory, &LOCKFILES).take(1).chain(named_locks.take(1));
    match locks.min_by_key(|lock| std::cmp::Reverse(lock.directory().len())) {
        Some(lock) if lock.name() == "Pipfile.lock" => resolve_by_pipfile_lock(lock, &mut dependency),
        Some(lock) => toml_lock::resolve_dependency(lock, Ecosystem::Pypi, &mut dependency),
        None => resolve_by_pin(manifests, directory, &mut dependency),
    }
    dependency.lines.extend(source.into_iter().chain(overridden.into_iter().flat_map(|overridden| overridden.lines)));
    Dependency { declared, ..dependency }
}

fn resolve_by_pipfile_lock(lock: &Document, dependency: &mut Dependency) {
    let sections = ["default", "develop"].map(|key| &lock.root()[key]);
    let Some(locked) = sections.into_iter().find_map(|section| find_table_declaration(lock, section, &dependency.name))
    else {
        return;
    };
    dependency.patched |= locked.patched;
    apply_first_pin([locked], dependency);
}

/// A `requirements.txt` or a constraints file that pins what another manifest declares is that manifest's lockfile.
fn resolve_by_pin(manifests: &Manifests, directory: &str, dependency: &mut Dependency) {
    let requirements = manifests.find_in_ancestors(directory, &["requirements.txt"]).take(1);
    let lists = requirements.chain(manifests.find_by_prefix_in_ancestors(directory, "constraints"));
    let pins: Vec<_> = lists.flat_map(|list| find_declarations(list, &dependency.name)).collect();
    apply_first_pin(pins, dependency);
}

/// Resolves `dependency` to the first of `pins` that is an exact version within its declared range.
fn apply_first_pin(pins: impl IntoIterator<Item = Dependency>, dependency: &mut Dependency) {
    let pinned = pins.into_iter().filter(|pin| pin.lines != dependency.lines).find_map(|pin| {
        let version =
            pin.declared?.strip_prefix("==").filter(|version| !version.contains(['*', ',']))?.trim().to_owned();
        version::is_version_allowed(Ecosystem::Pypi, dependency.declared.as_deref(), &version)
            .then_some((version, pin.lines))
    });
    if let Some((version, lines)) = pinned {
        dependency.resolved = Some(version);
        dependency.lines.extend(lines);
    }
}
