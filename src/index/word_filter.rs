//! A compact set of the words in a file, so that a search opens only the files that may contain its words.

use std::hash::Hasher;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// How a word is used, as a set of bits. Each is a necessary condition that the neighbouring bytes decide.
pub type Usage = u32;

/// The word occurs.
pub const PRESENT: Usage = 1;
/// The word may be a member name, a key or a string literal.
pub const ACCESSED: Usage = 2;
/// The word may be assigned, or be a key, a shorthand property or a keyword argument.
pub const WRITTEN: Usage = 4;
/// The word may start the specifier of an import.
pub const IMPORTED: Usage = 8;

/// The word may be the name of a member that is assigned.
pub const ASSIGNED: Usage = 16;
/// The word may be in the header of a class, or be renamed by an import.
pub const EXTENDED: Usage = 32;
/// The word may be the name of a function, where that is defined.
pub const DEFINED: Usage = 64;
/// The word may be called or constructed, or be renamed by a pattern.
pub const CALLED: Usage = 128;

/// A word that stands for any wildcard import in a file.
pub const WILDCARD_IMPORT: &str = "__wildcard_import__";

/// A word that follows `type` or `as` has an entry for its pair with this.
const ALIAS_MARK: &str = "__alias__";

/// The words that start the header of a class.
pub const CLASS_KEYWORDS: [&str; 5] = ["class", "impl", "interface", "trait", "record"];

const USAGE_MASK: u32 = 0xff;

/// A hash set of a text's words, and of each pair of words that a `/` joins.
///
/// It is an open-addressing table. A slot holds 24 bits of the hash above the word's [`Usage`], or 0 if it is empty.
#[derive(Debug, Clone, Default)]
pub struct WordFilter {
    pub(super) slots: Box<[u32]>,
}

/// The hashes of the words of a search string.
#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub struct WordHashes(pub(super) Vec<u32>);

impl WordHashes {
    pub fn new(needle: &str) -> Self {
        let mut hashes = Vec::new();
        for_each_word(needle.as_bytes(), 0..needle.len(), |hash, _| hashes.push(hash));
        Self(hashes)
    }

    /// The needle for a declaration of `name` as an alias.
    pub fn for_alias(name: &str) -> Self {
        Self(vec![hash_pair(hash_word(ALIAS_MARK.as_bytes()), hash_word(name.as_bytes()))])
    }
}

