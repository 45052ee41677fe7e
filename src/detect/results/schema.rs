//! The parts of a `CallToolResult`, and the sample results in which each is present.

use std::ops::{BitAnd, BitOr};

use super::words::has_any_word;
use crate::analysis::{CallModel, Fact, NameSet, Schema, is_same_key};
use crate::catalog::ResultModel;
use crate::index::Node;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Part {
    Whole,
    /// The `content` list, or one of its blocks.
    Blocks,
    BlockType,
    Text,
    /// The data of an image or audio block.
    Data,
    Image,
    Audio,
    MimeType,
    Annotations,
    Audience,
    Structured,
    Meta,
    IsError,
    /// A value that `isError` chooses or negates.
    Failure,
    /// A member that no scenario has, such as an application's own key of `_meta`.
    Absent,
}

/// The first entries of [`MEMBERS`], which are those of a result on the wire.
const WIRE_MEMBER_COUNT: usize = 4;

const MEMBERS: [(Part, &str, Part); 26] = [
    (Part::Whole, "content", Part::Blocks),
    (Part::Whole, "structuredContent", Part::Structured),
    (Part::Whole, "isError", Part::IsError),
    (Part::Whole, "_meta", Part::Meta),
    // The same field in a client's own copy of the result.
    (Part::Whole, "structured", Part::Structured),
    // The envelope of a JSON-RPC response.
    (Part::Whole, "result", Part::Whole),
    (Part::Whole, "error", Part::Absent),
    (Part::Blocks, "type", Part::BlockType),
    (Part::Blocks, "text", Part::Text),
    (Part::Blocks, "data", Part::Data),
    (Part::Blocks, "decodedData", Part::Data),
    (Part::Blocks, "image", Part::Image),
    (Part::Blocks, "audio", Part::Audio),
    (Part::Blocks, "mimeType", Part::MimeType),
    (Part::Blocks, "annotations", Part::Annotations),
    (Part::Blocks, "audience", Part::Audience),
    (Part::Blocks, "raw", Part::Blocks),
    (Part::Blocks, "resource", Part::Absent),
    (Part::Blocks, "uri", Part::Absent),
    (Part::Blocks, "_meta", Part::Absent),
    (Part::Annotations, "audience", Part::Audience),
    (Part::Image, "mimeType", Part::MimeType),
    (Part::Audio, "mimeType", Part::MimeType),
    // The Python SDK's servers wrap a value that is no object.
    (Part::Structured, "result", Part::Structured),
    (Part::Structured, "value", Part::Structured),
    (Part::IsError, "value", Part::IsError),
];

impl Part {
    pub fn from_index(index: u8) -> Self {
        Self::from_repr(index).unwrap_or(Self::Absent)
    }

    /// Whether it matters to conditions only.
    pub fn is_only_tested(self) -> bool {
        matches!(self, Self::BlockType | Self::MimeType | Self::Annotations | Self::Audience | Self::Absent)
    }

    /// The scenarios whose result has this part.
    pub fn get_presence(self) -> ScenarioSet {
        use Scenario::*;
        ScenarioSet::from_scenarios(match self {
            Self::Whole | Self::Meta => return ScenarioSet::ALL,
            Self::Blocks | Self::BlockType => return ScenarioSet::from_scenarios(&[Structured]).complement(),
            Self::Text => &[Text, TextAndStructured, Error, ErrorAndStructured],
            Self::Data | Self::MimeType => &[Image, Audio, ImageAndStructured],
            Self::Image => &[Image, ImageAndStructured],
            Self::Audio => &[Audio],
            Self::Structured => &[TextAndStructured, Structured, ErrorAndStructured, ImageAndStructured],
            Self::IsError | Self::Failure => &[Error, ErrorAndStructured],
            Self::Annotations | Self::Audience | Self::Absent => &[],
        })
    }
}

pub fn get_part(fact: &Fact) -> Part {
    Part::from_index(fact.part)
}

