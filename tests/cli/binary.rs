//! How the binary is linked.

use std::io::Read;

use crate::support::BINARY;

/// The kernel puts a program at a random address only if its ELF type is `ET_DYN`.
#[test]
fn the_binary_is_position_independent() {
    const ET_DYN: u16 = 3;
    let mut header = [0; 18];
    std::fs::File::open(BINARY).unwrap().read_exact(&mut header).unwrap();
    assert_eq!(&header[..4], b"\x7fELF");
    assert_eq!(u16::from_ne_bytes([header[16], header[17]]), ET_DYN);
}
