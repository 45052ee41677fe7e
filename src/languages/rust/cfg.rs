//! `cfg` predicates, reduced to conditions on Cargo features.

use crate::syntax::ir::{Expr, NodeId};
use crate::syntax::lower::{Lowerer, strip_quotes};
use crate::syntax::tags::{Tag, TaggedNode};

/// A predicate in negation normal form.
pub enum Predicate<'t> {
    /// A condition on the platform holds on some platform, so it is `Constant(true)` whether it is negated or not.
    Constant(bool),
    Feature {
        name: &'t str,
        is_enabled: bool,
    },
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl<'t> Predicate<'t> {
    /// Parses the arguments of `cfg(…)`.
    pub fn parse(lowerer: &Lowerer<'t>, arguments: &TaggedNode) -> Self {
        Self::All(Self::parse_list(lowerer, arguments, true))
    }

    /// Parses each predicate in `list`, negated unless `is_positive`.
    fn parse_list(lowerer: &Lowerer<'t>, list: &TaggedNode, is_positive: bool) -> Vec<Self> {
        let mut predicates = Vec::new();
        let mut tokens = list.children.iter().peekable();
        while let Some(token) = tokens.next() {
            let operand = tokens.next_if(|next| matches!(next.tag, Tag::Tokens | Tag::String));
            predicates.push(match (lowerer.get_source(token), operand) {
                ("feature", Some(name)) => {
                    Self::Feature { name: strip_quotes(lowerer.get_source(name)), is_enabled: is_positive }
                }
                ("not", Some(list)) => Self::All(Self::parse_list(lowerer, list, !is_positive)),
                (operator @ ("all" | "any"), Some(list)) => {
                    let operands = Self::parse_list(lowerer, list, is_positive);
                    if (operator == "all") == is_positive { Self::All(operands) } else { Self::Any(operands) }
                }
                ("test" | "doctest" | "false", _) => Self::Constant(!is_positive),
                _ => Self::Constant(true),
            });
        }
        predicates
    }

    /// Whether only a test build, or a feature that stands in for one, satisfies the predicate.
    pub fn is_test_only(&self) -> bool {
        match self {
            Self::Constant(value) => !value,
            Self::Feature { .. } => false,
            Self::All(operands) => operands.iter().any(Self::is_test_only),
            Self::Any(operands) => {
                let is_feature = |operand: &Self| matches!(operand, Self::Feature { is_enabled: true, .. });
                operands.iter().any(Self::is_test_only)
                    && operands.iter().all(|operand| operand.is_test_only() || is_feature(operand))
            }
        }
    }

    /// Emits the test for the predicate, or returns `None` if it needs no feature.
    pub fn emit(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        let bytes = &node.bytes;
        match self {
            Self::Constant(value) => (!value).then(|| lowerer.emit(bytes, Expr::Bool(false))),
            Self::Feature { name, is_enabled } => {
                let feature = Expr::Feature(lowerer.intern(name));
                let feature = lowerer.emit(bytes, feature);
                Some(if *is_enabled { feature } else { lowerer.emit(bytes, Expr::Not(feature)) })
            }
            Self::All(operands) => {
                let tests: Vec<_> = operands.iter().filter_map(|operand| operand.emit(lowerer, node)).collect();
                tests.into_iter().reduce(|left, right| lowerer.emit(bytes, Expr::And(left, right)))
            }
            Self::Any(operands) => {
                let tests: Vec<_> =
                    operands.iter().map(|operand| operand.emit(lowerer, node)).collect::<Option<_>>()?;
                tests.into_iter().reduce(|left, right| lowerer.emit(bytes, Expr::Or(left, right)))
            }
        }
    }
}

/// Returns the predicate of `attribute` if it is a `cfg`.
pub fn parse_attribute<'t>(lowerer: &Lowerer<'t>, attribute: &TaggedNode) -> Option<Predicate<'t>> {
    match attribute.children.as_slice() {
        [name, arguments] if lowerer.get_source(name) == "cfg" => Some(Predicate::parse(lowerer, arguments)),
        _ => None,
    }
}
