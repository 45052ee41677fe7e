//! An SDK or a wrapper library: its releases, and the patterns whose use gives signals.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::many::Many;
use super::protocol::Era;
use super::results::Wrapper;
use super::signal::{SignalKind, SignalName, Verb};
use crate::languages::Language;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sdk {
    pub name: String,
    /// `None` for the patterns of the protocol itself.
    pub language: Option<Language>,
    pub official: bool,
    /// Its names in manifests.
    pub packages: Vec<String>,
    /// Its names in imports.
    pub modules: Vec<String>,
    /// The SDK that it is built on, whose values it hands out.
    pub wraps: Option<String>,
    /// An SDK whose patterns it has too, under its own modules.
    pub inherits: Option<String>,
    /// Oldest first.
    pub releases: Vec<Release>,
    /// The last patch of each minor version, so that a range resolves to its newest release.
    pub versions: Vec<String>,
    pub constants: BTreeMap<String, String>,
    /// The names that a wildcard import of each module binds. If it is empty, one may bind any name.
    pub exports: BTreeMap<String, Vec<String>>,
    pub foreign_clients: Vec<String>,
    /// Words that mark a file which makes a client transport of its own, unless it holds one of `server_marks`.
    pub transport_marks: Vec<String>,
    pub server_marks: Vec<String>,
    /// Names that only this SDK exports. Another package from which one is imported is a fork.
    pub fork_marks: Vec<String>,
    /// The wire name of a client that gives none.
    pub default_name: Option<String>,
    /// What it does with a tool's result. The catalog moves these to `ResultModel::wrappers`.
    pub(super) results: Vec<Wrapper>,
    #[serde(rename = "surfaces")]
    pub(super) patterns: Vec<Spanned<ApiPattern>>,
}

/// A run of versions that speak the same revisions.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub from: String,
    pub to: String,
    /// The newest revision that it speaks. It speaks every older one too.
    pub newest: Option<String>,
    /// The revision that its handshake offers, if not the newest that has one.
    pub prefers: Option<String>,
    /// In place of `newest`: the versions of the wrapped SDK that it takes.
    pub wraps: Option<String>,
    /// It has a client of its own, so nothing that the wrapped SDK does by itself holds for it.
    #[serde(default)]
    pub standalone: bool,
    /// In place of the SDK's `default_name`.
    pub default_name: Option<String>,
}

/// Something that code can do with an SDK. `docs/rules.md` explains each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiPattern {
    // What it is.
    pub call: Many<String>,
    pub field: Many<String>,
    pub overrides: Many<String>,
    pub r#type: Many<String>,
    pub key: Many<String>,
    pub text: Many<String>,
    pub signal: Many<SignalName>,
    pub on: Many<String>,

    // When it counts.
    pub arg: Many<String>,
    pub unless: Option<String>,
    pub by_default: bool,
    pub is_text: bool,
    pub suffix: Many<String>,
    pub unless_suffix: Many<String>,
    pub unless_from: Many<String>,
    pub is_supplied: bool,
    pub is_configured: bool,
    pub has: Many<String>,
    pub lacks: Many<String>,
    pub offers: Option<String>,
    pub value: Many<String>,
    pub mentions: Many<String>,
    pub compared: bool,
    pub exact: bool,
    pub from: Many<String>,
    pub not_from: Many<String>,
    pub not_on: Many<String>,
    pub declared_with: Many<String>,
    pub is_chosen: bool,
    pub calls_tools: bool,
    pub beside: Many<String>,
    pub unless_else: Many<String>,
    pub not_beside: Many<String>,
    pub not_with_key: Many<String>,
    pub not_for: Many<String>,
    pub is_whole: bool,
    pub near: Many<String>,
    pub without: Many<String>,
    pub files: Option<FileScope>,
    pub flows_to: Option<Sink>,
    pub versions: Option<String>,
    pub era: Option<Era>,
    pub distinctive: bool,
    pub in_server_module: bool,

    // What it gives.
    pub returns: Option<String>,
    pub sends: Many<String>,
    pub serves: Many<String>,
    pub logs: Many<String>,
    pub declares: Many<String>,
    pub reads: Many<String>,
    pub builds: Many<String>,
    pub fixed: Option<String>,
    pub names: bool,
    pub offers_revision: bool,
    pub dispatches: bool,
    pub unproved: bool,
    /// All of the above but `returns`, `fixed` and `unproved`.
    #[serde(skip)]
    signals: Vec<SignalName>,
}