impl Schema for ResultModel {
    fn get_member(&self, part: u8, name: &str) -> Option<u8> {
        let member = MEMBERS.iter().find(|(owner, own, _)| *owner as u8 == part && is_same_key(own, name));
        member.map(|(.., member)| *member as u8)
    }

    fn get_other_member(&self, part: u8) -> Option<u8> {
        match Part::from_index(part) {
            Part::Text | Part::Data | Part::Image | Part::Audio => Some(part),
            Part::Structured | Part::Meta => Some(Part::Absent as u8),
            _ => None,
        }
    }

    fn list_members(&self, part: u8) -> Vec<(&'static str, u8)> {
        let members = MEMBERS[..WIRE_MEMBER_COUNT].iter().filter(|(owner, ..)| *owner as u8 == part);
        members.map(|(_, name, member)| (*name, *member as u8)).collect()
    }

    fn is_text(&self, part: u8) -> bool {
        part == Part::Text as u8
    }

    fn is_failure_variant(&self, name: &str) -> bool {
        self.failure_variants.contains(name)
    }

    fn get_call_model(&self, part: u8, callee: Node) -> Option<CallModel> {
        let has_word = |words: &NameSet| has_any_word(callee.word(), words);
        match Part::from_index(part) {
            _ if self.encoders.matches(callee) => Some(CallModel::Encoder),
            _ if self.writers.matches(callee) => Some(CallModel::Writer),
            _ if self.selectors.matches(callee) => Some(CallModel::Selector),
            Part::Data if has_word(&self.storage_words) => Some(CallModel::Consumer),
            Part::Data if has_word(&self.media_words) => Some(CallModel::Converter),
            _ => None,
        }
    }
}

/// A sample result. Each has `_meta`, and blocks of one type at most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
pub enum Scenario {
    Text,
    TextAndStructured,
    /// `content` is empty.
    Structured,
    Error,
    ErrorAndStructured,
    Image,
    Audio,
    ImageAndStructured,
}

/// What a flow may take for granted. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AssumptionLevel {
    Proved,
    Unrefuted,
    /// Settings may differ from their defaults.
    Configured,
}

impl AssumptionLevel {
    pub const ALL: [Self; 3] = [Self::Proved, Self::Unrefuted, Self::Configured];
}

/// A set of scenarios for each level, a byte each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ScenarioSet(u32);

impl ScenarioSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(0xff_ffff);

    pub fn from_scenarios(scenarios: &[Scenario]) -> Self {
        Self(scenarios.iter().map(|scenario| 0x01_0101 << *scenario as u32).sum())
    }

    /// Every scenario, in `level` and the levels after it.
    pub fn from_level(level: AssumptionLevel) -> Self {
        Self::ALL & Self(Self::ALL.0 << (8 * level as u32))
    }

    pub fn contains(self, level: AssumptionLevel, scenario: Scenario) -> bool {
        self.0 >> (8 * level as u32 + scenario as u32) & 1 == 1
    }

    /// Its members, the best level and the plainest scenario first.
    pub fn iter(self) -> impl Iterator<Item = (AssumptionLevel, Scenario)> {
        let levels = AssumptionLevel::ALL.into_iter();
        let pairs =
            levels.flat_map(|level| (0..8).filter_map(Scenario::from_repr).map(move |scenario| (level, scenario)));
        pairs.filter(move |(level, scenario)| self.contains(*level, *scenario))
    }

    /// The scenarios of `level`, at every level.
    pub fn with_level_everywhere(self, level: AssumptionLevel) -> Self {
        Self(0x01_0101 * (self.0 >> (8 * level as u32) & 0xff))
    }

    /// An absence is proved where a presence is refuted, and is not refuted where a presence is not proved.
    pub fn complement(self) -> Self {
        let [proved, unrefuted, ..] = (!self.0).to_le_bytes();
        Self(u32::from_le_bytes([unrefuted, proved, proved, 0]))
    }
}

impl BitAnd for ScenarioSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ScenarioSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
