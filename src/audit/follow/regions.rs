//! Splits the difference between two versions of a file by the innermost definition that each edit is in.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::edits::CONTEXT_LINES;
use super::files::TokenizedFile;
use super::symbols::get_definition_lines;
use super::{CitationTracker, TrackingResult, TrackingState};
use crate::registry::{CitedPart, CitedSelector, LineRange};
use crate::syntax::definitions::{Definition, DefinitionKind};
use crate::syntax::tokens::{Token, has_same_tokens};

/// The edits to one definition without those to its nested definitions, or the edits to a file's top level.
pub struct ChangedRegion {
    /// The file and symbol at the later commit.
    pub part: CitedPart,
    /// The lines of the definition at the later commit, or the edited lines at the top level.
    pub lines: Option<LineRange>,
    pub hunks: Vec<Hunk>,
    pub(super) definition: Option<Definition>,
    old_lines: Option<LineRange>,
    versions: Option<[Arc<TokenizedFile>; 2]>,
    is_cosmetic: OnceLock<bool>,
}

/// A unified hunk. Each pair is the old side and the new side.
#[derive(Default)]
pub struct Hunk {
    pub text: String,
    edited_lines: [Option<LineRange>; 2],
    shown_lines: [Option<LineRange>; 2],
}

impl Hunk {
    /// The added and removed lines, with their signs.
    pub fn iter_edits(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| line.starts_with(['+', '-', '!']))
    }
}

impl ChangedRegion {
    /// The whole change to one cited location, for code that cannot be split by definition.
    pub fn from_result(result: &TrackingResult) -> Self {
        let mut hunks: Vec<Hunk> = Vec::new();
        for line in result.hunks.split_inclusive('\n') {
            match hunks.last_mut().filter(|_| !line.starts_with("@@")) {
                Some(hunk) => hunk.text += line,
                None => hunks.push(Hunk { text: line.into(), ..Hunk::default() }),
            }
        }
        Self {
            part: result.now.as_ref().unwrap_or(&result.was).clone(),
            lines: result.lines,
            hunks,
            definition: None,
            old_lines: None,
            versions: None,
            is_cosmetic: false.into(),
        }
    }

    pub fn iter_edits(&self) -> impl Iterator<Item = &str> {
        self.hunks.iter().flat_map(Hunk::iter_edits)
    }

    /// Whether only comments or layout changed. Tokenises both versions of the file, unless the edited words differ.
    pub fn is_cosmetic(&self) -> bool {
        fn get_tokens(file: &TokenizedFile, lines: Option<LineRange>) -> &[Token] {
            lines.map_or(&[], |lines| &file.tokens().all[file.tokens().find_on_lines(lines.start, lines.end)])
        }
        *self.is_cosmetic.get_or_init(|| {
            let has_same_words = || self.list_code_words('-') == self.list_code_words('+');
            self.versions.as_ref().filter(|_| has_same_words()).is_some_and(|[old, new]| {
                let mut ranges = self.hunks.iter().map(|hunk| hunk.shown_lines);
                ranges.all(|[was, now]| has_same_tokens(get_tokens(old, was), get_tokens(new, now)))
            })
        })
    }

    /// Returns the sorted words of the edits that have `sign`, without whatever may be a comment.
    fn list_code_words(&self, sign: char) -> Vec<&str> {
        let lines = self
            .iter_edits()
            .filter_map(|line| line.strip_prefix(sign))
            .filter(|line| !line.trim_start().starts_with('*'));
        let code = lines.filter_map(|line| line.split(['#', '/']).next());
        let words = code.flat_map(|code| code.split(|c: char| !c.is_ascii_alphabetic())).filter(|word| word.len() > 2);
        let mut words: Vec<&str> = words.collect();
        words.sort_unstable();
        words
    }

    pub fn overlaps_old_lines(&self, lines: LineRange) -> bool {
        self.old_lines.is_some_and(|it| it.overlaps(lines))
    }

    pub fn overlaps_new_lines(&self, lines: LineRange) -> bool {
        self.lines.is_some_and(|it| it.overlaps(lines))
    }

    fn has_edit_in(&self, side: usize, lines: LineRange) -> bool {
        self.hunks.iter().any(|hunk| hunk.edited_lines[side].is_some_and(|it| it.overlaps(lines)))
    }
}

/// A line with its number, from 1.
type NumberedLine<'a> = (u32, &'a str);

