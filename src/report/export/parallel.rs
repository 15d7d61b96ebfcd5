//! Rendering batches of runs on several threads, and writing them in order.

use rayon::prelude::*;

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
    mut connections: Vec<Store>,
    batches: &[&[RunKey]],
    render: impl Fn(&Store, &[RunKey]) -> Result<T> + Sync,
    mut write: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let threads = connections.len().min(batches.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    let Some(Ok(pool)) = pool else {
        return batches.iter().try_for_each(|keys| write(render(store, keys)?));
    };
    let mut rendered: Result<Vec<T>> = Ok(Vec::new());
    for round in batches.chunks(threads) {
        let previous = std::mem::replace(&mut rendered, Ok(Vec::new()))?;
        // This thread writes one round while the pool renders the next.
        pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                rendered = connections.par_iter_mut().zip(round).map(|(store, keys)| render(store, keys)).collect();
            });
            previous.into_iter().try_for_each(&mut write)
        })?;
    }
    rendered?.into_iter().try_for_each(write)
}
