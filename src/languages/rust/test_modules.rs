//! Finds inline test modules without parsing, so that no search reads them.

use std::borrow::Cow;
use std::ops::Range;

const TEST_ATTRIBUTE: &str = "#[cfg(test)]";

/// Returns `text` with only the line breaks of the body of each `#[cfg(test)] mod`.
pub fn remove_test_modules(text: &str) -> Cow<'_, str> {
    let bodies = find_test_modules(text);
    if bodies.is_empty() {
        return text.into();
    }
    let (mut output, mut offset) = (String::new(), 0);
    for body in bodies {
        output += &text[offset..body.start];
        offset = body.end;
        output.extend(text[body].matches('\n'));
    }
    (output + &text[offset..]).into()
}

/// The ranges between the braces of the outermost test modules.
fn find_test_modules(text: &str) -> Vec<Range<usize>> {
    let mut bodies = Vec::new();
    let Some(last_start) = memchr::memmem::rfind(text.as_bytes(), TEST_ATTRIBUTE.as_bytes()) else { return bodies };
    let mut offsets = iter_punctuation(text);
    while let Some(offset) = offsets.next().filter(|offset| *offset <= last_start) {
        let item = text[offset..].strip_prefix(TEST_ATTRIBUTE).and_then(|item| item.trim_start().strip_prefix("mod "));
        let Some(body) = item.and_then(|name| name.trim_start_matches(is_word_character).strip_prefix(" {")) else {
            continue;
        };
        let mut depth = 0;
        let is_end = |offset: &usize| {
            let byte = text.as_bytes()[*offset];
            depth += i64::from(byte == b'{') - i64::from(byte == b'}');
            depth == 0
        };
        bodies.extend(offsets.find(is_end).map(|end| text.len() - body.len()..end));
    }
    bodies
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The offset of each brace and `#` outside comments and literals.
fn iter_punctuation(text: &str) -> impl Iterator<Item = usize> {
    let (bytes, mut offset) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let start = offset + bytes.get(offset..)?.iter().position(|byte| b"{}#/\"'".contains(byte))?;
            offset = start + 1;
            offset += match &bytes[start..] {
                [b'/', b'/', rest @ ..] => memchr::memchr(b'\n', rest)?,
                [b'/', b'*', rest @ ..] => 1 + measure_block_comment(rest)?,
                [b'"', rest @ ..] => measure_string(&bytes[..start], rest)?,
                [b'\'', b'\\', _, rest @ ..] => 3 + memchr::memchr(b'\'', rest)?,
                [b'\'', _, b'\'', ..] => 2,
                [b'\'', 0x80..=0xff, rest @ ..] if text[offset..].chars().nth(1) == Some('\'') => {
                    2 + memchr::memchr(b'\'', rest)?
                }
                // A lifetime or a division.
                [b'\'' | b'/', ..] => 0,
                _ => return Some(start),
            };
        }
    })
}

/// The length of the rest of a block comment, which `text` continues.
fn measure_block_comment(text: &[u8]) -> Option<usize> {
    let (mut depth, mut length) = (1, 0);
    while depth > 0 {
        let step = match text.get(length..length + 2)? {
            b"/*" => 1,
            b"*/" => -1,
            _ => 0,
        };
        depth += step;
        length += if step == 0 { 1 } else { 2 };
    }
    Some(length)
}

/// The length of the rest of a string, whose opening quote is between `before` and `text`.
fn measure_string(before: &[u8], text: &[u8]) -> Option<usize> {
    let hash_count = before.iter().rev().take_while(|byte| **byte == b'#').count();
    if before[..before.len() - hash_count].ends_with(b"r") {
        let terminator = [b"\"", &before[before.len() - hash_count..]].concat();
        return Some(memchr::memmem::find(text, &terminator)? + terminator.len());
    }
    let mut length = 0;
    loop {
        length += memchr::memchr2(b'"', b'\\', text.get(length..)?)?;
        if text[length] == b'"' {
            return Some(length + 1);
        }
        length += 2;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[rustfmt::skip]
    const STATEMENTS: &[&str] = &[
        "f('{', '}', '\"', '\\'', '\\u{7d}', 'é','}', b'}');", "fn g<'a>(x: &'a str) { x / 2; }", "// } \" '\n", "/* } /* \" */ { */",
        "f(\"}\\\"\\\\\");", "f(r\"}\\\", br##\"\n}\"# \"##);", "f(\"\n#[cfg(test)]\nmod quoted { text }\");", "#[cfg(test)]\nmod other;",
    ];

    fn generate_code() -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(STATEMENTS), 0..6).prop_map(|statements| statements.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_the_body_of_a_test_module_is_removed(before in generate_code(), body in generate_code(), after in generate_code()) {
            let wrap = |body: &str| format!("{before}#[cfg(test)]\r\nmod tests {{{body}}}{after}");
            let text = wrap(&body);
            prop_assert_eq!(remove_test_modules(&text), wrap(&body.matches('\n').collect::<String>()));
        }

        #[test]
        fn any_text_keeps_its_line_count(text in "(#\\[cfg\\(test\\)\\] mod t \\{|[{}/*\"'\\\\r#é\n]){0,24}") {
            prop_assert_eq!(remove_test_modules(&text).matches('\n').count(), text.matches('\n').count());
        }
    }
}
