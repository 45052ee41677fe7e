//! What detection finds: signals that rules join into rows, and the matches that it rejected.

use crate::analysis::Reachability;
use crate::catalog::{ApiPattern, Sdk, SignalKind};
use crate::index::Node;

#[derive(Clone)]
pub struct Signal<'p> {
    pub kind: SignalKind<'p>,
    pub site: Node<'p>,
    /// What it takes beyond running `site`.
    pub requirement: Reachability<'p>,
    /// The nodes that its value passes, for citations.
    pub route: Vec<Node<'p>>,
    /// `None` if no SDK's pattern gave it.
    pub sdk: Option<&'p Sdk>,
    /// `None` if a message's name gave it.
    pub pattern: Option<&'p ApiPattern>,
    pub handlers: Vec<Node<'p>>,
    /// The application can supply its own callback or value.
    pub is_user_provided: bool,
    /// What is passed can also be absent.
    pub is_conditional: bool,
    /// The strings that it carries, such as a wire name, each with its literal and what it takes.
    pub strings: Vec<(&'p str, Option<Node<'p>>, Reachability<'p>)>,
    /// Its receiver is not traced, and only the SDK defines a member of this name.
    pub is_inferred: bool,
}

impl<'p> Signal<'p> {
    pub fn new(kind: SignalKind<'p>, site: Node<'p>) -> Self {
        Self {
            kind,
            site,
            requirement: Reachability::DEFAULT,
            route: Vec::new(),
            sdk: None,
            pattern: None,
            handlers: Vec::new(),
            is_user_provided: false,
            is_conditional: false,
            strings: Vec::new(),
            is_inferred: false,
        }
    }

    pub fn with_kind(&self, kind: SignalKind<'p>) -> Self {
        Self { kind, ..self.clone() }
    }

    pub fn with_requirement(self, requirement: Reachability<'p>) -> Self {
        Self { requirement: self.requirement.and(requirement), ..self }
    }
}

/// A node that looks like a signal and is none.
#[derive(Clone)]
pub struct RejectedMatch<'p> {
    pub kind: SignalKind<'p>,
    pub site: Node<'p>,
    pub reason: String,
}