impl WordFilter {
    /// Indexes the words in the `code` ranges of `text`, and marks the first word of each of `imports`.
    pub fn new<'i>(text: &[u8], code: &[Range<usize>], imports: impl Iterator<Item = &'i str>) -> Self {
        let mut entries = Vec::with_capacity(text.len() / 8);
        let (mut header_end, mut alias_start, mut has_wildcard) = (0, usize::MAX, false);
        for range in code {
            for_each_word(text, range.clone(), |hash, word| {
                let Some(word) = word else { return entries.push(hash | PRESENT) };
                let after = &text[word.end..];
                let is_extended = word.start < header_end || after.starts_with(b" as ");
                entries
                    .push(hash | classify_usage(&text[..word.start], after) | if is_extended { EXTENDED } else { 0 });
                if word.start == alias_start {
                    entries.push(hash_pair(hash_word(ALIAS_MARK.as_bytes()), hash_word(&text[word.clone()])) | PRESENT);
                }
                match &text[word.clone()] {
                    b"as" | b"type" => alias_start = text.len() - after.trim_ascii_start().len(),
                    keyword if CLASS_KEYWORDS.iter().any(|class| class.as_bytes() == keyword) => {
                        header_end = word.end + get_header_length(after)
                    }
                    b"export" | b"import" => has_wildcard |= after.starts_with(b" *"),
                    b"use" => has_wildcard |= may_have_glob(after),
                    _ => {}
                }
            });
        }
        entries
            .extend(WordHashes::new(WILDCARD_IMPORT).0.into_iter().filter(|_| has_wildcard).map(|hash| hash | PRESENT));
        let mut filter = Self::from_entries(&entries);
        for hash in imports.filter_map(|specifier| WordHashes::new(specifier).0.into_iter().next()) {
            let slot = &mut filter.slots[filter.find_slot(hash)];
            *slot |= if *slot == 0 { 0 } else { IMPORTED };
        }
        // The first table has room for every occurrence, and the second for the distinct words.
        entries.clear();
        entries.extend(filter.slots.iter().filter(|slot| **slot != 0));
        Self::from_entries(&entries)
    }

    fn from_entries(entries: &[u32]) -> Self {
        let mut filter = Self { slots: vec![0; entries.len() * 3 / 2 + 1].into() };
        for entry in entries {
            filter.slots[filter.find_slot(entry & !USAGE_MASK)] |= entry;
        }
        filter
    }

    /// Returns the index of the slot that holds `hash`, else of an empty slot.
    fn find_slot(&self, hash: u32) -> usize {
        let start = ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize;
        let is_end = |index: &usize| self.slots[*index] == 0 || self.slots[*index] & !USAGE_MASK == hash;
        (start..self.slots.len()).chain(0..start).find(is_end).unwrap_or(start)
    }

    /// Returns the usage of the first word of `needle`, or 0 if the text lacks any of its words.
    pub fn get_usage(&self, needle: &WordHashes) -> Usage {
        let get_word_usage = |hash: &u32| self.slots.get(self.find_slot(*hash)).map_or(0, |slot| slot & USAGE_MASK);
        match needle.0.split_first() {
            None => USAGE_MASK,
            Some((first, rest)) => match get_word_usage(first) {
                usage if usage != 0 && rest.iter().all(|hash| get_word_usage(hash) != 0) => usage,
                _ => 0,
            },
        }
    }
}

/// Returns the usage of the word between `before` and `after`.
pub fn classify_usage(before: &[u8], after: &[u8]) -> Usage {
    let (before, after) = (before.trim_ascii_end(), after.trim_ascii_start());
    let is_member = matches!(before, [.., b':', b':']) || before.ends_with(b".") && !before.ends_with(b"..");
    let is_quoted = matches!(before.last(), Some(b'"' | b'\'' | b'`' | b'#'));
    let has_type_parameters = after.starts_with(b"[")
        && [&b"class"[..], b"def", b"func", b"type"].iter().any(|keyword| before.ends_with(keyword));
    let is_dereferenced = matches!(after, [b'.' | b'[', ..]) && !after.starts_with(b"...") && !has_type_parameters;
    let is_plain_call =
        after.starts_with(b"(") && (matches!(before.last(), Some(b'=' | b'(')) || ends_with_call_keyword(before));
    let is_plain = is_dereferenced || is_plain_call;
    let is_written = if is_member {
        is_assigned(after) || matches!(after, [b',' | b':', ..]) && !after.starts_with(b"::")
    } else {
        !is_plain && (!after.starts_with(b")") || is_assigned(after))
    };
    let is_path_root = after.starts_with(b"::") && !matches!(before, [.., last, b':', b':'] if is_word_byte(*last));
    let is_called = matches!(after, [b'(' | b'{' | b'<' | b'?' | b'!', ..] | [b':', b' ', ..] | [b':', b':', b'<', ..])
        || before.ends_with(b"new");
    PRESENT
        | if is_called { CALLED } else { 0 }
        | if is_member || is_quoted || !is_plain { ACCESSED } else { 0 }
        | if is_written || before.ends_with(b"++") || before.ends_with(b"--") { WRITTEN } else { 0 }
        | if (is_member && is_assigned(after)) || (is_quoted && after.get(1) == Some(&b']') && is_assigned(&after[1..]))
        {
            ASSIGNED
        } else {
            0
        }
        | if !is_member && !is_plain && starts_function(after) { DEFINED } else { 0 }
        | if is_path_root { IMPORTED } else { 0 }
}

