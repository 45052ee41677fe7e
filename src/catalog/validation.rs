//! Checks that the names in a user's rules refer to something, since a rule with a misspelt name never matches.

use std::path::Path;

use anyhow::{Result, bail};
use include_dir::{Dir, DirEntry};
use indexmap::{IndexMap, IndexSet};
use walkdir::WalkDir;

use super::{ApiPattern, Capability, Catalog, CatalogFile, EMBEDDED, Lead, Sdk, SignalKind, SignalName, Verb, Wrapper};
use crate::languages::Language;
use crate::manifest::{Ecosystem, satisfies_requirement};
use crate::names::{build_unknown_name_error, find_closest_name};
use crate::paths::{get_extension, get_parent_directory};

/// The roles that need no surface to return them.
const BUILTIN_ROLES: [&str; 4] = ["client", "any", "own", "this"];
/// That of `queries/LANGUAGE/facts.scm`.
const MAX_FILE_DEPTH: usize = 3;

impl Catalog {
    /// Checks the user's files among these against the whole catalog.
    pub(super) fn validate_references(
        &self,
        sdk_files: &[CatalogFile],
        wrapper_files: &[CatalogFile],
        lead_files: &[CatalogFile],
    ) -> Result<()> {
        let is_own = |file: &&CatalogFile| !file.is_embedded;
        sdk_files.iter().filter(is_own).try_for_each(|file| self.validate_sdk(file))?;
        for file in wrapper_files.iter().filter(is_own) {
            let wrappers: IndexMap<String, Wrapper> = file.parse()?;
            wrappers.values().try_for_each(|wrapper| self.validate_wrapper(file, wrapper))?;
        }
        for file in lead_files.iter().filter(is_own) {
            let leads: IndexMap<String, Lead> = file.parse()?;
            self.validate_signals(file, leads.values().flat_map(|lead| &lead.callers_of).map(SignalName::kind))?;
        }
        Ok(())
    }

    /// Fails if nothing gives one of `signals`.
    pub(super) fn validate_signals<'a>(
        &self,
        file: &CatalogFile,
        mut signals: impl Iterator<Item = SignalKind<'a>>,
    ) -> Result<()> {
        let Some(signal) = signals.find(|kind| !self.can_emit(*kind)) else { return Ok(()) };
        bail!(
            file.build_value_error(&signal.to_string(), &format!("no surface or message gives the signal `{signal}`"))
        )
    }

    fn validate_sdk(&self, file: &CatalogFile) -> Result<()> {
        let sdk: Sdk = file.parse()?;
        let revisions = self.protocol.revisions.iter().map(|revision| revision.id.as_str()).collect();
        for release in &sdk.releases {
            validate_names(file, "revision", release.newest.iter().chain(&release.prefers), &revisions)?;
        }
        let mut versions = sdk.releases.iter().flat_map(|release| [&release.from, &release.to]).chain(&sdk.versions);
        if let Some(version) = versions.find(|version| !version.starts_with(|first: char| first.is_ascii_digit())) {
            bail!(file.build_value_error(version, &format!("`{version}` is not a version, such as `1.2.0`")));
        }
        let roles = self.list_roles(sdk.language.or_else(|| self.get_sdk(&sdk.name)?.language));
        let messages = self.protocol.messages.iter().map(|message| message.method.as_str());
        let methods = messages.chain(self.protocol.modes.iter().map(|mode| mode.name.as_str()));
        let methods = methods.chain(self.list_used_subjects(&[Verb::Sends, Verb::Serves, Verb::Logs, Verb::Refuses]));
        let methods = methods.collect();
        let rows = self.list_row_ids().into_iter().chain(self.list_used_subjects(&[Verb::Declares])).collect();
        for pattern in sdk.patterns() {
            let ApiPattern { on, not_on, sends, serves, logs, declares, .. } = pattern;
            validate_names(file, "role", on.iter().chain(not_on.iter()), &roles)?;
            validate_names(file, "method", sends.iter().chain(serves.iter()).chain(logs.iter()), &methods)?;
            validate_names(file, "row", declares.iter(), &rows)?;
            validate_range(file, pattern.versions.as_deref())?;
            self.validate_signals(file, pattern.signal.iter().map(SignalName::kind))?;
        }
        sdk.results.iter().try_for_each(|wrapper| self.validate_wrapper(file, wrapper))
    }

    fn validate_wrapper(&self, file: &CatalogFile, wrapper: &Wrapper) -> Result<()> {
        validate_names(file, "SDK", wrapper.sdks.iter(), &self.sdks.iter().map(|sdk| sdk.name.as_str()).collect())?;
        validate_range(file, wrapper.versions.as_deref())?;
        let fields = || self.capabilities.keys().filter_map(|id| id.strip_prefix("tools.result."));
        let tables = [&wrapper.full, &wrapper.partial, &wrapper.opt_in, &wrapper.unsupported];
        match tables.into_iter().flat_map(IndexMap::keys).find(|key| !fields().any(|field| field == *key)) {
            Some(key) => bail!(file.build_key_error(key, &build_unknown_name_error("row", key, fields()).to_string())),
            None => Ok(()),
        }
    }

    /// The roles that a surface may give in `language`, or in any language if it is `None`.
    fn list_roles(&self, language: Option<Language>) -> IndexSet<&str> {
        let sdks = self.sdks.iter().filter(|sdk| sdk.language.zip(language).is_none_or(|(own, other)| own == other));
        sdks.flat_map(Sdk::patterns).filter_map(|pattern| pattern.returns.as_deref()).chain(BUILTIN_ROLES).collect()
    }

    /// The subjects of the signals with one of `verbs` that a row or a lead asks for.
    fn list_used_subjects(&self, verbs: &[Verb]) -> Vec<&str> {
        let of_leads = self.leads.values().flat_map(|lead| &lead.callers_of).map(SignalName::kind);
        let signals = self.capabilities.values().flat_map(Capability::signals).chain(of_leads);
        signals.filter(|signal| verbs.contains(&signal.verb)).map(|signal| signal.subject).collect()
    }
}

