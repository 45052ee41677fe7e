//! Matches identifiers against the word lists of `registry/results/sinks.toml`, in any spelling.

use heck::ToSnakeCase;

use crate::analysis::NameSet;

pub fn has_key(keys: &NameSet, key: &str) -> bool {
    keys.contains(&key.to_snake_case())
}

pub fn has_any_word(name: &str, words: &NameSet) -> bool {
    name.to_snake_case().split('_').any(|word| words.contains(word))
}
