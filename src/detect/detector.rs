//! Runs the search for each signal once, and keeps what it found.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file_scopes::ClientFiles;
use super::release::SdkVersion;
use super::sdk_set::SdkSet;
use super::signal::{RejectedMatch, Signal};
use crate::analysis::{Analysis, Conditions, LibraryModel, Reachability, ReachabilityAnalysis};
use crate::catalog::{ApiPattern, Era, Protocol, Sdk, SignalKind, Verb};
use crate::index::{Node, SourceFile, SourceIndex};
use crate::paths::get_parent_directory;

/// Finds the signals of one language on one era.
pub struct SignalDetector<'a, 'p> {
    pub index: &'p SourceIndex<'p>,
    pub sdks: &'p SdkSet<'p>,
    pub protocol: &'p Protocol,
    pub analysis: &'a Analysis<'p>,
    pub reachability: ReachabilityAnalysis<'a, 'p>,
    pub era: Era,
    pub files: ClientFiles<'p>,
    pub signals: RefCell<Vec<Signal<'p>>>,
    pub rejected: RefCell<Vec<RejectedMatch<'p>>>,
    /// Handlers of notifications that do nothing.
    pub(super) idle_handlers: RefCell<Vec<Node<'p>>>,
    searched_signals: RefCell<FxHashSet<SignalKind<'p>>>,
    searched_patterns: RefCell<FxHashSet<(*const Sdk, *const ApiPattern)>>,
    versions: RefCell<FxHashMap<(&'p str, &'p str), Rc<SdkVersion<'p>>>>,
}

impl<'a, 'p> SignalDetector<'a, 'p> {
    /// Finds the clients, and what any use of them runs. `library` is the model of `sdks` on `era`.
    pub fn new(analysis: &'a Analysis<'p>, sdks: &'p SdkSet<'p>, library: &'a dyn LibraryModel<'p>, era: Era) -> Self {
        let detector = Self {
            index: analysis.index,
            sdks,
            protocol: &sdks.catalog.protocol,
            analysis,
            reachability: ReachabilityAnalysis::new(analysis, library),
            era,
            files: ClientFiles::default(),
            signals: RefCell::default(),
            rejected: RefCell::default(),
            idle_handlers: RefCell::default(),
            searched_signals: RefCell::default(),
            searched_patterns: RefCell::default(),
            versions: RefCell::default(),
        };
        detector.find_clients();
        detector.assume_main_path();
        detector
    }

    pub fn conditions(&self) -> &Conditions<'a, 'p> {
        &self.reachability.conditions
    }

    fn assume_main_path(&self) {
        let find_sites = |kind: SignalKind<'p>| -> Vec<Node<'p>> {
            let mut signals = self.find_signals(kind);
            // If nothing is known to run the only client, it is loaded in a way that the source does not show.
            if signals.iter().any(|signal| self.evaluate_unguarded(signal).is_possible())
                || !matches!(kind, SignalKind::CLIENT | SignalKind::CALL_TOOL | SignalKind::LIST_TOOLS)
            {
                signals.retain(|signal| self.evaluate_unguarded(signal).is_possible());
            }
            signals.into_iter().filter(|signal| signal.requirement.is_possible()).map(|signal| signal.site).collect()
        };
        let connecting = [SignalKind::CLIENT, SignalKind::INITIALIZE].into_iter().chain(SignalKind::TRANSPORTS);
        let mut connecting: Vec<_> = connecting.flat_map(find_sites).collect();
        let working = [SignalKind::LIST_TOOLS, SignalKind::CALL_TOOL].map(find_sites);
        if self.analysis.is_library {
            let side_paths = self.find_side_client_paths(&working.concat());
            connecting.retain(|site| !side_paths.contains(site.path()));
        }
        if working.iter().any(|sites| !sites.is_empty())
            || connecting.iter().any(|site| self.analysis.get_unguarded_reachability(*site).is_possible())
        {
            self.reachability.assume_main_path(&connecting, &working);
        }
    }

