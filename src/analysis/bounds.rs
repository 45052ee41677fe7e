//! What it takes for code to run, as a proved lower bound and an unrefuted upper bound.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Node;

/// What must happen for code to run, or for a value to occur.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activation {
    Never,
    /// An application that uses this library must call a function or supply a value.
    Application,
    /// A setting must differ from its default.
    Setting,
    /// It holds by default from some of the program's entry points only.
    SomeEntryPoints,
    Default,
}

/// Why the two bounds differ.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GapKind {
    Budget,
    UnresolvedImport,
    UnresolvedCall,
    UnmodelledLibrary,
    UnknownGuard,
    NameMatch,
    UnreadFile,
    SideClient,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gap<'p> {
    pub kind: GapKind,
    pub node: Node<'p>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reachability<'p> {
    /// Proved.
    pub lower: Activation,
    /// Not refuted.
    pub upper: Activation,
    /// The setting, parameter or guard that keeps `lower` below `Default`.
    pub cause: Option<Node<'p>>,
    /// `Some` if `lower` is below `upper`.
    pub gap: Option<Gap<'p>>,
}

impl<'p> Reachability<'p> {
    pub const DEFAULT: Self = Self { lower: Activation::Default, upper: Activation::Default, cause: None, gap: None };
    pub const NEVER: Self = Self { lower: Activation::Never, upper: Activation::Never, cause: None, gap: None };

    pub fn new(activation: Activation, cause: Node<'p>) -> Self {
        Self { lower: activation, upper: activation, cause: Some(cause), gap: None }
    }

    /// Neither proved nor refuted.
    pub fn from_gap(kind: GapKind, node: Node<'p>) -> Self {
        Self { lower: Activation::Never, upper: Activation::Default, cause: None, gap: Some(Gap { kind, node }) }
    }

    /// Proved to need nothing.
    pub fn is_default(self) -> bool {
        self.lower == Activation::Default
    }

    /// Proved to be impossible.
    pub fn is_never(self) -> bool {
        self.upper == Activation::Never
    }

    /// Proved to be possible.
    pub fn is_possible(self) -> bool {
        self.lower > Activation::Never
    }

    /// Whether neither bound of `other` is higher.
    pub fn dominates(self, other: Self) -> bool {
        self.lower >= other.lower && self.upper >= other.upper
    }

    /// Both are required.
    pub fn and(self, other: Self) -> Self {
        let weaker = if (other.lower, other.upper) < (self.lower, self.upper) { other } else { self };
        Self { upper: self.upper.min(other.upper), ..weaker }.normalize()
    }

    /// Either is sufficient.
    pub fn or(self, other: Self) -> Self {
        let is_stronger = other.lower > self.lower || (other.lower == self.lower && self.cause.is_none());
        let gap = if other.upper > self.upper { other.gap } else { self.gap };
        Self { upper: self.upper.max(other.upper), gap, ..if is_stronger { other } else { self } }.normalize()
    }

    /// The disjunction of `alternatives`. Stops at the first that is proved to need nothing.
    pub fn any(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut alternatives = alternatives.into_iter();
        let mut result = Self::NEVER;
        while !result.is_default()
            && let Some(alternative) = alternatives.next()
        {
            result = result.or(alternative);
        }
        result
    }

    /// The conjunction of `requirements`. Stops at the first that is proved impossible.
    pub fn all(requirements: impl IntoIterator<Item = Self>) -> Self {
        let mut requirements = requirements.into_iter();
        let mut result = Self::DEFAULT;
        while !result.is_never()
            && let Some(requirement) = requirements.next()
        {
            result = result.and(requirement);
        }
        result
    }

    /// Applies `function` to both bounds.
    pub fn map(self, function: impl Fn(Activation) -> Activation) -> Self {
        let (lower, upper) = (function(self.lower), function(self.upper));
        Self { lower, upper: upper.max(lower), ..self }.normalize()
    }

    /// `self` if it is exact and possible, and else no requirement.
    pub fn or_default_if_unproved(self) -> Self {
        if self.is_possible() && self.gap.is_none() { self } else { Self::DEFAULT }
    }

    fn normalize(self) -> Self {
        Self { gap: self.gap.filter(|_| self.lower < self.upper), ..self }
    }
}

impl<'p> From<Gap<'p>> for Reachability<'p> {
    fn from(gap: Gap<'p>) -> Self {
        Self::from_gap(gap.kind, gap.node)
    }
}

/// Without a gap, an empty result proves absence.
#[must_use]
#[derive(Debug, Clone)]
pub struct SearchResult<'p, T> {
    pub items: Vec<T>,
    pub gap: Option<Gap<'p>>,
}
