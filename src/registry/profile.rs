//! What a client's manifests, licence and release workflows settle about it. Whatever they leave open is `None`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::citation::compile_pattern;
use super::collect_strings;
use crate::grade::Kind;
use crate::manifest::Package;
use crate::paths;
use crate::source::Snapshot;

const DESKTOP_PLATFORMS: [&str; 3] = ["windows", "macos", "linux"];

pub(super) struct ClientProfile<'a> {
    snapshot: &'a Snapshot,
    /// Each package with its manifest's table of metadata, the most specific first.
    packages: Vec<(&'a Package, Value)>,
    /// The start of the root's licence file.
    license_text: String,
}

impl<'a> ClientProfile<'a> {
    pub fn new(snapshot: &'a Snapshot, packages: &'a [Package]) -> Self {
        let parse = |package: &Package| parse_manifest(&package.manifest, &snapshot.read_text(&package.manifest)?);
        let packages = packages.iter().map(|package| (package, parse(package).unwrap_or_default())).collect();
        let names = ["LICENSE", "LICENSE.md", "LICENSE.txt", "LICENCE", "COPYING"];
        let license_text = names.iter().find_map(|name| snapshot.read_text(name)).unwrap_or_default();
        Self { snapshot, packages, license_text }
    }

    /// The first package's value of `field` that is not blank, with a placeholder resolved or else skipped.
    pub fn find_text(&self, field: impl Fn(&Package) -> &Option<String>) -> Option<String> {
        static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^__MSG_|\$\{|\{\{|^UNKNOWN$"));
        self.packages.iter().find_map(|(package, _)| {
            let text = field(package).as_deref()?.trim();
            let text = match text.strip_prefix('%').and_then(|rest| rest.strip_suffix('%')) {
                Some(key) => self.find_localized_text(package, key)?,
                None => text.to_owned(),
            };
            (!text.is_empty() && !TEMPLATE.is_match(&text)).then_some(text)
        })
    }

    /// An editor extension keeps the text of each `%key%` in `package.nls.json`.
    fn find_localized_text(&self, package: &Package, key: &str) -> Option<String> {
        let text = self.snapshot.read_text(&paths::join_name(&package.directory, "package.nls.json"))?;
        let messages: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        messages[key].as_str().or(messages[key]["message"].as_str()).map(String::from)
    }

    pub fn detect_category(&self, kind: Kind) -> Option<&'static str> {
        let (_, manifest) = self.packages.first()?;
        let has_tag = |tags: &[&str]| list_tags(manifest).iter().any(|tag| tags.contains(&tag.as_str()));
        let description = self.find_text(|package| &package.description).unwrap_or_default().to_lowercase();
        match kind {
            Kind::Sdk | Kind::Adapter => Some("library"),
            Kind::Framework => {
                (description.contains("agent") || has_tag(&["agent", "agents"])).then_some("agent-framework")
            }
            Kind::Host if is_editor_extension(manifest) => Some("ide"),
            Kind::Host => has_tag(&["cli", "tui", "command-line-utilities", "environment :: console"]).then_some("cli"),
        }
    }

    pub fn detect_platforms(&self) -> Option<Vec<&'static str>> {
        let declared = self.packages.iter().map(|(_, manifest)| list_declared_platforms(manifest));
        declared.chain(std::iter::once_with(|| self.list_released_platforms())).find(|platforms| !platforms.is_empty())
    }

    /// The systems that release workflows build for. A Linux runner alone says nothing: every kind of job runs on one.
    fn list_released_platforms(&self) -> Vec<&'static str> {
        static TARGETS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                "pc-windows-|win32-(?:x64|arm64)",
                "apple-darwin|darwin-(?:x64|arm64)",
                "-unknown-linux-|linux-(?:x64|arm64)",
            ]
            .map(compile_pattern)
        });
        static RUNNERS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            ["windows", "macos", "ubuntu"].map(|name| compile_pattern(&format!(r"\b{name}-(?:latest|[0-9])")))
        });
        let workflows = self.snapshot.list_files_in(".github/workflows").iter();
        let workflows = workflows.filter(|file| paths::get_file_name(&file.path).contains("release"));
        let texts: Vec<String> = workflows.filter_map(|file| self.snapshot.read_text(&file.path)).collect();
        let list_matches = |patterns: &[Regex; 3]| -> Vec<_> {
            let lines =
                || texts.iter().flat_map(|text| text.lines()).filter(|line| !line.trim_start().starts_with('#'));
            let matches = patterns.iter().zip(DESKTOP_PLATFORMS);
            matches.filter(|(pattern, _)| lines().any(|line| pattern.is_match(line))).map(|(_, name)| name).collect()
        };
        let (targets, runners) = (list_matches(&TARGETS), list_matches(&RUNNERS));
        match runners.len() {
            3 => runners,
            // One target is often a tool that the workflow downloads.
            _ if targets.len() > 1 && runners.iter().all(|runner| targets.contains(runner)) => targets,
            _ => Vec::new(),
        }
    }

    /// The licence's copyright holder, else a manifest's only author.
    pub fn detect_vendor(&self) -> Option<String> {
        static COPYRIGHT: LazyLock<Regex> = LazyLock::new(|| {
            compile_pattern(
                r"(?im)^\W*copyright\s+(?:\(c\)\s*|©\s*)?[0-9]{4}(?:[-–, ]+(?:[0-9]{4}|present))*[, ]+(.+)$",
            )
        });
        static SUFFIX: LazyLock<Regex> =
            LazyLock::new(|| compile_pattern(r"(?i)\s*(?:<|\(http|[.,]?\s*all rights reserved|and contributors).*"));
        let holders: Vec<_> = COPYRIGHT.captures_iter(&self.license_text).map(|found| found[1].to_owned()).collect();
        let holder = (holders.len() == 1 && !holders[0].contains("Free Software Foundation")).then(|| &*holders[0]);
        let authors = self.packages.iter().filter_map(|(_, manifest)| {
            let author = match manifest["authors"].as_array().map(Vec::as_slice) {
                Some([author]) => author,
                _ => &manifest["author"],
            };
            author.as_str().or(author["name"].as_str())
        });
        let names = holder.into_iter().chain(authors).map(|name| SUFFIX.replace(name, "").trim().to_owned());
        names.into_iter().find(|name| name.starts_with(char::is_alphanumeric) && !name.contains('@'))
    }

    /// The manifests' licence, else that of an unmodified MIT or Apache licence file.
    pub fn detect_license(&self) -> Option<String> {
        let words =
            self.license_text.trim_start_matches(['\u{feff}', '#']).split_whitespace().collect::<Vec<_>>().join(" ");
        let openings =
            [("MIT License", "MIT"), ("The MIT License", "MIT"), ("Apache License Version 2.0", "Apache-2.0")];
        let known =
            openings.iter().find(|(opening, _)| words.starts_with(opening) && !words.contains("Commons Clause"));
        let declared = self.find_text(|package| &package.license);
        let declared = declared.filter(|license| !license.contains('\n') && !license.starts_with("SEE LICENSE"));
        declared.or(known.map(|(_, id)| (*id).into()))
    }
}

