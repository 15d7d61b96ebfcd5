//! Rendering runs on several threads, and writing them in order.

use std::io;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use super::sink::{Piece, Sink};
use crate::error::{Error, Result};
use crate::store::query::Filter;
use crate::store::{RunKey, Store};

/// Beyond this the output is the limit, and more threads only take memory.
const MOST_THREADS: usize = 4;
const RUNS_IN_A_SHARE: usize = 512;
const PIECES_AHEAD: usize = 4;

/// Renders the matching runs, earliest first, and returns the number of lines.
pub fn in_order(
    store: &Store,
    filter: &Filter,
    write: &mut dyn FnMut(&[u8]) -> Result<()>,
    render: impl Fn(&Store, &[RunKey], &mut Sink) -> Result<()> + Sync,
) -> Result<usize> {
    let mut lines = 0;
    let mut write = |mut piece: Piece| {
        write(&piece.bytes)?;
        lines += piece.lines;
        piece.bytes.clear();
        Ok(piece.bytes)
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    store.shared_snapshot(threads, |readers| {
        let keys = store.oldest_first(filter)?;
        let shares = || keys.chunks(RUNS_IN_A_SHARE);
        if readers.is_empty() || shares().len() < 2 {
            let mut sink = Sink::new(&mut write);
            render(store, &keys, &mut sink)?;
            return sink.end_share();
        }
        thread::scope(|scope| {
            let (threads, render) = (readers.len(), &render);
            let mut lanes = Vec::new();
            for (index, reader) in readers.into_iter().enumerate() {
                let ((done, pieces), (recycle, spare)) = (mpsc::sync_channel(PIECES_AHEAD), mpsc::channel());
                let shares = shares().skip(index).step_by(threads);
                thread::Builder::new().spawn_scoped(scope, move || work(&reader, shares, render, &done, &spare))?;
                lanes.push((pieces, recycle));
            }
            for (pieces, recycle) in lanes.iter().cycle().take(shares().len()) {
                let mut share_ended = false;
                while !share_ended {
                    let piece = pieces.recv().map_err(|_| Error::new("a thread of the export has died"))??;
                    share_ended = piece.ends_share;
                    // A thread that has finished needs no more buffers.
                    let _ = recycle.send(write(piece)?);
                }
            }
            Ok(())
        })
    })?;
    Ok(lines)
}

fn work<'a>(
    store: &Store,
    mut shares: impl Iterator<Item = &'a [RunKey]>,
    render: &impl Fn(&Store, &[RunKey], &mut Sink) -> Result<()>,
    done: &SyncSender<Result<Piece>>,
    spare: &Receiver<Vec<u8>>,
) {
    let mut deliver = |piece| {
        done.send(Ok(piece)).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))?;
        Ok(spare.try_recv().unwrap_or_default())
    };
    let mut sink = Sink::new(&mut deliver);
    if let Err(error) = shares.try_for_each(|keys| render(store, keys, &mut sink).and_then(|()| sink.end_share())) {
        // If the writer has gone, it has an error of its own to report.
        let _ = done.send(Err(error));
    }
}
