//! Work that mostly waits for the network, on a few threads.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

const THREADS: usize = 8;

/// The results, in the items' order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(turns.map_while(|at| Some((at, work(items.get(at)?)))))
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers = Vec::from_iter((0..THREADS.min(items.len())).map(|_| scope.spawn(worker)));
        let finished = workers.into_iter().map(|worker| worker.join());
        finished.flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
