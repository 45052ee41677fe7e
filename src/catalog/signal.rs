//! The vocabulary that joins SDK patterns to rows: a verb and a subject, such as `sends tools/list`.

use std::fmt;

use serde::Deserialize;
use strum::VariantNames;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Sends,
    Serves,
    Logs,
    Refuses,
    Declares,
    Reads,
    Truncates,
    Exposes,
    Builds,
    Names,
    Offers,
    Dispatches,
}

/// Something that a client may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignalKind<'a> {
    pub verb: Verb,
    pub subject: &'a str,
}

impl<'a> SignalKind<'a> {
    pub const CLIENT: Self = Self::new(Verb::Builds, "client");
    pub const INITIALIZE: Self = Self::new(Verb::Sends, "initialize");
    pub const DISCOVER: Self = Self::new(Verb::Sends, "server/discover");
    pub const LISTEN: Self = Self::new(Verb::Sends, "subscriptions/listen");
    pub const LIST_TOOLS: Self = Self::new(Verb::Sends, "tools/list");
    pub const CALL_TOOL: Self = Self::new(Verb::Sends, "tools/call");
    pub const READ_RESOURCE: Self = Self::new(Verb::Sends, "resources/read");
    /// The client answers the input requests in a result, and sends its request again.
    pub const INPUT_LOOP: Self = Self::new(Verb::Builds, "input-loop");
    pub const WIRE_NAME: Self = Self::new(Verb::Names, "itself");
    pub const REVISION: Self = Self::new(Verb::Offers, "a revision");
    pub const DISPATCH: Self = Self::new(Verb::Dispatches, "messages");
    pub const STDIO: Self = Self::new(Verb::Builds, "stdio");
    pub const TRANSPORTS: [Self; 6] = [
        Self::STDIO,
        Self::new(Verb::Builds, "sse"),
        Self::new(Verb::Builds, "streamable-http"),
        Self::new(Verb::Builds, "own-process"),
        Self::new(Verb::Builds, "own-sse"),
        Self::new(Verb::Builds, "own-post"),
    ];

    pub const fn new(verb: Verb, subject: &'a str) -> Self {
        Self { verb, subject }
    }

    pub fn with_verb(self, verb: Verb) -> Self {
        Self { verb, ..self }
    }

    /// Whether it is a piece of a transport or a sign-in that the client implements itself.
    pub fn is_hand_written(self) -> bool {
        self.subject.starts_with("own-")
    }

    pub fn is_notification(self) -> bool {
        self.subject.starts_with("notifications/")
    }
}

impl fmt::Display for SignalKind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.subject)
    }
}

/// A [`SignalKind`] as the catalog stores it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SignalName {
    verb: Verb,
    subject: String,
}

impl SignalName {
    pub fn kind(&self) -> SignalKind<'_> {
        SignalKind::new(self.verb, &self.subject)
    }
}

impl From<SignalKind<'_>> for SignalName {
    fn from(kind: SignalKind) -> Self {
        Self { verb: kind.verb, subject: kind.subject.to_owned() }
    }
}

impl TryFrom<String> for SignalName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once(' ').and_then(|(verb, subject)| Some(SignalKind::new(verb.parse().ok()?, subject)));
        parts.map(Self::from).ok_or_else(|| {
            format!("the signal `{text}` is not `VERB SUBJECT`, where VERB is one of {}", Verb::VARIANTS.join(", "))
        })
    }
}
