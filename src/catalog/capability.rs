//! Rows as rules over signals, and the questions that are left to a reader.

use serde::Deserialize;

use super::many::Many;
use super::protocol::Era;
use super::signal::{SignalKind, SignalName};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capability {
    #[serde(default)]
    pub needs: Needs,
    /// The row has this status if any one of the rules holds.
    #[serde(default)]
    pub full: Many<Rule>,
    #[serde(default)]
    pub partial: Many<Rule>,
    /// Signals that every rule also needs on the modern era.
    #[serde(default)]
    pub modern_all: Vec<SignalName>,
    /// A `resources/read` that is sent only for URIs with one of these prefixes does not count.
    #[serde(default)]
    pub excluded_uris: Vec<String>,
    /// It is a plain request or a transport, which an SDK's public API makes `full`.
    #[serde(default)]
    pub plain: bool,
    /// It is about the newest revision that the client speaks, so `byProtocolVersion` never holds it.
    #[serde(default)]
    pub top_level_only: bool,
    /// A user's rules added the row, so the catalog's SDKs may lack its patterns.
    #[serde(skip)]
    pub is_custom: bool,
    /// Rules that make the row `opt-in` for an SDK, whose application supplies the rest.
    #[serde(default)]
    pub sdk: Many<Rule>,
}

/// What a user may have to do without the row becoming `opt-in`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Needs {
    #[default]
    Nothing,
    /// Choose it for a server.
    PerServer,
    /// Whatever any use of the client takes, calling its public API included.
    AnyUse,
}

/// Holds with every signal of `all` and, unless it is empty, one of `any`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    pub all: Vec<SignalName>,
    #[serde(default)]
    pub any: Vec<SignalName>,
    /// It does not apply if shipped code is proved to give one of these.
    #[serde(default)]
    pub unless: Vec<SignalName>,
    /// `None` if it applies on both eras.
    pub era: Option<Era>,
}

impl Rule {
    pub fn signals(&self) -> impl Iterator<Item = SignalKind<'_>> {
        self.all.iter().chain(&self.any).map(SignalName::kind)
    }
}

impl Capability {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.full.iter().chain(self.partial.iter()).chain(self.sdk.iter())
    }

    /// Whether it has a rule, and each rule has a signal.
    pub(super) fn has_valid_rules(&self) -> bool {
        self.rules().next().is_some() && self.rules().all(|rule| rule.signals().next().is_some())
    }

    pub fn signals(&self) -> impl Iterator<Item = SignalKind<'_>> {
        self.rules().flat_map(Rule::signals).chain(self.modern_all.iter().map(SignalName::kind))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lead {
    pub question: String,
    #[serde(default)]
    pub words: Vec<String>,
    /// A signal whose callers are the places to look.
    pub callers_of: Option<SignalName>,
}
