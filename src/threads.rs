//! Work that is cut into shares for several threads, with its results taken in order.

use std::sync::{Mutex, mpsc};
use std::{io, thread};

use crate::error::{Error, Result};

/// Beyond this the disk or the output is the limit, and more threads only take memory.
const MOST: usize = 4;
/// How many pieces a thread may have ready before it waits.
const AHEAD: usize = 8;

/// Hands one piece of a share's result on.
pub type Deliver<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

/// How many threads a long job should use.
pub fn worth_using() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MOST)
}

/// Has the workers, each on a thread, take turns at the shares. `take` runs here and sees the pieces in order.
/// A worker for which the system has no thread does its shares here.
pub fn in_order<W: Send, T: Send>(
    mut workers: Vec<W>,
    shares: usize,
    work: impl Fn(&mut W, usize, Deliver<T>) -> Result<()> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    workers.truncate(shares);
    if let [only] = &mut workers[..] {
        return (0..shares).try_for_each(|share| work(only, share, &mut take));
    }
    let (threads, workers) = (workers.len(), Vec::from_iter(workers.into_iter().map(Mutex::new)));
    let died = || Error::new("a thread has died");
    let work = |share: usize, deliver: Deliver<T>| {
        work(&mut *workers[share % threads].lock().map_err(|_| died())?, share, deliver)
    };
    thread::scope(|scope| {
        let mut lanes = Vec::new();
        for first in 0..threads {
            // `None` ends a share.
            let (sender, lane) = mpsc::sync_channel(AHEAD);
            let spawned = thread::Builder::new().spawn_scoped(scope, move || {
                let send =
                    |piece| Ok(sender.send(Ok(piece)).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))?);
                let whole = |share| work(share, &mut |piece| send(Some(piece))).and_then(|()| send(None));
                if let Err(error) = (first..shares).step_by(threads).try_for_each(whole) {
                    // If the taker has gone, it has an error of its own to report.
                    let _ = sender.send(Err(error));
                }
            });
            lanes.push(spawned.is_ok().then_some(lane));
        }
        for (share, lane) in (0..shares).zip(lanes.iter().cycle()) {
            let Some(lane) = lane else {
                work(share, &mut take)?;
                continue;
            };
            while let Some(piece) = lane.recv().map_err(|_| died())?? {
                take(piece)?;
            }
        }
        Ok(())
    })
}

/// `in_order` for work that needs nothing of its own, and gives one piece for each share.
pub fn map_in_order<T: Send>(
    shares: usize,
    work: impl Fn(usize) -> T + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    // Counting the processors takes longer than a small query.
    let threads = if shares > 1 { worth_using() } else { 1 };
    in_order(vec![(); threads], shares, |(), share, deliver| deliver(work(share)), take)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_arrive_in_order_up_to_the_first_error() {
        for (threads, shares, failing) in [(1, 9, 99), (3, 0, 99), (3, 2, 99), (4, 50, 99), (1, 9, 4), (3, 50, 31)] {
            let work = |(): &mut (), share, deliver: Deliver<_>| match share == failing {
                true => Err(Error::new("failed")),
                false => (0..share % 11).try_for_each(|piece| deliver((share, piece))),
            };
            let mut taken = Vec::new();
            let result = in_order(vec![(); threads], shares, work, |piece| {
                taken.push(piece);
                Ok(())
            });
            let pieces = (0..shares.min(failing)).flat_map(|share| (0..share % 11).map(move |piece| (share, piece)));
            assert_eq!((taken, result.is_err()), (pieces.collect(), failing < shares));
        }
    }
}
