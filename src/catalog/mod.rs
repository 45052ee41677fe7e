//! Capabilities, revisions, SDK patterns and library models, loaded from `registry/` and from a user's rules.

mod capability;
mod many;
mod protocol;
mod results;
mod sdk;
mod signal;
mod validation;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

pub use capability::{Capability, Lead, Needs, Rule};
pub use protocol::{Era, Message, Protocol, RequestMode, Sender};
pub use results::{ResultModel, Wrapper};
pub use sdk::{ApiPattern, FileScope, Release, Sdk, Sink};
pub use signal::{SignalKind, SignalName, Verb};
pub use validation::describe_unused_files;

use crate::analysis::BuiltinModel;
use crate::languages::{Extractor, Language};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/registry");

/// The name of the SDK file whose patterns count with any SDK, or with none.
pub const NO_SDK: &str = "none";

#[derive(Default)]
pub struct Catalog {
    /// By row id, in the registry's order.
    pub capabilities: IndexMap<String, Capability>,
    pub leads: IndexMap<String, Lead>,
    pub protocol: Protocol,
    pub sdks: Vec<Sdk>,
    pub results: ResultModel,
    pub builtins: BTreeMap<Language, BuiltinModel>,
    pub extractor: Extractor,
    /// A hash of the files that were loaded, apart from the queries.
    pub rules_hash: u64,
}

/// A catalog file, with the name that errors give it.
struct CatalogFile {
    name: String,
    text: String,
    is_embedded: bool,
}

impl CatalogFile {
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.build_error(error.span().map_or(0, |span| span.start), error.message()))
    }

    fn build_error(&self, offset: usize, message: &str) -> anyhow::Error {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{}:{line}: {message}", self.name)
    }

    /// An error at the first string that is `value`.
    fn build_value_error(&self, value: &str, message: &str) -> anyhow::Error {
        let offset = ['"', '\''].iter().find_map(|quote| self.text.find(&format!("{quote}{value}{quote}")));
        self.build_error(offset.unwrap_or(0), message)
    }

    /// An error at the first key or table that ends with `key`.
    fn build_key_error(&self, key: &str, message: &str) -> anyhow::Error {
        let is_key = |offset: &usize| {
            self.text[offset + key.len()..].trim_start_matches(['"', '\'', ' ']).starts_with([']', '='])
        };
        self.build_error(self.text.match_indices(key).map(|(offset, _)| offset).find(is_key).unwrap_or(0), message)
    }
}

impl Catalog {
    /// The embedded catalog, extended by the files in `rules`.
    pub fn load(rules: Option<&Path>) -> Result<Self> {
        if let Some(rules) = rules {
            ensure!(
                rules.is_dir(),
                "{} is not a directory; --rules takes a directory of catalog files",
                rules.display()
            );
        }
        let mut catalog = Self { extractor: Extractor::new(rules)?, ..Self::default() };
        let mut hasher = DefaultHasher::new();
        let mut read_files = |rules, path: &str| {
            read_files(rules, path).inspect(|files| files.iter().for_each(|file| (path, &file.text).hash(&mut hasher)))
        };
        for file in read_files(rules, "revisions.toml")? {
            catalog.protocol.extend(file.parse()?);
        }
        let lead_files = read_files(rules, "leads.toml")?;
        for file in &lead_files {
            catalog.leads.extend(file.parse::<IndexMap<_, _>>()?);
        }
        catalog.results = merge_models(read_files(rules, "results/sinks.toml")?.iter())?;
        let wrapper_files = read_files(rules, "results/wrappers.toml")?;
        for file in &wrapper_files {
            catalog.results.wrappers.extend(file.parse::<IndexMap<_, _>>()?);
        }
        let sdk_files = read_files(rules, "sdks")?;
        for file in &sdk_files {
            catalog.add_sdk(file)?;
        }
        let mut base_names = catalog.sdks.iter().flat_map(|sdk| sdk.wraps.iter().chain(&sdk.inherits));
        if let Some(name) = base_names.find(|name| catalog.get_sdk(name).is_none())
            && let Some(file) = sdk_files.iter().rfind(|file| file.text.contains(name.as_str()))
        {
            bail!(file.build_value_error(name, &format!("no SDK is named `{name}`")));
        }
        for file in read_files(rules, "capabilities.toml")? {
            catalog.add_capabilities(&file)?;
        }
        catalog.validate_references(&sdk_files, &wrapper_files, &lead_files)?;
        let common = read_files(rules, "models/common.toml")?;
        for language in Language::ALL {
            let own = read_files(rules, &format!("models/{}.toml", language.name()))?;
            catalog.builtins.insert(language, merge_models(common.iter().chain(&own))?);
        }
        catalog.rules_hash = hasher.finish();
        Ok(catalog)
    }

