//! Parsers for the options that take one of a fixed set of values.

use std::str::FromStr;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::languages::Language;

/// A value of `--format`. Each command accepts a subset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Text for a terminal
    Table,
    /// The whole result, as one JSON object
    Json,
    /// The proposed entry, as data/clients.json holds it
    Registry,
    /// The registry's Markdown card, with what the registry holds about the client
    Card,
    /// One self-contained page for reviewing the read
    Html,
    /// A report for a comment or an issue
    Markdown,
    /// Annotations for GitHub Actions, and the job summary
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The file to add verdicts to, for repin --accept
    Review,
}

impl Format {
    pub const TABLE_OR_JSON: &[Self] = &[Self::Table, Self::Json];

    /// Returns a parser that accepts only `formats`.
    pub fn build_parser(formats: &[Self]) -> impl TypedValueParser<Value = Self> {
        PossibleValuesParser::new(formats.iter().filter_map(Self::to_possible_value))
            .try_map(|name| Self::from_str(&name, false))
    }
}

/// Returns a parser for an enum of a lower layer, which does not depend on `clap`.
pub fn build_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

/// Returns a parser for the name of an analysed language.
pub fn build_language_parser() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(Language::ALL.map(Language::name)).try_map(|name| name.parse())
}