/// Groups the lines of `file` by the symbol of their innermost definition. The top level has the empty symbol.
fn group_lines(file: &TokenizedFile) -> IndexMap<String, (Option<&Definition>, Vec<NumberedLine<'_>>)> {
    let mut definitions = file.definitions().iter().filter(|it| it.kind != DefinitionKind::Minor).peekable();
    let mut groups = IndexMap::from([(String::new(), (None, Vec::new()))]);
    let mut enclosing: Vec<(u32, usize)> = Vec::new();
    for (text, number) in file.get_text(file.get_all_lines()).zip(1..) {
        while enclosing.pop_if(|(end, _)| *end < number).is_some() {}
        while let Some(definition) = definitions.next_if(|it| it.first <= number) {
            let entry = groups.entry(definition.format_qualified_name());
            enclosing.push((definition.end, entry.index()));
            entry.or_insert((Some(definition), Vec::new()));
        }
        groups[enclosing.last().map_or(0, |(_, index)| *index)].1.push((number, text));
    }
    groups
}

/// Returns the regions that differ between `old` and `new`, in the order of `new`, then those that were deleted.
pub(super) fn diff_regions(old: &Arc<TokenizedFile>, new: &Arc<TokenizedFile>) -> Vec<Arc<ChangedRegion>> {
    let (before, after) = (group_lines(old), group_lines(new));
    let symbols = after.keys().chain(before.keys().filter(|symbol| !after.contains_key(*symbol)));
    let build_region = |symbol: &String| {
        let sides = [&before, &after].map(|groups| groups.get(symbol));
        let hunks = diff_lines(sides.map(|side| side.map_or(&[][..], |(_, lines)| lines)));
        let [old_definition, definition] = sides.map(|side| side.and_then(|(definition, _)| *definition));
        let get_lines = |definition: Option<&Definition>, side: usize| {
            let edited = hunks.iter().filter_map(|hunk| hunk.edited_lines[side]);
            definition.map(get_definition_lines).into_iter().chain(edited).reduce(join_ranges)
        };
        let selector =
            if symbol.is_empty() { CitedSelector::Whole } else { CitedSelector::Names(vec![symbol.clone()]) };
        let (old_lines, lines) = (get_lines(old_definition, 0), get_lines(definition, 1));
        (!hunks.is_empty()).then(|| ChangedRegion {
            part: CitedPart { file: new.path().into(), selector },
            lines,
            hunks,
            definition: definition.or(old_definition).cloned(),
            old_lines,
            versions: Some([old.clone(), new.clone()]),
            is_cosmetic: OnceLock::new(),
        })
    };
    symbols.filter_map(build_region).map(Arc::new).collect()
}

fn join_ranges(a: LineRange, b: LineRange) -> LineRange {
    LineRange { start: a.start.min(b.start), end: a.end.max(b.end) }
}

/// A line of a hunk, with its number on the old side and on the new side.
struct DiffLine<'a> {
    tag: ChangeTag,
    numbers: [Option<u32>; 2],
    text: &'a str,
}

/// Diffs two lists of lines whose numbers may have gaps. No hunk spans a gap, and none only edits blank lines.
fn diff_lines(sides: [&[NumberedLine]; 2]) -> Vec<Hunk> {
    let [before, after] = sides.map(|lines| lines.iter().map(|(_, text)| *text).collect::<Vec<_>>());
    if before == after {
        return Vec::new();
    }
    let mut runs: Vec<Vec<DiffLine>> = Vec::new();
    for group in group_diff_ops(capture_diff_slices(Algorithm::Patience, &before, &after), CONTEXT_LINES) {
        let mut previous: [Option<u32>; 2] = [None; 2];
        runs.push(Vec::new());
        for change in group.iter().flat_map(|operation| operation.iter_changes(&before, &after)) {
            let indices = [change.old_index(), change.new_index()];
            let numbers = [0, 1].map(|side| indices[side].map(|index| sides[side][index].0));
            if (0..2).any(|side| previous[side].zip(numbers[side]).is_some_and(|(a, b)| a + 1 != b)) {
                previous = [None; 2];
                runs.push(Vec::new());
            }
            previous = [0, 1].map(|side| numbers[side].or(previous[side]));
            let last = runs.len() - 1;
            runs[last].push(DiffLine { tag: change.tag(), numbers, text: change.value() });
        }
    }
    let has_edit = |run: &&Vec<DiffLine>| run.iter().any(|it| it.tag != ChangeTag::Equal && !it.text.trim().is_empty());
    runs.iter().filter(has_edit).map(|run| build_hunk(run)).collect()
}

