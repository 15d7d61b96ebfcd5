//! Rendering runs on several threads, and writing them in order.

use super::sink::{Buffers, Piece, Sink};
use crate::error::Result;
use crate::store::{RunKey, Store};
use crate::threads::{self, Deliver};

const RUNS_IN_A_SHARE: usize = 512;

/// Takes whole lines, and their number.
pub type Write<'a> = &'a mut dyn FnMut(&[u8], usize) -> Result<()>;

/// Renders these runs in this order. The helpers, if any, must share the store's snapshot.
pub fn in_order(
    store: &Store,
    helpers: Vec<Store>,
    keys: &[RunKey],
    write: Write,
    render: impl Fn(&Store, &[RunKey], &mut Sink) -> Result<()> + Sync,
) -> Result<()> {
    let buffers = Buffers::default();
    let mut write = |piece: Piece| {
        write(&piece.bytes, piece.lines)?;
        buffers.give_back(piece.bytes);
        Ok(())
    };
    let render = |store: &Store, keys: &[RunKey], deliver: Deliver<Piece>| {
        let mut sink = Sink::new(&buffers, deliver);
        render(store, keys, &mut sink)?;
        sink.finish()
    };
    let shares: Vec<_> = keys.chunks(RUNS_IN_A_SHARE).collect();
    if helpers.is_empty() {
        return shares.iter().try_for_each(|keys| render(store, keys, &mut write));
    }
    threads::in_order(helpers, shares.len(), |helper, share, deliver| render(helper, shares[share], deliver), write)
}
