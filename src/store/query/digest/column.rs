//! The two encodings. Both are read in place, as decoding would take longer than most queries.

use std::ops::Range;

/// Integers, each as its distance from the least, in as few bytes as the greatest needs.
#[derive(Debug, Default)]
pub struct Column {
    bytes: Vec<u8>,
    least: i64,
    width: usize,
    mask: u64,
}

impl Column {
    /// The least value and the width follow the values, so that eight bytes can be read at any of them.
    pub fn encode(values: impl Iterator<Item = i64>) -> Vec<u8> {
        let values: Vec<i64> = values.collect();
        let least = values.iter().copied().min().unwrap_or(0);
        let spread = values.iter().map(|value| value.abs_diff(least)).max().unwrap_or(0);
        let width = (u64::BITS - spread.leading_zeros()).div_ceil(8) as usize;
        let mut bytes = Vec::with_capacity(values.len() * width + 9);
        for value in values {
            bytes.extend_from_slice(&value.abs_diff(least).to_le_bytes());
            bytes.truncate(bytes.len() - (8 - width));
        }
        bytes.extend_from_slice(&least.to_le_bytes());
        bytes.push(width as u8);
        bytes
    }

    pub fn decode(bytes: Vec<u8>) -> Option<Self> {
        let (&width, rest) = bytes.split_last()?;
        let least = i64::from_le_bytes(*rest.last_chunk()?);
        let mask = u64::MAX.checked_shr(64u32.checked_sub(u32::from(width) * 8)?).unwrap_or(0);
        Some(Self { bytes, least, width: width.into(), mask })
    }

    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        let at = index * self.width;
        let word = self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word));
        self.least.wrapping_add_unsigned(word & self.mask)
    }

    /// A value that is a position in something else.
    #[inline]
    pub fn index(&self, index: usize) -> usize {
        self.get(index) as usize
    }

    /// For a column of offsets that begins with 0: what item `index` covers.
    #[inline]
    pub fn span(&self, index: usize) -> Range<usize> {
        self.index(index)..self.index(index + 1)
    }
}

/// Distinct texts in byte order. A text's code is its place from 1; code 0 is NULL.
#[derive(Debug, Default)]
pub struct Names {
    text: String,
    /// The number of names, then where each begins and the last ends.
    offsets: Column,
}

impl Names {
    pub fn encode(sorted: &[&str]) -> Vec<u8> {
        let ends = sorted.iter().scan(0, |end, name| {
            *end += name.len() as i64;
            Some(*end)
        });
        let mut bytes = sorted.concat().into_bytes();
        let length = bytes.len() as u64;
        bytes.extend(Column::encode([sorted.len() as i64, 0].into_iter().chain(ends)));
        bytes.extend(length.to_le_bytes());
        bytes
    }

    pub fn decode(mut bytes: Vec<u8>) -> Option<Self> {
        let (rest, length) = bytes.split_last_chunk()?;
        let length = u64::from_le_bytes(*length) as usize;
        let offsets = Column::decode(rest.get(length..)?.to_vec())?;
        bytes.truncate(length);
        Some(Self { text: String::from_utf8(bytes).ok()?, offsets })
    }

    /// The greatest code.
    pub fn count(&self) -> usize {
        self.offsets.index(0)
    }

    #[inline]
    pub fn get(&self, code: usize) -> &str {
        self.text.get(self.offsets.span(code)).unwrap_or_default()
    }

    #[inline]
    pub fn or_null(&self, code: usize) -> Option<&str> {
        (code > 0).then(|| self.get(code))
    }

    /// Every name, from code 1.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (1..=self.count()).map(|code| self.get(code))
    }

    /// The code of the first name that is not before `name`.
    fn first_from(&self, name: &str) -> usize {
        let (mut low, mut high) = (1, self.count() + 1);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.get(middle) < name { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    pub fn code_of(&self, name: &str) -> Option<usize> {
        Some(self.first_from(name)).filter(|&code| code <= self.count() && self.get(code) == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_every_width_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for shift in 0..64 {
            let values: Vec<i64> = (0..random.usize(0..20)).map(|_| random.i64(..) >> shift).collect();
            let column = Column::decode(Column::encode(values.iter().copied())).unwrap();
            assert_eq!((0..values.len()).map(|index| column.get(index)).collect::<Vec<_>>(), values);
        }
    }

    #[test]
    fn names_read_back() {
        for names in [&[][..], &[""], &["", "a\0b", "é"]] {
            assert_eq!(Names::decode(Names::encode(names)).unwrap().iter().collect::<Vec<_>>(), names);
        }
    }
}