    fn add_sdk(&mut self, file: &CatalogFile) -> Result<()> {
        let mut sdk: Sdk = file.parse()?;
        for pattern in &mut sdk.patterns {
            let offset = pattern.span().start;
            pattern.get_mut().validate().map_err(|problem| file.build_error(offset, problem))?;
        }
        for (index, wrapper) in std::mem::take(&mut sdk.results).into_iter().enumerate() {
            let wrapper = Wrapper { sdks: vec![sdk.name.clone()], language: sdk.language, ..wrapper };
            self.results.wrappers.insert(format!("{} {index}", file.name), wrapper);
        }
        // A library may have one name in two languages.
        let is_extended =
            |known: &&mut Sdk| known.name == sdk.name && sdk.language.is_none_or(|own| known.language == Some(own));
        match self.sdks.iter_mut().find(is_extended) {
            Some(known) => known.extend(sdk),
            None if sdk.name != NO_SDK && (sdk.language.is_none() || sdk.modules.is_empty()) => {
                bail!(file.build_value_error(&sdk.name, "a new SDK needs `language` and `modules`"))
            }
            None => self.sdks.push(sdk),
        }
        Ok(())
    }

    fn add_capabilities(&mut self, file: &CatalogFile) -> Result<()> {
        let mut capabilities: IndexMap<String, Capability> = file.parse()?;
        for (id, capability) in &mut capabilities {
            // The rows that are graded in code have no rule.
            let needs_rule = self.capabilities.get(id).map_or(!file.is_embedded, Capability::has_valid_rules);
            if needs_rule && !capability.has_valid_rules() {
                let message = format!("the row `{id}` needs a rule, and each rule a signal: `full.all = [SIGNAL]`");
                bail!(file.build_key_error(id, &message));
            }
            capability.is_custom = !self.capabilities.is_empty() && !self.capabilities.contains_key(id);
        }
        let rules = capabilities.values().flat_map(Capability::rules);
        let exclusions = rules.flat_map(|rule| &rule.unless).map(SignalName::kind);
        self.validate_signals(file, capabilities.values().flat_map(Capability::signals).chain(exclusions))?;
        self.capabilities.extend(capabilities);
        Ok(())
    }

    fn can_emit(&self, kind: SignalKind) -> bool {
        let kind = self.protocol.get_source_signal(kind);
        let emits = |pattern: &ApiPattern| pattern.emits(kind);
        (matches!(kind.verb, Verb::Sends | Verb::Serves) && self.protocol.get_message(kind.subject).is_some())
            || self.sdks.iter().flat_map(Sdk::patterns).any(emits)
    }

    pub fn get_sdk(&self, name: &str) -> Option<&Sdk> {
        self.sdks.iter().find(|sdk| sdk.name == name)
    }

    /// Whether `sdk` is `base`, or wraps it directly or through other SDKs.
    pub fn is_built_on(&self, sdk: &Sdk, base: &Sdk) -> bool {
        let chain = std::iter::successors(Some(sdk), |sdk| self.get_sdk(sdk.wraps.as_ref()?));
        chain.take(self.sdks.len()).any(|sdk| sdk.name == base.name)
    }

    /// The dotted id of every row that a read can grade, in the registry's order.
    pub fn list_row_ids(&self) -> Vec<&str> {
        self.capabilities.keys().map(String::as_str).collect()
    }
}

/// Concatenates the lists that `files` give each key.
fn merge_models<'a, T: DeserializeOwned>(files: impl Iterator<Item = &'a CatalogFile>) -> Result<T> {
    let mut lists: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in files {
        if !file.is_embedded {
            file.parse::<T>()?;
        }
        file.parse::<BTreeMap<String, Vec<String>>>()?
            .into_iter()
            .for_each(|(key, list)| lists.entry(key).or_default().extend(list));
    }
    Ok(toml::Table::try_from(lists)?.try_into()?)
}

/// The embedded file, or each file of the embedded directory, at `path`; then the same of the user's.
fn read_files(rules: Option<&Path>, path: &str) -> Result<Vec<CatalogFile>> {
    let mut embedded: Vec<_> =
        EMBEDDED.get_file(path).into_iter().chain(EMBEDDED.get_dir(path).into_iter().flat_map(Dir::files)).collect();
    embedded.sort_by_key(|file| file.path());
    let decode = |path: &Path, bytes: &[u8], is_embedded| CatalogFile {
        name: path.display().to_string(),
        text: String::from_utf8_lossy(bytes).into_owned(),
        is_embedded,
    };
    let mut files: Vec<_> = embedded.into_iter().map(|file| decode(file.path(), file.contents(), true)).collect();
    let Some(rules) = rules else { return Ok(files) };
    let own = rules.join(path);
    let describe = |path: &Path| format!("cannot read {}", path.display());
    let mut paths = match own.is_dir() {
        true => own
            .read_dir()
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .with_context(|| describe(&own))?,
        false => vec![own],
    };
    paths.sort();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml") && path.is_file());
    for path in paths {
        ensure!(
            !crate::source::resolves_outside(rules, &path),
            "{} is a link that leads out of the rules",
            path.display()
        );
        files.push(decode(&path, &std::fs::read(&path).with_context(|| describe(&path))?, false));
    }
    // A shell creates the file of `model … > FILE` before the command loads the catalog.
    files.retain(|file| !file.text.trim_start_matches('\u{feff}').trim().is_empty());
    Ok(files)
}
