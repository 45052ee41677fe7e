//! What the bytes around a word allow it to be, so that a search parses only the function bodies that may matter.

use super::word_filter::{ASSIGNED, Usage, WRITTEN, classify_usage, is_assigned, is_word_byte};

/// A necessary condition on the occurrences that give a search its results.
pub type OccurrenceFilter<'f> = &'f (dyn Fn(Occurrence) -> bool + Sync);

/// One occurrence of a word in the text of a function body.
#[derive(Clone, Copy)]
pub struct Occurrence<'t> {
    pub before: &'t [u8],
    pub after: &'t [u8],
    /// The body may have a pattern or an import, in which a bare word names a member.
    pub(super) may_be_in_pattern: bool,
}

impl<'t> Occurrence<'t> {
    /// Here [`ASSIGNED`] also covers a variable.
    pub(super) fn get_usage(self) -> Usage {
        let after = self.after.trim_ascii_start();
        // The target of a loop, or the end of a pattern.
        let is_bound = matches!(after, [b'i', b'n', b' ', ..] | [b'o', b'f', b' ', ..] | [b'}' | b']', ..]);
        classify_usage(self.before, after)
            | if is_assigned(after) { ASSIGNED } else { 0 }
            | if is_bound { WRITTEN } else { 0 }
    }

    /// Whether it follows a dot, a path separator or a quote.
    pub fn is_qualified(self) -> bool {
        matches!(self.before.trim_ascii_end(), [.., b'.' | b'"' | b'\'' | b'`' | b'#'] | [.., b':', b':'])
    }

    /// False only if it is neither a member nor a quoted string.
    pub fn may_be_member(self) -> bool {
        let before = self.before.trim_ascii_end();
        let starts_item = matches!(before, [] | [.., b'{' | b'(' | b',' | b'/'])
            || self.before[before.len()..].contains(&b'\n')
            || matches!(get_last_word(before), b"import" | b"mut" | b"ref" | b"type");
        let is_operand = matches!(self.after, [b'.' | b'(' | b'[' | b'?' | b'!' | b'<', ..] | [b' ', b'{', ..]);
        let starts_sentence = matches!((self.before, self.after), ([.., b'"' | b'\'' | b'`'], [b' ', ..]));
        (self.is_qualified() && !starts_sentence) || (self.may_be_in_pattern && starts_item && !is_operand)
    }

    /// False only if it is neither assigned nor a key.
    pub fn may_be_written(self) -> bool {
        self.get_usage() & (WRITTEN | ASSIGNED) != 0
    }

    /// False only if it is no member that is assigned.
    pub fn may_be_assigned_member(self) -> bool {
        self.is_qualified() && self.may_be_written()
    }

    /// The word before it in a path such as `Type::word`.
    pub fn get_path_qualifier(self) -> Option<&'t str> {
        str::from_utf8(get_last_word(self.before.strip_suffix(b"::")?)).ok()
    }

    /// False only if nothing is assigned to a member or an element of it, and no method that `is_store` is called on it.
    pub fn may_receive_store(self, is_store: impl Fn(&str) -> bool) -> bool {
        const MAX_CLOSER_COUNT: usize = 200;
        let is_closer = |byte: &&u8| byte.is_ascii_whitespace() || b")]?!\"'`".contains(byte);
        let closer_count = self.after.iter().take(MAX_CLOSER_COUNT).take_while(is_closer).count();
        match &self.after[closer_count..] {
            [b'.', rest @ ..] | [b':', b':', rest @ ..] => {
                let (name, rest) = rest.split_at(rest.iter().take_while(|byte| is_word_byte(**byte)).count());
                name.is_empty()
                    || name == b"await"
                    || !matches!(rest, [b'(' | b'.', ..])
                    || str::from_utf8(name).is_ok_and(is_store)
            }
            // An index, a comment, a line continuation, or the key of a reflective access.
            [b'[' | b'/' | b'#' | b'\\', ..] | [b',', b' ', b'"' | b'\'', ..] => true,
            _ => closer_count == MAX_CLOSER_COUNT,
        }
    }
}

fn get_last_word(text: &[u8]) -> &[u8] {
    text.rsplit(|byte| !is_word_byte(*byte)).next().unwrap_or_default()
}
