//! Rendering batches of runs on several threads, and writing them in order.

use std::sync::mpsc;

use crate::error::Result;
use crate::store::{RunKey, Store};

/// Beyond this the disk or the output is the limit, and more threads only take memory.
const MOST_THREADS: usize = 4;

pub(super) fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS)
}

/// Each of `connections` gets a thread. With fewer than two, or if no thread can be started, `store` does the work.
pub(super) fn render_in_order<T: Send>(
    store: &Store,
    connections: Vec<Store>,
    batches: &[&[RunKey]],
    render: impl Fn(&Store, &[RunKey]) -> Result<T> + Sync,
    mut write: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let threads = connections.len().min(batches.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    let Some(Ok(pool)) = pool else {
        return batches.iter().try_for_each(|keys| write(render(store, keys)?));
    };
    let render = &render;
    pool.in_place_scope(|scope| {
        // The threads take the batches in turn, and this one writes what they send in the same order.
        let start = |(first, store): (usize, Store)| {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn(move |_| {
                let mut own = batches[first..].iter().step_by(threads);
                // A send fails only once the writing has failed.
                let _ = own.try_for_each(|keys| sender.send(render(&store, keys)));
            });
            receiver
        };
        let receivers: Vec<_> = connections.into_iter().take(threads).enumerate().map(start).collect();
        // A thread that ends early has panicked, and the scope passes that on.
        let mut rendered = receivers.iter().cycle().take(batches.len()).map_while(|receiver| receiver.recv().ok());
        rendered.try_for_each(|batch| write(batch?))
    })
}
