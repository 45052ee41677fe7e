//! The record of the search behind an absence, and the gaps that keep it from being proved.

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use indexmap::IndexSet;

use super::evidence::{build_evidence, get_label};
use super::grader::{Grade, Grader};
use super::report::{Role, Row, RowGap, SearchRecord, SourceRange, Status};
use super::row::{build_row_gap, describe_gap};
use crate::analysis::{Gap, GapKind, is_compound};
use crate::catalog::{Capability, FileScope, NO_SDK, Needs, SignalKind, Verb};
use crate::detect::{Signal, UNDECLARED_MODE};
use crate::index::SourceFile;
use crate::names::capitalize;
use crate::paths::is_within;

const MAX_NEAR_MISS_COUNT: usize = 12;

impl<'p> Grader<'_, 'p> {
    pub(super) fn explain_absence(&self, capability: &'p Capability, row: &mut Row) {
        let detector = self.detector;
        let rules = capability.full.iter().chain(capability.partial.iter());
        let kinds: Vec<_> = rules.flat_map(|rule| rule.signals()).collect();
        let mut rejected = detector.rejected.borrow().clone();
        rejected.retain(|rejected| kinds.iter().any(|kind| kind.subject == rejected.kind.subject));
        let mut near_misses: Vec<_> =
            rejected.iter().map(|rejected| build_evidence(rejected.site, Role::NearMiss, &rejected.reason)).collect();
        let signals = detector.signals.borrow().clone();
        let failed = signals.iter().filter(|signal| kinds.contains(&signal.kind));
        near_misses
            .extend(failed.map(|signal| build_evidence(signal.site, Role::NearMiss, self.explain_failure(signal))));
        near_misses.sort_by_key(|near_miss| near_miss.path.clone());
        near_misses.dedup_by_key(|near_miss| near_miss.path.clone());
        near_misses.truncate(MAX_NEAR_MISS_COUNT);
        let other_era = rejected.iter().filter(|rejected| {
            detector.protocol.get_message(rejected.kind.subject).is_some_and(|message| message.era.is_some())
        });
        let mut gates = other_era
            .map(|rejected| detector.reachability.evaluate(rejected.site))
            .filter(|gate| gate.is_never())
            .filter_map(|gate| gate.cause);
        row.gates.extend(gates.next().map(|gate| build_evidence(gate, Role::Guard, "excludes this revision")));

        let mut expected = capability
            .full
            .iter()
            .filter(|rule| self.is_on_era(rule))
            .flat_map(|rule| rule.signals())
            .chain(capability.modern_all.iter().map(|name| name.kind()));
        let absent = expected.find(|kind| self.prove_signal(*kind, capability, None).reachability.is_never());
        row.reason = match absent {
            Some(kind) if rejected.iter().any(|own| own.kind == kind && own.reason == UNDECLARED_MODE) => {
                format!("{}.", capitalize(UNDECLARED_MODE))
            }
            Some(kind) => format!("No live code {}.", self.describe_absent_signals(&row.row, capability, kind)),
            None if capability.full.iter().any(|rule| self.is_on_era(rule)) => "No live code gives it.".to_owned(),
            None if capability.top_level_only => {
                let package = &self.clients.groups[self.ranked_groups[0]].package;
                let scope = if package.is_empty() { String::new() } else { format!(" in {package}") };
                format!("It needs a revision that the client{scope} does not speak.")
            }
            None => "It does not exist on this revision.".to_owned(),
        };
        row.evidence = vec![build_evidence(self.get_main_build().site, Role::Surface, "builds the client")];
        let searched_for = self.list_searched_words(&kinds);
        if let Some((gap, question)) = self.find_search_gap(capability, &kinds, &searched_for) {
            row.abstain([Status::Unsupported, Status::Full], gap, question);
        }
        let files = detector
            .index
            .files()
            .iter()
            .filter(|file| file.language == Some(detector.sdks.language) && file.get_failure().is_none());
        row.receipt = Some(SearchRecord { searched_for, files_searched: files.count(), near_misses });
    }

    /// The absent signal `first`, and the other requests in the namespace of the row `id` for which the search found no match at all.
    fn describe_absent_signals(&self, id: &str, capability: &'p Capability, first: SignalKind<'p>) -> String {
        let detector = self.detector;
        let is_absent = |kind: &SignalKind<'p>| {
            *kind != first
                && kind.verb == Verb::Sends
                && kind.subject.split_once('/').is_some_and(|(namespace, _)| id.ends_with(namespace))
                && detector.find_signals(*kind).is_empty()
                && detector.rejected.borrow().iter().all(|rejected| rejected.kind.subject != kind.subject)
        };
        let kinds = capability.full.iter().filter(|rule| self.is_on_era(rule)).flat_map(|rule| rule.signals());
        let methods: IndexSet<_> = kinds.filter(is_absent).map(|kind| kind.subject).collect();
        let (action, methods) = (detector.protocol.describe_signal(first), Vec::from_iter(methods));
        match (first.verb, methods.split_last()) {
            (_, None) => action,
            (Verb::Sends, Some((last, others))) => format!("{} or {last}", [&[&*action], others].concat().join(", ")),
            _ => format!("{action}, and none sends {}", methods.join(" or ")),
        }
    }

    /// Why the search for a request that a `partial` row lacks was not complete.
    pub(super) fn find_missing_request_gap(
        &self,
        capability: &Capability,
        grade: &Grade<'p>,
    ) -> Option<(RowGap, String)> {
        let requests: Vec<_> = grade.missing.iter().copied().filter(|kind| kind.verb == Verb::Sends).collect();
        let is_open = grade.bounds == [Status::Partial; 2] && !requests.is_empty();
        is_open.then(|| self.find_search_gap(capability, &requests, &self.list_searched_words(&requests)))?
    }

    /// Why `signal` does not make its row supported.
    pub(super) fn explain_failure(&self, signal: &Signal<'p>) -> String {
        let reachability = self.detector.evaluate(signal);
        let action = self.detector.protocol.describe_signal(signal.kind);
        match reachability.cause.map(get_label) {
            _ if !self.clients.is_selected(signal.site) => {
                format!("it {action}, for another client than the selected one")
            }
            _ if !reachability.is_never() => format!("it {action}, which is not enough alone"),
            Some(cause) if self.detector.evaluate_unguarded(signal).is_never() => {
                format!("it {action}, but no shipped code uses `{cause}`")
            }
            Some(cause) => format!("it {action}, but the condition on `{cause}` never holds on this revision"),
            None => format!("it {action}, but no shipped code reaches it"),
        }
    }

    fn list_searched_words(&self, kinds: &[SignalKind]) -> Vec<String> {
        let protocol = self.detector.protocol;
        let mut words: Vec<String> = Vec::new();
        for (_, pattern) in self
            .detector
            .sdks
            .patterns
            .iter()
            .filter(|(_, pattern)| pattern.signals().any(|kind| kinds.contains(&kind)))
        {
            let keys = pattern.arg.iter().filter_map(|path| path.split('.').rfind(|step| step.parse::<u8>().is_err()));
            let keys: Vec<_> = keys.chain(pattern.mentions.iter().map(String::as_str)).collect();
            words.extend(if keys.is_empty() { pattern.words().collect() } else { keys }.into_iter().map(str::to_owned));
        }
        for message in kinds.iter().filter_map(|kind| protocol.get_message(kind.subject)) {
            words.extend([&message.method].into_iter().chain(&message.types).cloned());
        }
        for mode in protocol.modes.iter().filter(|mode| kinds.iter().any(|kind| kind.subject == mode.name)) {
            words.extend([&mode.of].into_iter().chain(&mode.types).cloned());
        }
        words.sort();
        words.dedup();
        words
    }

    /// The question that a user's row leaves if no pattern of the client's SDK gives one of its signals.
    fn describe_missing_pattern(&self, capability: &Capability, kinds: &[SignalKind]) -> Option<String> {
        let (sdks, protocol) = (&self.detector.sdks, self.detector.protocol);
        let sdk = sdks.sdks.iter().find(|sdk| capability.is_custom && sdk.name != NO_SDK)?;
        let has_pattern =
            |kind: SignalKind| sdks.patterns.iter().any(|(_, pattern)| pattern.emits(protocol.get_source_signal(kind)));
        let kind = kinds.iter().find(|kind| !has_pattern(**kind))?;
        Some(format!("Which API of `{}` gives `{kind}`? No rule names one.", sdk.name))
    }

    /// Why the search for `kinds` was not complete, and the question that this leaves.
    fn find_search_gap(
        &self,
        capability: &Capability,
        kinds: &[SignalKind],
        searched_words: &[String],
    ) -> Option<(RowGap, String)> {
        let detector = self.detector;
        let index = detector.index;
        let library_gap = || build_row_gap(Gap { kind: GapKind::UnmodelledLibrary, node: self.get_main_build().site });
        if let Some(question) = self.describe_missing_pattern(capability, kinds) {
            return Some((library_gap(), question));
        }
        let unread = |file: &str, line| RowGap {
            kind: GapKind::UnreadFile,
            path: SourceRange { file: file.to_owned(), line, end: line },
        };
        let words: Vec<_> = searched_words.iter().filter(|word| word.contains('/') || is_compound(word)).collect();
        for file in index.files().iter().filter(|file| file.language == Some(detector.sdks.language)) {
            if let Some(failure) = file.get_failure().filter(|_| {
                file.is_unsearched()
                    || (words.iter().any(|word| index.may_contain(file, word))
                        && detector.is_in_scope(FileScope::Related, file))
            }) {
                return Some((
                    unread(&file.path, 1),
                    format!("Does {} hold it? It was skipped: {failure}.", file.path),
                ));
            }
        }
        for word in &words {
            let is_related = |file: &&'p SourceFile| {
                detector.is_in_scope(FileScope::Core, file) || detector.is_in_scope(FileScope::Importers, file)
            };
            for file in index.find_candidate_files(word).into_iter().filter(is_related) {
                if let Some(line) = index.find_broken_line(file, word) {
                    return Some((
                        unread(&file.path, line),
                        format!("Does the code that does not parse use `{word}`?"),
                    ));
                }
            }
        }
        let names_any = |file: &&&SourceFile| {
            searched_words.iter().flat_map(|word| list_spellings(word)).any(|word| index.contains_word(file, &word))
        };
        // Outside a library's package, it is another binding, which the rows do not describe.
        let package = &self.clients.groups[self.ranked_groups[0]].package;
        let is_described = |file: &SourceFile| !detector.analysis.is_library || is_within(&file.path, package);
        if let Some(file) = self.foreign_clients.iter().find(|file| names_any(file) && is_described(file)) {
            return Some((
                unread(&file.path, 1),
                format!("Does the client in {} have it? Its language is not analysed.", file.path),
            ));
        }
        let mut pages =
            words.iter().flat_map(|word| index.find_candidate_files(word).into_iter().map(move |file| (word, file)));
        let is_called = |before: &[u8], after: &[u8]| before.ends_with(b".") && after.starts_with(b"(");
        if let Some((word, file)) =
            pages.find(|(word, file)| file.is_template() && index.has_occurrence(file, word, is_called))
        {
            return Some((
                unread(&file.path, 1),
                format!("Does {} call `{word}` on an SDK client? Its scripts are not analysed.", file.path),
            ));
        }
        // Whoever holds a client can send any request with it, but builds no transport for it.
        if !kinds.iter().any(|kind| kind.verb == Verb::Sends && detector.protocol.get_message(kind.subject).is_some()) {
            return None;
        }
        let escapes = detector.get_client_uses().iter().filter(|(build, _)| self.clients.is_selected(*build));
        if let Some(gap) = escapes.filter_map(|(_, uses)| uses.gap).next() {
            return Some((build_row_gap(gap), describe_gap(gap)));
        }
        let sends_nothing = detector.signals.borrow().iter().all(|signal| {
            signal.kind.verb != Verb::Sends || matches!(signal.kind, SignalKind::INITIALIZE | SignalKind::DISCOVER)
        });
        (sends_nothing && capability.needs == Needs::AnyUse).then(|| {
            (
                library_gap(),
                "No request was found at all. Does a library that the catalog does not know use the client?".to_owned(),
            )
        })
    }
}

/// `list_prompts` as other languages spell it: also `listPrompts`, `ListPrompts` and `ListPromptsAsync`.
fn list_spellings(word: &str) -> [String; 4] {
    let pascal = word.to_upper_camel_case();
    [word.to_owned(), word.to_lower_camel_case(), format!("{pascal}Async"), pascal]
}
