//! What the index learns from a file without parsing it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::word_filter::WordFilter;
use crate::languages::{CommentSyntax, Language, names_unshipped_path};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileSummary {
    #[serde(skip)]
    pub words: WordFilter,
    /// The import specifiers that look like paths of tests or examples.
    pub unshipped_imports: Vec<String>,
    /// The modules that the file declares under a build condition.
    pub conditional_modules: Vec<String>,
}

impl FileSummary {
    pub fn new(text: &str, language: Option<Language>) -> Self {
        let code = find_code_ranges(text, language);
        let Some(language) = language else {
            return Self { words: WordFilter::new(text.as_bytes(), &code, std::iter::empty()), ..Self::default() };
        };
        let support = language.support();
        let imports = support.scan_imports(text);
        let packages = imports.iter().filter_map(|specifier| support.get_package_part(specifier));
        let unshipped_imports = imports.iter().filter(|specifier| names_unshipped_path(language, specifier));
        Self {
            words: WordFilter::new(text.as_bytes(), &code, packages),
            unshipped_imports: unshipped_imports.map(|specifier| specifier.to_string()).collect(),
            conditional_modules: support.scan_conditional_modules(text).into_iter().map(str::to_owned).collect(),
        }
    }

    /// The slots of the word filter follow the other fields at a fixed width, which decodes far faster than varints.
    pub fn encode(&self) -> Option<Vec<u8>> {
        let mut bytes = postcard::to_vec(self).ok()?;
        bytes.extend(self.words.slots.iter().flat_map(|slot| slot.to_le_bytes()));
        Some(bytes)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (summary, slots) = postcard::take_from_bytes::<Self>(bytes).ok()?;
        let slots = slots.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Some(Self { words: WordFilter { slots }, ..summary })
    }
}

/// Returns the ranges of `text` that remain without the lines that are certainly comments.
pub fn find_code_ranges(text: &str, language: Option<Language>) -> Vec<Range<usize>> {
    const C_STYLE: CommentSyntax = CommentSyntax { line_prefix: "//", has_block_comments: true, code_markers: &[] };
    let syntax = language.map_or(C_STYLE, |language| language.support().comment_syntax());
    let mut ranges = Vec::new();
    let (mut code_start, mut line_start, mut in_block) = (0, 0, false);
    for line_end in memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1).chain([text.len()]) {
        let line = text[line_start..line_end].trim_ascii();
        // Each line of a block must start with `*`, since `/*` inside a multi-line string opens none.
        in_block = syntax.has_block_comments && (line.starts_with("/*") || in_block && line.starts_with('*'));
        if in_block || line.starts_with(syntax.line_prefix) {
            let block_end = memchr::memchr_iter(b'/', line.as_bytes()).find(|offset| line[..*offset].ends_with('*'));
            in_block &= block_end.is_none();
            if block_end.is_none_or(|offset| offset + 1 == line.len())
                && !syntax.code_markers.iter().any(|marker| line.contains(marker))
            {
                ranges.extend((code_start < line_start).then_some(code_start..line_start));
                code_start = line_end;
            }
        }
        line_start = line_end;
    }
    ranges.push(code_start..text.len());
    ranges
}
