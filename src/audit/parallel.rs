//! A parallel map with bounded concurrency.

use std::sync::atomic::{AtomicUsize, Ordering};

/// A read is parallel in itself, and each one in flight holds a client's facts in memory.
const MAX_WORKERS: usize = 4;

/// Applies `work` to each of `items` on at most `MAX_WORKERS` threads, preserving order.
///
/// In a parallel iterator, a thread that waits on its own read would start further ones without bound.
pub(super) fn map_bounded<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    let worker_results = rayon::broadcast(|thread| match thread.index() {
        ..MAX_WORKERS => std::iter::from_fn(take).collect(),
        _ => Vec::new(),
    });
    let mut results: Vec<_> = worker_results.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