/// Whether `after`, which follows a name, may give that name a parameter list or a function value.
fn starts_function(after: &[u8]) -> bool {
    match after {
        [b'(' | b'<' | b'[', ..] | [b'?', b'(', ..] => true,
        [b':' | b'=', value @ ..] => {
            let value = value.trim_ascii_start();
            let is_arrow = value.windows(2).take(24).any(|pair| pair == b"=>");
            is_arrow || [&b"("[..], b"<", b"async", b"function", b"lambda"].iter().any(|start| value.starts_with(start))
        }
        _ => false,
    }
}

/// Returns the length of the class header at the start of `text`, which ends where a line opens the body.
fn get_header_length(text: &[u8]) -> usize {
    const MAX_HEADER_LENGTH: usize = 1000;
    let text = &text[..text.len().min(MAX_HEADER_LENGTH)];
    text.windows(2).position(|pair| matches!(pair, [b'{' | b':' | b'}' | b';', b'\n' | b'\r'])).unwrap_or(text.len())
}

/// Whether `text`, which follows the word `use`, may start with a tree of paths of which one ends in `*`.
fn may_have_glob(text: &[u8]) -> bool {
    const MAX_TREE_LENGTH: usize = 20_000;
    let is_tree_byte = |byte: &&u8| is_word_byte(**byte) || byte.is_ascii_whitespace() || b":,{}#$".contains(byte);
    let length = text.iter().take(MAX_TREE_LENGTH).take_while(is_tree_byte).count();
    // A comment may hide the rest of the tree.
    matches!(text.get(length), Some(b'*' | b'/')) && text[..length].contains(&b':')
}

fn ends_with_call_keyword(before: &[u8]) -> bool {
    before.ends_with(b" await") || before.ends_with(b" new") || before.ends_with(b" return")
}

/// Whether `after` starts with an assignment operator, possibly after the end of a pattern.
pub fn is_assigned(after: &[u8]) -> bool {
    let is_prefix = |byte: &&u8| matches!(byte, b')' | b']' | b'!' | b' ');
    let operator = &after[after.iter().take(8).take_while(is_prefix).count()..];
    match operator {
        [b'=', b'=' | b'>', ..] => false,
        [b'=', ..] => !after.starts_with(b"!="),
        [b'+', b'+', ..] | [b'-', b'-', ..] => true,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'|' | b'&' | b'^', b'=', ..] => true,
        [first @ (b'?' | b'|' | b'&' | b'*' | b'/' | b'<' | b'>'), second, b'=', ..] => first == second,
        _ => false,
    }
}

/// Returns the offset of each occurrence of `needle` as whole words in `text`.
pub fn find_offsets<'t>(text: &'t [u8], needle: &'t [u8]) -> impl Iterator<Item = usize> {
    let is_joined = |outer: Option<&u8>, inner: Option<&u8>| {
        outer.zip(inner).is_some_and(|(a, b)| is_word_byte(*a) && is_word_byte(*b))
    };
    memchr::memmem::find_iter(text, needle).filter(move |start| {
        !is_joined(text[..*start].last(), needle.first()) && !is_joined(text.get(start + needle.len()), needle.last())
    })
}

/// Returns each occurrence of `needle` as whole words in `text`, as the text before and after it on its line.
pub fn find_occurrences<'t>(text: &'t [u8], needle: &'t str) -> impl Iterator<Item = (&'t [u8], &'t [u8])> {
    const CONTEXT_BYTES: usize = 200;
    find_offsets(text, needle.as_bytes()).filter_map(move |start| {
        let end = start + needle.len();
        let before = text[start.saturating_sub(CONTEXT_BYTES)..start].rsplit(|byte| *byte == b'\n').next()?;
        let after = text[end..text.len().min(end + CONTEXT_BYTES)].split(|byte| *byte == b'\n').next()?;
        Some((before, after))
    })
}

