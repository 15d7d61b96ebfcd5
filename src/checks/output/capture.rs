//! Holding output of any length in bounded memory.

use std::collections::VecDeque;

use memchr::{memmem, memrchr};

use super::GAP;
use super::clean::clean;
use super::lines::{self, Kind};

/// Output is kept or dropped in blocks of whole lines, of about this many bytes.
const BLOCK: usize = 128 << 10;
/// This much is kept whatever it says.
const KEPT_WHOLE: usize = 4 << 20;
/// After that, blocks are kept only around failures, up to this much in all.
const MOST_KEPT: usize = 6 << 20;
/// The last block may be only a line, so the one before it is held too.
const RECENT_BLOCKS: usize = 2;
/// An endless line keeps this much of each end. It is far more than is ever shown or saved, so the break in the
/// middle, which may cut a secret from its name, is never seen.
const LINE_END: usize = 512 << 10;
const LONGEST_PRIVATE_KEY: usize = 32 << 10;

/// What a command prints: all of it up to some megabytes, and beyond that its failures and its end.
#[derive(Default)]
pub struct Capture {
    kept: String,
    /// How many bytes of output `kept` was made from.
    kept_bytes: usize,
    /// The latest blocks, which the next failure or the end of the output will keep.
    recent: VecDeque<Vec<u8>>,
    follows_failure: bool,
    /// The next block, so far.
    pending: Vec<u8>,
    /// How much of `pending` was left over from the last block.
    carried: usize,
}

impl Capture {
    pub fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.chunks(BLOCK) {
            self.pending.extend_from_slice(piece);
            if self.pending.len() - self.carried >= BLOCK {
                self.end_block();
                self.carried = self.pending.len();
            }
        }
    }

    /// As a person would have seen it. It is not fully masked, but no break in it hides a secret from masking.
    pub fn text(self) -> String {
        let mut text = self.kept;
        text.extend(self.recent.iter().chain([&self.pending]).map(|block| clean(block)));
        text.truncate(text.trim_end().len());
        text
    }

    fn end_block(&mut self) {
        if let Some(length @ 1..) = self.block_length() {
            let rest = self.pending.split_off(length);
            let block = std::mem::replace(&mut self.pending, rest);
            self.add(block);
        } else if self.pending.len() > 4 * LINE_END {
            self.pending.drain(LINE_END..self.pending.len() - LINE_END);
        }
    }

    /// Up to the last line end. A private key is recognised only from its header, so a block never ends inside one.
    fn block_length(&self) -> Option<usize> {
        let end = self.carried + memrchr(b'\n', &self.pending[self.carried..])? + 1;
        let start = end.saturating_sub(LONGEST_PRIVATE_KEY);
        let header = memmem::rfind(&self.pending[start..end], b"-----BEGIN ").map(|offset| start + offset);
        match header.filter(|&header| memmem::find(&self.pending[header..end], b"-----END ").is_none()) {
            Some(header) => memrchr(b'\n', &self.pending[..header]).map(|line_end| line_end + 1),
            None => Some(end),
        }
    }

    fn add(&mut self, block: Vec<u8>) {
        let has_room = self.kept_bytes < MOST_KEPT;
        let is_early = self.kept_bytes < KEPT_WHOLE;
        let has_failure = has_room && shows_failure(&block);
        self.recent.push_back(block);
        if is_early || has_failure || self.follows_failure {
            for block in self.recent.drain(..) {
                self.kept_bytes += block.len();
                self.kept += &clean(&block);
            }
        } else if self.recent.len() > RECENT_BLOCKS {
            self.recent.pop_front();
            if self.kept.lines().next_back() != Some(GAP) {
                self.kept.extend([GAP, "\n"]);
            }
        }
        self.follows_failure = has_failure;
    }
}

fn shows_failure(block: &[u8]) -> bool {
    let is_failure = |line: &str| lines::kind(line) >= Kind::Failure;
    lines::possible_failures(block).any(|raw| clean(raw).lines().any(is_failure))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Capture {
        fn bytes_held(&self) -> usize {
            self.kept.len() + self.recent.iter().map(Vec::len).sum::<usize>() + self.pending.len()
        }

        fn push_repeated(&mut self, text: &str, bytes: usize) {
            self.push(text.repeat(bytes / text.len()).as_bytes());
        }
    }

    fn filler() -> String {
        format!("{}\n", "a line of the log ".repeat(50))
    }

    #[test]
    fn a_failure_far_from_both_ends_is_kept_with_its_surroundings() {
        let mut capture = Capture::default();
        capture.push_repeated(&filler(), 2 * KEPT_WHOLE);
        capture.push(b"before\n\x1b[31mnot ok\x1b[0m 7 - adds\nafter\n");
        capture.push_repeated(&filler(), 2 * KEPT_WHOLE);
        capture.push(b"the end");
        let text = capture.text();
        assert!(text.contains("before\nnot ok 7 - adds\nafter\n") && text.ends_with("the end"));
        assert_eq!(text.lines().filter(|line| *line == GAP).count(), 2);
    }

    #[test]
    fn memory_is_bounded_whatever_is_printed() {
        for text in ["no line end ".to_owned(), "\0\x01".to_owned(), filler(), format!("error: {}", filler())] {
            let chunk = text.repeat(BLOCK / text.len());
            let mut capture = Capture::default();
            for _ in 0..200 {
                capture.push(chunk.as_bytes());
                assert!(capture.bytes_held() < MOST_KEPT + 10 * BLOCK);
            }
        }
    }

    #[test]
    fn an_endless_line_keeps_both_ends() {
        let mut capture = Capture::default();
        capture.push(b"first ");
        capture.push_repeated("word ", 10 * LINE_END);
        capture.push(b"last");
        let text = capture.text();
        assert!(text.starts_with("first ") && text.ends_with("last"));
    }

    #[test]
    fn a_block_never_ends_inside_a_private_key() {
        let body = format!("{}\n", "QUJD".repeat(16)).repeat(40);
        let mut capture = Capture::default();
        capture.push_repeated(&filler(), BLOCK - 1000);
        capture.push(format!("log: -----BEGIN PRIVATE KEY-----\n{body}").as_bytes());
        assert!(capture.kept_bytes > 0 && capture.pending.starts_with(b"log: -----BEGIN"));
    }
}
