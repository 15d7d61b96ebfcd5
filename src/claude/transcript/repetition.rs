//! Passing over the further lines of a response. The client writes one for each block, each with the whole usage.

use std::sync::LazyLock;

use memchr::memchr2;
use memchr::memmem::Finder;

static MESSAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"id\":"));
static REQUEST: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"requestId\":\""));
static OUTPUT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"output_tokens\":"));
/// Keeps the time linear in a line that is all keys.
const LONGEST_VALUE: usize = 200;

/// What a line says of its ids and its output, found far sooner than by parsing it.
/// Only more output makes a later line count, so one with the same signature as the last has nothing new.
#[derive(PartialEq, Eq)]
pub(super) struct Signature(Vec<u8>);

impl Signature {
    /// `None` if the line does not have them in the usual form.
    pub fn of(line: &[u8]) -> Option<Self> {
        let mut values = Vec::with_capacity(128);
        // A tool call has an id of its own, which comes after the message's.
        for (key, most) in [(&*MESSAGE, 1), (&*REQUEST, usize::MAX), (&*OUTPUT, usize::MAX)] {
            let length_before = values.len();
            for start in key.find_iter(line).take(most) {
                let rest = &line[start + key.needle().len()..];
                let value = &rest[..rest.len().min(LONGEST_VALUE)];
                values.extend_from_slice(&value[..=memchr2(b',', b'}', value)?]);
            }
            if values.len() == length_before {
                return None;
            }
        }
        Some(Self(values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str =
        r#"{"message":{"id":"m1","content":[{"id":"t1"}],"usage":{"output_tokens":5}},"requestId":"r1","uuid":"u1"}"#;

    #[test]
    fn only_another_block_of_the_same_response_has_its_signature() {
        let is_same_with =
            |old, new| Signature::of(LINE.replace(old, new).as_bytes()) == Signature::of(LINE.as_bytes());
        assert!(is_same_with("t1", "t2") && is_same_with("u1", "u2"));
        assert!(!is_same_with("m1", "m2") && !is_same_with("r1", "r2") && !is_same_with(":5", ":50"));
        assert!(!is_same_with(":5", r#":5,"iterations":[{"output_tokens":7}]"#));
    }

    #[test]
    fn a_line_with_no_request_id_has_none() {
        assert!(Signature::of(LINE.replace("\"r1\"", "null").as_bytes()).is_none());
    }
}