pub fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// Calls `visit` with the hash and range of each word in `text[range]`, and with the hash of each joined pair.
///
/// Word boundaries are found 64 bytes at a time, since a branch per byte would cost as much as inflating the blob.
fn for_each_word(text: &[u8], range: Range<usize>, mut visit: impl FnMut(u32, Option<Range<usize>>)) {
    let (mut start, mut carry) = (0, 0);
    let (mut previous_end, mut previous_hash) = (usize::MAX, 0u64);
    let (blocks, tail) = text[range.clone()].as_chunks::<64>();
    let mut padded_tail = [0; 64];
    padded_tail[..tail.len()].copy_from_slice(tail);
    for (block_index, block) in blocks.iter().chain([&padded_tail]).enumerate() {
        let mask = get_word_mask(block);
        let mut boundaries = mask ^ (mask << 1 | carry);
        carry = mask >> 63;
        while boundaries != 0 {
            let bit = boundaries.trailing_zeros();
            boundaries &= boundaries - 1;
            let offset = range.start + block_index * 64 + bit as usize;
            if mask >> bit & 1 == 1 {
                start = offset;
                continue;
            }
            let hash = hash_word(&text[start..offset]);
            visit(truncate_hash(hash), Some(start..offset));
            if previous_end == start.wrapping_sub(1) && text.get(previous_end) == Some(&b'/') {
                visit(hash_pair(previous_hash, hash), None);
            }
            (previous_end, previous_hash) = (offset, hash);
        }
    }
}

/// Returns one bit per byte of `block`, set if the byte is part of a word.
fn get_word_mask(block: &[u8; 64]) -> u64 {
    /// Multiplying by this gathers the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from(is_word_byte(byte)));
    let octets = flags.as_chunks::<8>().0.iter().map(|octet| u64::from_le_bytes(*octet).wrapping_mul(GATHER) >> 56);
    octets.enumerate().fold(0, |mask, (index, octet)| mask | octet << (8 * index))
}

fn truncate_hash(hash: u64) -> u32 {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 & !USAGE_MASK
}

fn hash_pair(first: u64, second: u64) -> u32 {
    truncate_hash(second ^ first.rotate_left(17))
}

fn hash_word(word: &[u8]) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(word);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn get_usage(text: &str, needle: &str) -> Usage {
        let code = 0..text.len();
        WordFilter::new(text.as_bytes(), &[code], std::iter::empty()).get_usage(&WordHashes::new(needle))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn filter_has_no_false_negatives(
            before in "[a-z/ .é]{0,150}", needle in "[a-z_]{1,12}(/[a-zA-Z]{1,9}){0,2}", after in "[a-z/ .]{0,70}"
        ) {
            let text = format!("{before}\"{needle}\"{after}");
            prop_assert!(find_occurrences(text.as_bytes(), &needle).next().is_some());
            prop_assert!(get_usage(&text, &needle) & ACCESSED != 0);
        }
    }

    #[test]
    fn partial_word_does_not_match() {
        assert_eq!(find_occurrences(b"list_tools_now", "list_tools").count(), 0);
        assert_eq!(get_usage("tools and call", "tools/call"), 0);
    }

    #[test]
    fn writes_are_told_from_reads() {
        for text in [
            "a.x = 1",
            "a.x ??= 1",
            "a.x += 1",
            "a.x, a.y = f()",
            "f(x=1)",
            "({x})",
            "{\n x // c\n}",
            "a['x'] = 1",
            "a.x: int = 1",
            "func x[T any]()",
        ] {
            assert_ne!(get_usage(text, "x") & WRITTEN, 0, "{text}");
        }
        for text in ["a.x == 1", "a.x != 1", "a.x()", "x.y = 1", "f(x)", "a.x <= 1"] {
            assert_eq!(get_usage(text, "x") & WRITTEN, 0, "{text}");
        }
    }
}