/// Where a pattern is searched for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileScope {
    All,
    /// The core files, and those that use what they define.
    Users,
    /// Those, and the importers.
    Related,
    /// Those that import the SDK.
    Importers,
    /// Those that build a client.
    Core,
    /// Those of a hand-written client.
    Own,
    /// Those of a hand-written client, and those that define a transport for an SDK.
    Transports,
    /// Those that a handler runs code in.
    Handlers,
    /// Those with `mcp` in their path.
    Mcp,
    /// Those of MCP's sign-in.
    Authorization,
}

/// Where a value must end up to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sink {
    Prompt,
    Screen,
    /// The parameters of `subscriptions/listen`.
    Listen,
    /// An HTTP request.
    Request,
    /// A use of a child process's standard input.
    Pipe,
    /// A test for equality with a value that is no literal.
    Comparison,
}

impl Sdk {
    pub fn patterns(&self) -> impl Iterator<Item = &ApiPattern> {
        self.patterns.iter().map(Spanned::get_ref)
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.packages.extend(other.packages);
        self.modules.extend(other.modules);
        self.releases.extend(other.releases);
        self.versions.extend(other.versions);
        self.constants.extend(other.constants);
        other.exports.into_iter().for_each(|(module, names)| self.exports.entry(module).or_default().extend(names));
        self.foreign_clients.extend(other.foreign_clients);
        self.transport_marks.extend(other.transport_marks);
        self.fork_marks.extend(other.fork_marks);
        self.server_marks.extend(other.server_marks);
        self.patterns.extend(other.patterns);
    }
}

impl ApiPattern {
    /// The names by which it is found in code.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let kinds = [&self.call, &self.field, &self.overrides, &self.r#type, &self.key, &self.text];
        kinds.into_iter().flat_map(|names| names.iter()).map(String::as_str)
    }

    /// Whether it is reached by importing its name.
    pub fn is_imported(&self) -> bool {
        self.on.is_empty() && !(self.call.is_empty() && self.r#type.is_empty())
    }

    pub fn signals(&self) -> impl DoubleEndedIterator<Item = SignalKind<'_>> {
        self.signals.iter().map(SignalName::kind)
    }

    /// Whether a search for `kind` must look for it.
    pub fn emits(&self, kind: SignalKind) -> bool {
        let is_source =
            |own: SignalKind| own == kind || (own.verb == Verb::Logs && own.with_verb(Verb::Serves) == kind);
        self.signals().any(is_source) || (kind.verb == Verb::Builds && self.fixed.as_deref() == Some(kind.subject))
    }

    /// Checks it and collects its signals.
    pub(super) fn validate(&mut self) -> Result<(), &'static str> {
        let kinds = [&self.call, &self.field, &self.overrides, &self.r#type, &self.key, &self.text];
        if kinds.iter().filter(|names| !names.is_empty()).count() + usize::from(!self.signal.is_empty()) != 1 {
            return Err(
                "a surface needs exactly one of `call`, `field`, `overrides`, `type`, `key`, `text` and `signal`",
            );
        }
        if self.on.is_empty() && !(self.field.is_empty() && self.overrides.is_empty()) {
            return Err("`field` and `overrides` need `on`");
        }
        let lists = [
            (Verb::Sends, &self.sends),
            (Verb::Serves, &self.serves),
            (Verb::Logs, &self.logs),
            (Verb::Declares, &self.declares),
            (Verb::Reads, &self.reads),
            (Verb::Builds, &self.builds),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(verb, subjects)| subjects.iter().map(move |subject| SignalKind::new(verb, subject)));
        let flags = [
            (SignalKind::WIRE_NAME, self.names),
            (SignalKind::REVISION, self.offers_revision),
            (SignalKind::DISPATCH, self.dispatches),
        ];
        let flagged = flags.into_iter().filter_map(|(kind, is_set)| is_set.then_some(kind));
        self.signals = listed.chain(flagged).map(SignalName::from).collect();
        if self.signals.is_empty() && self.returns.is_none() {
            return Err("a surface needs `returns` or a signal: `sends`, `serves`, `declares`, `reads` or `builds`");
        }
        Ok(())
    }
}
