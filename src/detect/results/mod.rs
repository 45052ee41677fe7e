//! Follows a tool's result once, part by part, and finds the sample results in which each field reaches a model.

mod arrivals;
mod budget;
mod guards;
mod pagination;
mod predicates;
mod reads;
mod routes;
mod schema;
mod search;
mod selection;
mod sinks;
mod sources;
mod tools;
mod triggers;
mod truncation;
mod truth;
mod words;

use rustc_hash::FxHashSet;

pub use self::pagination::Pagination;
pub use self::schema::{AssumptionLevel, Scenario};
use self::schema::{Part, ScenarioSet};
pub use self::sources::ResultSources;
pub use self::triggers::ModelTrigger;
pub use self::truncation::Truncation;
use crate::analysis::Gap;
use crate::index::Node;

/// What a model can receive of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Text,
    Structured,
    /// The fact that the call failed.
    Failure,
    Meta,
    /// An image or audio block's data, taken out of its block.
    Media,
    /// An image or audio block, as it came or as text.
    EncodedMedia,
}

impl Field {
    const ALL: [Self; 6] = [Self::Text, Self::Structured, Self::Failure, Self::Meta, Self::Media, Self::EncodedMedia];

    /// The scenarios in which `part` holds this field.
    fn get_mask(self, part: Part) -> ScenarioSet {
        let own = match (self, part) {
            (Self::Text, Part::Whole | Part::Blocks | Part::Text) => Part::Text,
            (Self::Structured, Part::Whole | Part::Structured) => Part::Structured,
            (Self::Failure, Part::Whole | Part::IsError | Part::Failure) => Part::IsError,
            (Self::Meta, Part::Whole | Part::Meta) => Part::Meta,
            (Self::Media, Part::Data | Part::Image | Part::Audio) => Part::Data,
            (Self::EncodedMedia, Part::Whole | Part::Blocks) => Part::Data,
            _ => Part::Absent,
        };
        own.get_presence()
    }
}

/// What becomes of one field.
#[derive(Default)]
pub struct Arrival<'p> {
    mask: ScenarioSet,
    /// From the response to the model or, if the field never arrives, to the last place that has it.
    pub route: Vec<Node<'p>>,
    /// `route` ends at the model.
    pub is_traced: bool,
    /// The tests on `route` whose outcome depends on the scenario or on a setting, each with the value that it needs.
    pub tests: Vec<(Node<'p>, bool)>,
    /// The one of `tests` that a setting decides.
    pub setting: Option<Node<'p>>,
    /// It arrives inside the whole result.
    pub is_in_envelope: bool,
    pub is_thrown: bool,
    /// It arrives in what a tool returns, and the search does not see how the framework presents that.
    pub is_returned: bool,
    /// Its entries are copied one by one, under a condition.
    pub is_filtered: bool,
    /// Where the search lost the field, if it may still arrive from there.
    pub gap: Option<Gap<'p>>,
}

impl Arrival<'_> {
    pub fn contains(&self, level: AssumptionLevel, scenario: Scenario) -> bool {
        self.mask.contains(level, scenario)
    }
}

pub struct ResultFlow<'p> {
    arrivals: [Arrival<'p>; 6],
    /// Where code on the way to the model reads a block's audience, and the first level at which it does.
    pub audience_read: Option<(AssumptionLevel, Node<'p>)>,
    /// Why no route to a model is known.
    pub gap: Option<Gap<'p>>,
    /// The route starts at a value that has the type of a result, and is not traced back to the request.
    pub is_inferred: bool,
    /// The route is traced no further than the function that converts the result.
    pub ends_at_converter: bool,
    pub truncation: Option<Truncation<'p>>,
    /// The nodes that hold a part of the result.
    visited_nodes: FxHashSet<Node<'p>>,
}

impl<'p> ResultFlow<'p> {
    pub fn get_arrival(&self, field: Field) -> &Arrival<'p> {
        &self.arrivals[field as usize]
    }
}
