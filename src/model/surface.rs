//! The surfaces of a generated model, and the rules that make a set of them consistent.

use std::collections::BTreeSet;

use crate::catalog::{Era, Protocol, SignalKind, Verb};

/// Each list-changed notification, and the filter that asks for it on a modern revision.
const LISTEN_FILTERS: [(&str, &str); 3] = [
    ("notifications/tools/list_changed", "tools-filter"),
    ("notifications/resources/list_changed", "resources-filter"),
    ("notifications/prompts/list_changed", "prompts-filter"),
];

/// A name of the public API.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// The role of its receiver.
    pub on: Option<String>,
    /// `call` or `field`.
    pub key: &'static str,
    pub name: String,
}

/// The keys that narrow a surface, with their values in TOML.
pub type SurfaceKeys = Vec<(&'static str, String)>;

/// One signal, or one role, that a use of the public API gives.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Surface {
    pub target: Target,
    pub conditions: SurfaceKeys,
    /// A key such as `sends` or `returns`, and its subject.
    pub output: Option<(String, String)>,
    pub era: Option<&'static str>,
    pub is_unproved: bool,
}

#[derive(Default)]
pub struct SurfaceSet(pub BTreeSet<Surface>);

impl Surface {
    pub fn new(target: &Target, kind: SignalKind, mut conditions: SurfaceKeys, is_unproved: bool) -> Self {
        let flags = [(Verb::Names, "names"), (Verb::Dispatches, "dispatches")];
        let flag = flags.into_iter().find(|(verb, _)| *verb == kind.verb);
        conditions.extend(flag.map(|(_, key)| (key, to_toml(true))));
        let output = flag.is_none().then(|| (kind.verb.to_string(), kind.subject.to_owned()));
        Self { target: target.clone(), conditions, output, era: None, is_unproved }
    }

    pub fn from_role(target: Target, role: &str) -> Self {
        let output = Some(("returns".to_owned(), role.to_owned()));
        Self { target, conditions: Vec::new(), output, era: None, is_unproved: false }
    }

    pub fn get_role(&self) -> Option<&str> {
        self.output.as_ref().filter(|(key, _)| key == "returns").map(|(_, role)| role.as_str())
    }

    pub fn get_subject(&self) -> &str {
        self.output.as_ref().map_or("", |(_, subject)| subject)
    }

    fn with_signal(&self, kind: SignalKind) -> Self {
        Self { output: Some((kind.verb.to_string(), kind.subject.to_owned())), ..self.clone() }
    }
}

impl SurfaceSet {
    /// Marks the surfaces that only one era has, unless their message implies it.
    pub fn merge_eras(handshake: &Self, modern: &Self, protocol: &Protocol) -> Self {
        let mark = |surface: &Surface, era: Era, name| {
            let is_implied =
                protocol.get_message(surface.get_subject()).is_some_and(|message| message.era == Some(era));
            Surface { era: (!is_implied && surface.get_role().is_none()).then_some(name), ..surface.clone() }
        };
        let older = handshake.0.difference(&modern.0).map(|surface| mark(surface, Era::Handshake, "handshake"));
        let newer = modern.0.difference(&handshake.0).map(|surface| mark(surface, Era::Modern, "modern"));
        Self(handshake.0.intersection(&modern.0).cloned().chain(older).chain(newer).collect())
    }

    pub fn simplify(&mut self) {
        self.attach_stateful_signals();
        self.add_sse_fallbacks();
        self.drop_unrelated_roles();
        self.drop_redundant_surfaces();
    }