/// Fails at the first of `names` that is not `known`. `kind` is what they name.
fn validate_names<'a>(
    file: &CatalogFile,
    kind: &str,
    mut names: impl Iterator<Item = &'a String>,
    known: &IndexSet<&str>,
) -> Result<()> {
    let Some(name) = names.find(|name| !known.contains(name.as_str())) else { return Ok(()) };
    let advice = match kind {
        "role" => "; give a new one with `returns`",
        "method" | "revision" => "; add a new one to revisions.toml",
        _ => "",
    };
    let error = build_unknown_name_error(kind, name, known.iter().copied());
    bail!(file.build_value_error(name, &format!("{error}{advice}")))
}

fn validate_range(file: &CatalogFile, range: Option<&str>) -> Result<()> {
    match range.filter(|range| satisfies_requirement(Ecosystem::Pypi, "1.0.0", range).is_none()) {
        Some(range) => bail!(file.build_value_error(range, &format!("`{range}` is not a range, such as `>=2,<3`"))),
        None => Ok(()),
    }
}

/// Describes each TOML file and query in `rules` that is at no path which the catalog loads.
pub fn describe_unused_files(rules: &Path) -> Vec<String> {
    let dialects = Language::ALL.into_iter().flat_map(|language| language.support().dialects());
    let queries = dialects.flat_map(|dialect| dialect.queries).map(|(name, _)| format!("queries/{name}/facts.scm"));
    let tables = EMBEDDED.entries().iter().chain(EMBEDDED.dirs().flat_map(Dir::entries)).filter_map(DirEntry::as_file);
    let tables = tables.map(|file| file.path().display().to_string()).filter(|path| !path.starts_with("sdks/"));
    let known: Vec<String> = tables.chain(queries).collect();
    let entries = WalkDir::new(rules).max_depth(MAX_FILE_DEPTH).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|it| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.'));
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(rules).ok()?.to_string_lossy().replace('\\', "/");
        let stem = entry.path().file_stem()?.to_string_lossy();
        let sdk_path = format!("sdks/{stem}.toml");
        let candidates = known.iter().chain([&sdk_path]).map(String::as_str);
        let is_rule_file = matches!(&*get_extension(&path).to_lowercase(), "toml" | "scm");
        if !is_rule_file || candidates.clone().any(|known| known == path) {
            return None;
        }
        // The SDK path is made from the file's own name, so it is offered only in a directory of a similar name.
        let is_candidate = |known: &&str| *known != sdk_path || get_parent_directory(&path).contains("sdk");
        let nearest = find_closest_name(&path, candidates.filter(is_candidate))?;
        Some(format!(
            "{} is ignored, since no rules are read there; the nearest path: {nearest}",
            entry.path().display()
        ))
    };
    entries.flatten().filter_map(describe).collect()
}