    /// The files whose clients reach none of the files of `tool_requests`, provided that another client does.
    fn find_side_client_paths(&self, tool_requests: &[Node<'p>]) -> FxHashSet<&'p str> {
        let has_tools = |used: &Node<'p>| tool_requests.iter().any(|request| request.path() == used.path());
        let (main, side): (Vec<_>, Vec<_>) =
            self.get_client_uses().iter().partition(|(_, uses)| uses.items.iter().any(has_tools));
        side.into_iter().map(|(build, _)| build.path()).filter(|_| !main.is_empty()).collect()
    }

    /// Every signal of `kind`, whether or not shipped code reaches it.
    pub fn find_signals(&self, kind: SignalKind<'p>) -> Vec<Signal<'p>> {
        let source = self.protocol.get_source_signal(kind);
        if self.searched_signals.borrow_mut().insert(source) {
            self.analysis.reset_budget();
            for (sdk, pattern) in self.sdks.patterns.iter().copied().filter(|(_, pattern)| pattern.emits(source)) {
                if self.searched_patterns.borrow_mut().insert((sdk, pattern)) {
                    self.search_pattern(sdk, pattern);
                }
            }
            if let (Verb::Sends | Verb::Serves, Some(message)) =
                (source.verb, self.protocol.get_message(source.subject))
            {
                self.search_message(message);
            }
            if source == SignalKind::INPUT_LOOP {
                self.add_implied_input_loops();
            }
        }
        self.signals.borrow().iter().filter(|signal| signal.kind == kind).cloned().collect()
    }

    /// A library whose model does not say when it answers input requests always does.
    fn add_implied_input_loops(&self) {
        let is_implied =
            |sdk: &'p Sdk| !self.sdks.get_patterns(sdk).any(|pattern| pattern.emits(SignalKind::INPUT_LOOP));
        for build in self.find_signals(SignalKind::CLIENT).into_iter().filter(|build| build.sdk.is_some_and(is_implied))
        {
            self.add_signal(build.with_kind(SignalKind::INPUT_LOOP));
        }
    }

    /// What it takes for the signal to happen, whatever the guards above its site.
    pub fn evaluate_unguarded(&self, signal: &Signal<'p>) -> Reachability<'p> {
        signal.requirement.and(self.analysis.get_unguarded_reachability(signal.site))
    }

    /// What it takes for the signal to happen.
    pub fn evaluate(&self, signal: &Signal<'p>) -> Reachability<'p> {
        signal.requirement.and(self.reachability.evaluate(signal.site))
    }

    pub(super) fn add_signal(&self, signal: Signal<'p>) {
        let era = self.protocol.get_message(signal.kind.subject).and_then(|message| message.era);
        let is_opening = matches!(signal.kind, SignalKind::INITIALIZE | SignalKind::DISCOVER);
        if era.is_some_and(|era| era != self.era) && !is_opening && !self.sdks.is_sdk {
            return self.reject(
                signal.kind,
                signal.site,
                format!("{} does not exist on this revision", signal.kind.subject),
            );
        }
        if signal.requirement.is_never() {
            return self.reject(signal.kind, signal.site, "shipped code never passes a value here");
        }
        let mut signals = self.signals.borrow_mut();
        let is_same = |own: &Signal<'p>| {
            (own.kind, own.site, own.requirement) == (signal.kind, signal.site, signal.requirement)
                && own.strings == signal.strings
        };
        if !signals.iter().any(is_same) {
            signals.push(signal);
        }
    }

    pub(super) fn reject(&self, kind: SignalKind<'p>, site: Node<'p>, reason: impl Into<String>) {
        self.rejected.borrow_mut().push(RejectedMatch { kind, site, reason: reason.into() });
    }

    /// The files in the language of this pass that may contain `word`.
    pub fn find_language_files(&self, word: &str) -> Vec<&'p SourceFile> {
        let mut files = self.index.find_candidate_files(word);
        files.retain(|file| file.language == Some(self.sdks.language));
        files
    }

    /// The mentions of `word` in the files that `is_candidate`.
    pub fn find_word(&self, word: &str, is_candidate: impl Fn(&'p SourceFile) -> bool) -> Vec<Node<'p>> {
        let mut files = self.find_language_files(word);
        files.retain(|file| is_candidate(file) && self.index.contains_word(file, word));
        self.index.prefetch_all_mentions(&files, word);
        files.into_iter().flat_map(|file| self.index.find_mentions(file, word)).collect()
    }

    pub(super) fn contains_any_word(&self, file: &SourceFile, words: &[String]) -> bool {
        words.iter().any(|word| self.index.contains_word(file, word))
    }

    /// The release of `sdk` that the file at `path` uses.
    pub fn get_version(&self, sdk: &'p Sdk, path: &'p str) -> Rc<SdkVersion<'p>> {
        let key = (sdk.name.as_str(), get_parent_directory(path));
        self.versions
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| Rc::new(SdkVersion::find(self.index, sdk, path, None)))
            .clone()
    }
}