    /// A library cancels a task, or listens for a change, from state that another call has set. So each of those goes
    /// with the call that fetches a task, or that serves the notification, whatever reaches it in the call graph.
    fn attach_stateful_signals(&mut self) {
        let surfaces = std::mem::take(&mut self.0);
        let has_subject = |subject: &str| surfaces.iter().any(|surface| surface.get_subject() == subject);
        let fetches_tasks = has_subject("tasks/get");
        for surface in &surfaces {
            let subject = surface.get_subject();
            let is_subscription = subject == "uris-filter" && surface.target.name.to_lowercase().contains("subscri");
            let is_stateful = subject.ends_with("-filter") || subject == SignalKind::LISTEN.subject;
            if is_subscription || !(is_stateful || (subject == "tasks/cancel" && fetches_tasks)) {
                self.0.insert(surface.clone());
            }
            let filter = LISTEN_FILTERS.into_iter().find(|(method, filter)| subject == *method && has_subject(filter));
            self.0.extend(filter.map(|(_, filter)| surface.with_signal(SignalKind::new(Verb::Builds, filter))));
            self.0.extend((filter.is_some() || is_subscription).then(|| surface.with_signal(SignalKind::LISTEN)));
            if subject == "tasks/get" && has_subject("tasks/cancel") {
                let cancel = surface.with_signal(SignalKind::new(Verb::Sends, "tasks/cancel"));
                self.0.insert(Surface { is_unproved: surface.is_unproved || surface.target.on.is_some(), ..cancel });
            }
        }
    }

    /// A library that has both HTTP transports may fall back to SSE wherever a URL selects the other.
    fn add_sse_fallbacks(&mut self) {
        let has_sse = self.0.iter().any(|surface| surface.get_subject() == "sse");
        let by_url = ("offers", to_toml("url"));
        let selections = self.0.iter().filter(|surface| {
            has_sse && surface.get_subject() == "streamable-http" && surface.conditions.contains(&by_url)
        });
        let build_fallback = |surface: &Surface| Surface {
            is_unproved: true,
            ..surface.with_signal(SignalKind::new(Verb::Builds, "sse"))
        };
        let fallbacks: Vec<_> = selections.map(build_fallback).collect();
        self.0.extend(fallbacks);
    }

    /// Keeps the methods of the classes that connect or list tools, and of what those hand out.
    fn drop_unrelated_roles(&mut self) {
        let is_central = |surface: &&Surface| {
            !surface.is_unproved
                && [SignalKind::CLIENT.subject, SignalKind::LIST_TOOLS.subject].contains(&surface.get_subject())
        };
        let get_owner = |surface: &Surface| surface.target.on.clone().unwrap_or(surface.target.name.clone());
        let mut roles: BTreeSet<_> = self.0.iter().filter(is_central).map(get_owner).collect();
        roles.insert("any".to_owned());
        while let Some(role) = self.0.iter().find_map(|surface| {
            surface.get_role().filter(|role| roles.contains(&get_owner(surface)) && !roles.contains(*role))
        }) {
            roles.insert(role.to_owned());
        }
        self.0.retain(|surface| {
            roles.contains(&get_owner(surface))
                || (surface.target.on.is_none() && surface.get_role().is_none() && !surface.is_unproved)
        });
    }

    /// Drops a surface if a proved one has no more conditions. Where a name gives a signal under a known argument,
    /// an unproved surface with no argument is another route to the same feature.
    fn drop_redundant_surfaces(&mut self) {
        let surfaces = self.0.clone();
        self.0.retain(|surface| {
            let is_same_signal = |other: &&Surface| {
                !other.is_unproved
                    && other.target == surface.target
                    && other.output == surface.output
                    && *other != surface
            };
            let has_argument = surface.conditions.iter().any(|(key, _)| ["arg", "mentions"].contains(key));
            let covers = |other: &Surface| {
                other.conditions == surface.conditions
                    || (surface.output.is_some()
                        && (other.conditions.is_empty() || (surface.is_unproved && !has_argument)))
            };
            !surfaces.iter().filter(is_same_signal).any(covers)
        });
    }
}

/// `value` in TOML. A list of one item is that item.
pub fn to_toml(value: impl Into<toml::Value>) -> String {
    match value.into() {
        toml::Value::Array(items) if items.len() == 1 => items[0].to_string(),
        value => value.to_string(),
    }
}
