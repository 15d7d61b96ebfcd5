//! Values packed end to end, for this process alone to read back. An import has hundreds of millions, and a general
//! format took a fifth of its writer's time.

/// A value begins with a tag. Below these two, the tag is the number of bytes in an integer.
const NULL: u8 = 9;
const BYTES: u8 = 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Bytes(&'a [u8]),
}

impl Value<'_> {
    #[inline(always)]
    pub fn pack(self, buffer: &mut Vec<u8>) {
        match self {
            Self::Null => buffer.push(NULL),
            Self::Integer(integer) => pack_integer(buffer, integer),
            Self::Bytes(bytes) => {
                buffer.push(BYTES);
                pack_integer(buffer, bytes.len() as i64);
                buffer.extend_from_slice(bytes);
            }
        }
    }
}

#[inline(always)]
fn pack_integer(buffer: &mut Vec<u8>, integer: i64) {
    let spare = integer.leading_zeros() as usize / 8;
    buffer.push(8 - spare as u8);
    buffer.extend_from_slice(&integer.to_le_bytes());
    buffer.truncate(buffer.len() - spare);
}

/// What is still to be read.
#[derive(Clone, Copy)]
pub struct Packed<'a>(pub &'a [u8]);

impl<'a> Packed<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn value(&mut self) -> Value<'a> {
        if self.0[0] < NULL {
            return Value::Integer(self.integer());
        }
        if self.0[0] == BYTES {
            return Value::Bytes(self.bytes());
        }
        self.0 = &self.0[1..];
        Value::Null
    }

    #[inline(always)]
    pub fn integer(&mut self) -> i64 {
        let (width, rest) = (usize::from(self.0[0]), &self.0[1..]);
        self.0 = &rest[width..];
        match rest.first_chunk() {
            Some(&word) => i64::from_le_bytes(word) & !(-1i64).unbounded_shl(8 * width as u32),
            None => rest[..width].iter().rfold(0, |integer, &byte| integer << 8 | i64::from(byte)),
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &'a [u8] {
        self.0 = &self.0[1..];
        let (length, bytes) = (self.integer() as usize, self.0);
        self.0 = &bytes[length..];
        &bytes[..length]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_read_back() {
        let (mut random, text) = (fastrand::Rng::with_seed(1), [NULL; 300]);
        for _ in 0..2000 {
            let mut value = || match random.u8(0..4) {
                0 => Value::Null,
                1 => Value::Bytes(&text[..random.usize(0..300) >> random.u8(0..9)]),
                _ => Value::Integer(random.i64(..) >> random.u8(0..64)),
            };
            let (values, mut buffer) = ([value(), value(), value()], Vec::new());
            values.iter().for_each(|value| value.pack(&mut buffer));
            let mut packed = Packed(&buffer);
            assert_eq!((values.map(|_| packed.value()), packed.0), (values, &[][..]));
        }
    }
}
