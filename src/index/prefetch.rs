//! Parses queued files on worker threads. Results do not depend on which tasks finish.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use super::disk_cache::lock;
use super::files::SourceIndex;
use super::occurrence::Occurrence;
use super::parsed_file::ParsedFile;
use super::source_file::SourceFile;

/// Deeply nested code is analysed by recursion, so every thread has a large stack.
pub const STACK_BYTES: usize = 64 << 20;
/// One analysis has too few parses pending to keep more threads busy.
const MAX_THREAD_COUNT: usize = 7;

/// The analyses in progress in this process.
static ANALYSIS_COUNT: AtomicUsize = AtomicUsize::new(0);

/// How soon a part of a file is needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// The search in progress reads all the parts in order, so other threads take them from the end.
    Certain,
    /// The search in progress reads the parts in order, until it has an answer.
    Likely,
}

pub(super) enum Task {
    /// The outline of the file at an index, and its bodies with an occurrence of a word that a filter accepts.
    Mentions(usize, Arc<str>, fn(Occurrence) -> bool),
    Body(Arc<ParsedFile>, usize),
}

#[derive(Default)]
pub(super) struct PrefetchQueue {
    /// The most urgent is last. `None` while no thread takes tasks.
    tasks: Mutex<Option<Vec<Task>>>,
    has_changed: Condvar,
}

/// Ends the threads of a queue, also if the analysis panics.
struct OpenQueue<'q>(&'q PrefetchQueue);

impl PrefetchQueue {
    fn open(&self) -> OpenQueue<'_> {
        ANALYSIS_COUNT.fetch_add(1, Ordering::Relaxed);
        *lock(&self.tasks) = Some(Vec::new());
        OpenQueue(self)
    }

    /// Adds `tasks`, unless every core has an analysis of its own.
    pub fn extend(&self, tasks: impl DoubleEndedIterator<Item = Task>, urgency: Urgency) {
        let has_idle_core = ANALYSIS_COUNT.load(Ordering::Relaxed) < rayon::current_num_threads();
        let mut queue = lock(&self.tasks);
        let Some(queue) = queue.as_mut().filter(|_| has_idle_core) else { return };
        let old_length = queue.len();
        match urgency {
            Urgency::Certain => queue.extend(tasks),
            Urgency::Likely => queue.extend(tasks.rev()),
        }
        if old_length == 0 && !queue.is_empty() {
            self.has_changed.notify_all();
        }
    }

    pub fn add_bodies(&self, parsed: &Arc<ParsedFile>, indices: &[usize], urgency: Urgency) {
        let mut pending = indices.iter().filter(|index| !parsed.is_body_loaded(**index)).peekable();
        if pending.peek().is_some() {
            self.extend(pending.map(|index| Task::Body(parsed.clone(), *index)), urgency);
        }
    }

    /// Waits for the most urgent task. `None` once the queue is closed.
    fn take_task(&self) -> Option<Task> {
        let is_idle = |tasks: &mut Option<Vec<Task>>| tasks.as_ref().is_some_and(Vec::is_empty);
        let mut tasks = self.has_changed.wait_while(lock(&self.tasks), is_idle).unwrap_or_else(PoisonError::into_inner);
        tasks.as_mut()?.pop()
    }
}

impl Drop for OpenQueue<'_> {
    fn drop(&mut self) {
        ANALYSIS_COUNT.fetch_sub(1, Ordering::Relaxed);
        *lock(&self.0.tasks) = None;
        self.0.has_changed.notify_all();
    }
}

impl SourceIndex<'_> {
    /// Runs `analyse` on this thread, while others serve its requests to prefetch.
    pub fn with_prefetching<T>(&self, analyse: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let _queue = self.prefetch_queue.open();
            for _ in 0..MAX_THREAD_COUNT.min(rayon::current_num_threads() - 1) {
                let serve =
                    || std::iter::from_fn(|| self.prefetch_queue.take_task()).for_each(|task| self.run_task(task));
                // Without the thread, the analysis parses for itself.
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, serve);
            }
            analyse()
        })
    }

    fn run_task(&self, task: Task) {
        match task {
            Task::Mentions(index, word, filter) => {
                let Some(parsed) = self.parse_file(&self.files()[index], false) else { return };
                let bodies = if word.is_empty() { Vec::new() } else { parsed.filter_bodies(&word, &filter) };
                self.prefetch_queue.add_bodies(parsed, &bodies, Urgency::Likely);
            }
            Task::Body(parsed, index) => _ = parsed.load_body(index),
        }
    }

    /// Prefetches the outlines of `files`.
    pub fn prefetch_outlines(&self, files: &[&SourceFile]) {
        self.prefetch_all_mentions(files, "");
    }

    /// Prefetches what [`Self::find_mentions`] needs of `files`.
    pub fn prefetch_all_mentions(&self, files: &[&SourceFile], word: &str) {
        self.prefetch_mentions(files, word, |_| true, Urgency::Certain);
    }

    /// Prefetches what [`Self::filter_mentions`] needs of `files`.
    pub fn prefetch_mentions(
        &self,
        files: &[&SourceFile],
        word: &str,
        filter: fn(Occurrence) -> bool,
        urgency: Urgency,
    ) {
        let word = Arc::<str>::from(word);
        let is_pending =
            |file: &&&SourceFile| file.language.is_some() && (!word.is_empty() || file.parsed.get().is_none());
        let indices = files.iter().filter(is_pending).filter_map(|file| self.files().element_offset(file));
        self.prefetch_queue.extend(indices.map(|index| Task::Mentions(index, word.clone(), filter)), urgency);
    }
}
