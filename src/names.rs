//! Spells names, and suggests similar ones for an unknown name.

use anyhow::{Error, anyhow};

/// Builds the error for an unknown `name` of some `kind`. It lists the similar names in `known`, else all if at most 50.
pub fn build_unknown_name_error<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<&str> = known.into_iter().collect();
    match find_similar_names(name, known.iter().copied()) {
        similar if !similar.is_empty() => anyhow!("unknown {kind} `{name}`; the nearest: {}", similar.join(", ")),
        _ if known.is_empty() => anyhow!("unknown {kind} `{name}`; there are none"),
        _ if known.len() <= 50 => anyhow!("unknown {kind} `{name}`; choose from: {}", known.join(", ")),
        _ => anyhow!("unknown {kind} `{name}`, and none of the {} known is similar", known.len()),
    }
}

/// Returns up to three names in `known` that are similar to `name`, whole or in their last segment, best first.
pub fn find_similar_names<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    rank_by_similarity(name, known).take_while(|(score, _)| *score >= 0.55).take(3).map(|(_, name)| name).collect()
}

/// Returns the name in `known` that is most similar to `name`, however low its similarity.
pub fn find_closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    rank_by_similarity(name, known).next().map(|(_, name)| name)
}

/// Returns each name in `known` with its similarity to `name`, from 1 down to 0.
fn rank_by_similarity<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (f64, &'a str)> {
    let name = name.to_lowercase();
    let get_similarity = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let parts =
            std::iter::once(&*candidate).chain(candidate.rsplit(['.', '/']).next()).chain(candidate.rsplit('/').next());
        let similarity = parts.map(|part| strsim::normalized_damerau_levenshtein(&name, part)).fold(0.0, f64::max);
        if name.len() > 2 && candidate.contains(&name) { similarity.max(0.6) } else { similarity }
    };
    let mut scored: Vec<(f64, &str)> =
        known.into_iter().map(|candidate| (get_similarity(candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter()
}

pub fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
