//! The outcomes of a test in each scenario.

use std::ops::Not;

use super::schema::{AssumptionLevel, ScenarioSet};

/// The scenarios in which a test can be true, and those in which it can be false.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Truth {
    pub when_true: ScenarioSet,
    pub when_false: ScenarioSet,
}

impl Truth {
    /// It depends on run-time data that no scenario fixes.
    pub const EITHER: Self = Self { when_true: ScenarioSet::ALL, when_false: ScenarioSet::ALL };

    pub fn new(mask: ScenarioSet) -> Self {
        Self { when_true: mask, when_false: mask.complement() }
    }

    pub fn from_bool(value: bool) -> Self {
        Self::new(if value { ScenarioSet::ALL } else { ScenarioSet::NONE })
    }

    pub fn undecided() -> Self {
        Self {
            when_true: ScenarioSet::from_level(AssumptionLevel::Unrefuted),
            when_false: ScenarioSet::from_level(AssumptionLevel::Unrefuted),
        }
    }

    /// Nothing that is known makes it true.
    pub fn unlikely() -> Self {
        Self { when_true: ScenarioSet::from_level(AssumptionLevel::Unrefuted), when_false: ScenarioSet::ALL }
    }

    pub fn and(self, other: Self) -> Self {
        Self { when_true: self.when_true & other.when_true, when_false: self.when_false | other.when_false }
    }

    pub fn or(self, other: Self) -> Self {
        Self { when_true: self.when_true | other.when_true, when_false: self.when_false & other.when_false }
    }

    /// The outcomes of either test.
    pub fn merge(self, other: Self) -> Self {
        Self { when_true: self.when_true | other.when_true, when_false: self.when_false | other.when_false }
    }

    pub fn negate_unless(self, holds: bool) -> Self {
        if holds { self } else { !self }
    }

    pub fn get_mask(self, holds: bool) -> ScenarioSet {
        if holds { self.when_true } else { self.when_false }
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        Self { when_true: self.when_false, when_false: self.when_true }
    }
}
