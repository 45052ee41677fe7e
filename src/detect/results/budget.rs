//! Bounds one run of the result search. Each group of parts has its own budget, so that none starves another.

use rustc_hash::FxHashMap;
use strum::EnumCount;

use super::schema::{Part, get_part};
use super::sinks::ModelSink;
use crate::analysis::Fact;
use crate::index::Node;

/// A node with more facts about one part is in general-purpose code, such as a recursive serializer.
const MAX_NODE_FACT_COUNT: usize = 6;

/// For each [`Group`]: the facts that a run propagates, and those that it still propagates once text has reached a model.
/// The search is breadth first, so the facts beyond are far from any source.
const MAX_FACT_COUNTS: [(usize, usize); Group::COUNT] =
    [(2_000, 900), (1_500, 400), (800, 700), (800, 700), (800, 600)];

#[derive(Clone, Copy, EnumCount)]
enum Group {
    /// The whole result and its blocks, which hold several fields.
    Containers,
    Text,
    Media,
    Json,
    Flags,
}

impl Group {
    fn from_part(part: Part) -> Self {
        match part {
            Part::Text => Self::Text,
            Part::Data | Part::Image | Part::Audio => Self::Media,
            Part::Structured | Part::Meta => Self::Json,
            Part::IsError | Part::Failure => Self::Flags,
            _ => Self::Containers,
        }
    }
}

pub enum Admission<'p> {
    Propagate,
    /// It continues as this earlier fact about the same part at the same node.
    Merge(Fact<'p>),
    Cut,
}

pub struct Budget<'p> {
    remaining_counts: [usize; Group::COUNT],
    /// By node and part: the first fact, and how many there are.
    facts_by_node: FxHashMap<(Node<'p>, u8), (Fact<'p>, usize)>,
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Self { remaining_counts: MAX_FACT_COUNTS.map(|(count, _)| count), facts_by_node: FxHashMap::default() }
    }
}

impl<'p> Budget<'p> {
    pub fn admit_fact(&mut self, fact: &Fact<'p>) -> Admission<'p> {
        let (first, count) = self.facts_by_node.entry((fact.node, fact.part)).or_insert_with(|| (fact.clone(), 0));
        *count += 1;
        let remaining_count = &mut self.remaining_counts[Group::from_part(get_part(fact)) as usize];
        match remaining_count {
            _ if *count > MAX_NODE_FACT_COUNT => Admission::Merge(first.clone()),
            0 => Admission::Cut,
            _ => {
                *remaining_count -= 1;
                Admission::Propagate
            }
        }
    }

    pub fn record_arrival(&mut self, part: Part, sink: ModelSink) {
        if part == Part::Text && sink != ModelSink::Throw {
            for (remaining_count, (_, late_count)) in self.remaining_counts.iter_mut().zip(MAX_FACT_COUNTS) {
                *remaining_count = late_count.min(*remaining_count);
            }
        }
    }
}
