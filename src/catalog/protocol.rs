//! The protocol's revisions and messages.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::signal::{SignalKind, SignalName, Verb};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Protocol {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    pub offers: Vec<String>,
    pub refusals: Vec<String>,
    /// The methods by which SDKs and JSON-RPC libraries send a request that the caller built.
    pub request_methods: Vec<String>,
    /// The signals that an SDK's option gives only if the client's code names that option.
    pub named_options: Vec<SignalName>,
    pub input_request_fields: Vec<String>,
    pub client_info_keys: Vec<String>,
    pub client_words: Vec<String>,
    pub wrapper_words: Vec<String>,
    pub diagnostic_words: Vec<String>,
    pub protocol_file_words: Vec<String>,
    pub oauth_flow_signals: Vec<String>,
    pub oauth_flow_words: Vec<String>,
    pub messages: Vec<Message>,
    pub modes: Vec<RequestMode>,
    phrases: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revision {
    pub id: String,
    pub era: Era,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Era {
    /// Opens with `initialize`.
    Handshake,
    /// Stateless, with `server/discover`.
    Modern,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sender {
    Client,
    Server,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub method: String,
    pub from: Sender,
    /// `None` if both eras have it.
    pub era: Option<Era>,
    #[serde(default)]
    pub types: Vec<String>,
    /// The variant of an SDK's type that stands for it among the input requests of a result.
    pub input_variant: Option<String>,
    /// Another protocol has a method of this name.
    #[serde(default)]
    pub shared: bool,
}

impl Message {
    /// The names that SDKs give it.
    pub fn type_names(&self) -> impl Iterator<Item = String> {
        self.types.iter().flat_map(|name| [name.clone(), format!("{name}Schema")]).chain(self.input_variant.clone())
    }
}

/// One of the forms that a server's request takes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestMode {
    pub of: String,
    pub name: String,
    pub field: String,
    pub value: String,
    pub types: Vec<String>,
    /// Words that mark a file as one about this request.
    #[serde(default)]
    pub near: Vec<String>,
    #[serde(default)]
    pub assumed: bool,
}

impl Protocol {
    pub(super) fn extend(&mut self, other: Self) {
        self.revisions.extend(other.revisions);
        self.offers.extend(other.offers);
        self.refusals.extend(other.refusals);
        self.request_methods.extend(other.request_methods);
        self.named_options.extend(other.named_options);
        self.input_request_fields.extend(other.input_request_fields);
        self.client_info_keys.extend(other.client_info_keys);
        self.client_words.extend(other.client_words);
        self.wrapper_words.extend(other.wrapper_words);
        self.diagnostic_words.extend(other.diagnostic_words);
        self.protocol_file_words.extend(other.protocol_file_words);
        self.oauth_flow_signals.extend(other.oauth_flow_signals);
        self.oauth_flow_words.extend(other.oauth_flow_words);
        self.messages.extend(other.messages);
        self.modes.extend(other.modes);
        self.phrases.extend(other.phrases);
    }

    /// A signal as a sentence says it.
    pub fn describe_signal(&self, kind: SignalKind) -> String {
        let name = kind.to_string();
        self.phrases.get(&name).cloned().unwrap_or(name)
    }

    /// The signal whose search also finds `kind`.
    pub fn get_source_signal<'a>(&'a self, kind: SignalKind<'a>) -> SignalKind<'a> {
        let mode = self.modes.iter().find(|mode| mode.name == kind.subject);
        match kind.verb {
            Verb::Serves | Verb::Logs | Verb::Refuses => {
                SignalKind::new(Verb::Serves, mode.map_or(kind.subject, |mode| &mode.of))
            }
            Verb::Truncates | Verb::Exposes => kind.with_verb(Verb::Reads),
            _ => kind,
        }
    }

    pub fn get_message(&self, method: &str) -> Option<&Message> {
        self.messages.iter().rfind(|message| message.method == method)
    }

    pub fn get_era(&self, revision: &str) -> Option<Era> {
        self.revisions.iter().find(|own| own.id == revision).map(|own| own.era)
    }

    /// Oldest first.
    pub fn list_revisions(&self, era: Era) -> impl DoubleEndedIterator<Item = &str> {
        self.revisions.iter().filter(move |revision| revision.era == era).map(|revision| revision.id.as_str())
    }
}
