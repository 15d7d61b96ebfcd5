//! Where one thread of an export puts its lines.

use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::store::RunKey;
use crate::threads::Deliver;

/// A piece is handed over at this size, so that memory does not depend on the size of runs.
const PIECE: usize = 1 << 20;
const LARGEST_DRAFT: usize = 8 << 20;

pub struct Piece {
    pub bytes: Vec<u8>,
    pub lines: usize,
}

/// Buffers that have been used and are empty again, as fresh memory is slow.
#[derive(Default)]
pub struct Buffers(Mutex<Vec<Vec<u8>>>);

impl Buffers {
    fn take(&self) -> Vec<u8> {
        self.0.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default()
    }

    pub fn give_back(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        if let Ok(mut spare) = self.0.lock() {
            spare.push(buffer);
        }
    }
}

pub struct Sink<'a> {
    pub buffer: Vec<u8>,
    /// For each line in the buffer, its run and where it ends.
    lines: Vec<(RunKey, usize)>,
    limit: usize,
    buffers: &'a Buffers,
    deliver: Deliver<'a, Piece>,
}

impl<'a> Sink<'a> {
    pub fn new(buffers: &'a Buffers, deliver: Deliver<'a, Piece>) -> Self {
        Self { buffer: buffers.take(), lines: Vec::new(), limit: PIECE, buffers, deliver }
    }

    #[inline]
    pub fn line_done(&mut self, run: RunKey) -> Result<()> {
        self.lines.push((run, self.buffer.len()));
        if self.buffer.len() < self.limit {
            return Ok(());
        }
        let bytes = std::mem::replace(&mut self.buffer, self.buffers.take());
        (self.deliver)(Piece { bytes, lines: self.lines.drain(..).len() })
    }

    pub fn finish(self) -> Result<()> {
        (self.deliver)(Piece { bytes: self.buffer, lines: self.lines.len() })
    }

    /// Gives the same lines as `render(keys, self)`. In a merged history, neighbours in time are stored far apart, and
    /// it is quicker to draft them in stored order and rearrange the lines than to seek each run.
    pub fn by_way_of_stored_order(
        &mut self,
        keys: &[RunKey],
        render: impl Fn(&[RunKey], &mut Sink) -> Result<()>,
    ) -> Result<()> {
        if keys.is_sorted() {
            return render(keys, self);
        }
        let mut stored = keys.to_vec();
        stored.sort_unstable();
        let mut overflow = |_| Err(Error::new("the draft is too large"));
        let mut draft = Sink { limit: LARGEST_DRAFT, ..Sink::new(self.buffers, &mut overflow) };
        // Any other error comes again.
        if render(&stored, &mut draft).is_err() {
            return render(keys, self);
        }
        for &key in keys {
            let first = draft.lines.partition_point(|&(run, _)| run < key);
            let mut start = first.checked_sub(1).map_or(0, |previous| draft.lines[previous].1);
            for &(_, end) in draft.lines[first..].iter().take_while(|&&(run, _)| run == key) {
                self.buffer.extend_from_slice(&draft.buffer[start..end]);
                self.line_done(key)?;
                start = end;
            }
        }
        self.buffers.give_back(draft.buffer);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_the_order_asked_for_also_when_they_outgrow_the_draft() {
        for length in [3, LARGEST_DRAFT / 4] {
            let keys = [3, 0, 2, 1].map(RunKey);
            let lines_of = |key: RunKey| (0..key.0).map(move |line| vec![(key.0 * 10 + line) as u8; length]);
            let (mut written, mut lines) = (Vec::new(), 0);
            let mut deliver = |piece: Piece| {
                written.extend(piece.bytes);
                lines += piece.lines;
                Ok(())
            };
            let buffers = Buffers::default();
            let mut sink = Sink::new(&buffers, &mut deliver);
            let render = |keys: &[RunKey], sink: &mut Sink| {
                keys.iter().flat_map(|&key| lines_of(key).map(move |line| (key, line))).try_for_each(|(key, line)| {
                    sink.buffer.extend(line);
                    sink.line_done(key)
                })
            };
            sink.by_way_of_stored_order(&keys, render).and_then(|()| sink.finish()).unwrap();
            assert!(lines == 6 && written == keys.into_iter().flat_map(lines_of).collect::<Vec<_>>().concat());
        }
    }
}