fn build_hunk(lines: &[DiffLine]) -> Hunk {
    let get_ranges = |has_context: bool| {
        [0, 1].map(|side| {
            let selected = lines.iter().filter(|line| has_context || line.tag != ChangeTag::Equal);
            selected
                .filter_map(|line| line.numbers[side])
                .map(|it| LineRange { start: it, end: it })
                .reduce(join_ranges)
        })
    };
    let shown_lines = get_ranges(true);
    let [old, new] =
        shown_lines.map(|range| range.map_or("0,0".into(), |it| format!("{},{}", it.start, it.end + 1 - it.start)));
    let mut text = format!("@@ -{old} +{new} @@\n");
    text.extend(lines.iter().map(|line| format!("{}{}\n", line.tag, line.text)));
    Hunk { text, edited_lines: get_ranges(false), shown_lines }
}

/// A changed region inside a cited location.
pub struct CitedRegion {
    pub region: Arc<ChangedRegion>,
    /// The citation names the file or the type around the region, and not the region itself.
    pub is_enclosed: bool,
}

impl CitationTracker<'_> {
    /// Returns the changed regions of the file at `path`, which may be missing from either commit.
    pub fn diff_file(&self, path: &str) -> Vec<Arc<ChangedRegion>> {
        self.files.diff_regions(path, path).into_iter().filter(|region| !region.is_cosmetic()).collect()
    }

    /// Returns the regions that make `result` stale. There is at least one.
    pub fn find_cited_regions(&self, result: &TrackingResult) -> Vec<CitedRegion> {
        self.split_by_definition(result).filter(|regions| !regions.is_empty()).unwrap_or_else(|| {
            let region = Arc::new(ChangedRegion::from_result(result));
            vec![CitedRegion { region, is_enclosed: result.was.selector == CitedSelector::Whole }]
        })
    }

    fn split_by_definition(&self, result: &TrackingResult) -> Option<Vec<CitedRegion>> {
        let now = result.now.as_ref().filter(|_| result.state == TrackingState::Changed)?;
        let old = self.files.get_old_file(&result.was.normalize_path()?).ok()?;
        let new = self.files.find_successor(old).ok()??;
        if now.normalize_path()? != new.path() || new.definitions().is_empty() {
            return None;
        }
        let sides = [resolve_part(old, &result.was), resolve_part(new, now)];
        let select = |region: Arc<ChangedRegion>| {
            let cited = (0..2).flat_map(|side| sides[side].iter().map(move |cited| (side, cited)));
            let mut overlapping = cited.filter(|(side, cited)| region.has_edit_in(*side, cited.lines)).peekable();
            overlapping.peek()?;
            let name = region.definition.as_ref().map(|it| &it.name);
            let is_enclosed = overlapping
                .all(|(_, cited)| cited.is_container() && cited.definition.is_none_or(|it| Some(&it.name) != name));
            (!region.is_cosmetic()).then(|| CitedRegion { region: region.clone(), is_enclosed })
        };
        Some(self.files.diff_regions(old.path(), new.path()).into_iter().filter_map(select).collect())
    }
}

/// One range of a file that a citation names.
pub(super) struct CitedRange<'a> {
    pub lines: LineRange,
    /// Set if it is cited by name.
    pub definition: Option<&'a Definition>,
    is_whole_file: bool,
}

impl CitedRange<'_> {
    /// Whether it is a file or a type, which has members that the claim need not concern.
    pub fn is_container(&self) -> bool {
        self.is_whole_file || self.definition.is_some_and(|it| it.kind == DefinitionKind::Type)
    }
}

/// Returns the ranges of `file` that `part` names; none if it does not resolve.
pub(super) fn resolve_part<'a>(file: &'a TokenizedFile, part: &CitedPart) -> Vec<CitedRange<'a>> {
    let is_whole_file = part.selector == CitedSelector::Whole;
    let build_range = |lines, definition| CitedRange { lines, definition, is_whole_file };
    match &part.selector {
        CitedSelector::Names(names) => {
            let definitions = file.file.resolve_symbols(names).unwrap_or_default().into_iter().flat_map(|it| it.1);
            definitions.map(|it| build_range(get_definition_lines(it), Some(it))).collect()
        }
        selector => file
            .file
            .resolve_selector(selector)
            .unwrap_or_default()
            .into_iter()
            .map(|it| build_range(it, None))
            .collect(),
    }
}