/// Whether the SPDX `expression` is open source. `None` if it names a licence that is not known to be either.
pub(super) fn is_open_source(expression: &str) -> Option<bool> {
    const OPEN: &[&str] =
        &["MIT", "Apache-2.0", "BSD-2", "BSD-3", "0BSD", "ISC", "MPL-", "EPL-", "GPL-", "LGPL-", "AGPL-"];
    const CLOSED: &[&str] = &["UNLICENSED", "BUSL-", "SSPL-", "Elastic-", "FSL-", "PolyForm-"];
    let ids = expression.split([' ', '(', ')', '/']).filter(|word| !matches!(*word, "" | "OR" | "AND" | "License"));
    let is_all = |prefixes: &[&str]| ids.clone().all(|id| prefixes.iter().any(|prefix| id.starts_with(prefix)));
    if is_all(OPEN) { Some(true) } else { is_all(CLOSED).then_some(false) }
}

/// The package's table of metadata, with the keys of `package.json` or of `pyproject.toml`.
fn parse_manifest(path: &str, text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if path.ends_with(".json") {
        return serde_json::from_str(text).ok();
    }
    if path.ends_with(".toml") {
        let document: Value = toml::from_str(text).ok()?;
        return ["/project", "/tool/poetry", "/package"].iter().find_map(|pointer| document.pointer(pointer)).cloned();
    }
    let list_values = |header: &'static str| -> Vec<_> {
        text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.strip_prefix(header)).collect()
    };
    let keywords: Vec<_> = list_values("Keywords: ").iter().flat_map(|line| line.split(',')).collect();
    Some(
        json!({ "classifiers": list_values("Classifier: "), "keywords": keywords, "authors": list_values("Author: ") }),
    )
}

/// The keywords, categories and classifiers of `manifest`, in lower case.
fn list_tags(manifest: &Value) -> Vec<String> {
    let tags = ["keywords", "categories", "classifiers"].into_iter().flat_map(|key| collect_strings(&manifest[key]));
    tags.map(|tag| tag.trim().to_lowercase()).collect()
}

fn is_editor_extension(manifest: &Value) -> bool {
    manifest["engines"]["vscode"].is_string()
}

fn list_declared_platforms(manifest: &Value) -> Vec<&'static str> {
    let classifiers = list_tags(manifest).into_iter().filter(|tag| tag.starts_with("operating system ::"));
    let systems: Vec<String> = collect_strings(&manifest["os"]).into_iter().chain(classifiers).collect();
    let is_named = |names: &[&str]| {
        systems.iter().any(|system| !system.starts_with('!') && names.iter().any(|name| system.contains(name)))
    };
    let is_portable = is_named(&["os independent"]) || systems.is_empty() && is_editor_extension(manifest);
    let names: [&[&str]; 3] = [&["win32", "windows"], &["darwin", "macos"], &["linux", "posix", "unix"]];
    names.iter().zip(DESKTOP_PLATFORMS).filter(|(names, _)| is_portable || is_named(names)).map(|(_, it)| it).collect()
}
