//! Putting names in byte order. Task lists bring hundreds of thousands, so this is much of a query's time.

use super::digest::Names;

/// How many bytes of a name are compared at once. The eighth of a word tells how the name goes on.
const STRIDE: usize = 7;
const GOES_ON: u8 = STRIDE as u8 + 2;

/// Rows of names in order, with NULL first and equal rows together.
pub struct Order(Vec<Entry>);

#[derive(Clone, Copy)]
struct Entry {
    word: u64,
    row: u32,
    ends_group: bool,
}

impl Order {
    /// Each of `columns` has a name for each of that many rows.
    ///
    /// Titles share long beginnings, which a plain sort would compare again and again. This one sorts by a few bytes
    /// as one number, and looks further only among the rows that tie.
    pub fn of(columns: &[Vec<Option<&str>>], rows: usize) -> Self {
        let mut entries: Vec<_> = (0..rows as u32).map(|row| Entry { word: 0, row, ends_group: false }).collect();
        let mut ties = Vec::from_iter((rows > 0).then_some((0..rows, 0, 0)));
        while let Some((tied, column, from)) = ties.pop() {
            let Some(names) = columns.get(column) else {
                entries[tied.end - 1].ends_group = true;
                continue;
            };
            let (mut start, tied) = (tied.start, &mut entries[tied]);
            tied.iter_mut().for_each(|entry| entry.word = word(names[entry.row as usize], from));
            tied.sort_unstable_by_key(|entry| entry.word);
            for same in tied.chunk_by_mut(|a, b| a.word == b.word) {
                let range = start..start + same.len();
                start = range.end;
                match same {
                    [only] => only.ends_group = true,
                    _ if same[0].word as u8 == GOES_ON => ties.push((range, column, from + STRIDE)),
                    _ => ties.push((range, column + 1, 0)),
                }
            }
        }
        Self(entries)
    }

    /// The numbers of each set of equal rows.
    pub fn groups(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        self.0.split_inclusive(|entry| entry.ends_group).map(|group| group.iter().map(|entry| entry.row as usize))
    }
}

/// A number that sorts as the name does from that byte on, as far as one stride can tell.
#[inline]
fn word(name: Option<&str>, from: usize) -> u64 {
    let Some(name) = name.map(str::as_bytes) else { return 0 };
    let left = (name.len() - from).min(STRIDE + 1);
    // Eight bytes are read at once, from further back if the name ends sooner.
    let bytes = match name[..from + left].last_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes),
        None => name.iter().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    };
    bytes.unbounded_shl(8 * (STRIDE + 1 - left) as u32) & !0xff | (left as u64 + 1)
}

/// The distinct names of all blocks, in order.
pub struct Ranking<'a> {
    /// By rank. Rank 0 is NULL.
    pub names: Vec<Option<&'a str>>,
    /// By block, then by that block's code.
    pub ranks: Vec<Vec<u32>>,
}

impl<'a> Ranking<'a> {
    /// `blocks` has `None` for those that are not wanted.
    pub fn of(blocks: &[Option<&'a Names>]) -> Self {
        let all = [Vec::from_iter(blocks.iter().flatten().flat_map(|names| names.iter().map(Some)))];
        let (mut names, mut ranks) = (vec![None], vec![0; all[0].len()]);
        for (rank, rows) in (1..).zip(Order::of(&all, ranks.len()).groups()) {
            names.extend(rows.inspect(|&row| ranks[row] = rank).last().map(|row| all[0][row]));
        }
        let mut ranks = ranks.into_iter();
        let of_block = |block: &Option<&Names>| {
            [0].into_iter().chain(ranks.by_ref().take(block.map_or(0, Names::count))).collect()
        };
        Self { names, ranks: blocks.iter().map(of_block).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_in_the_order_of_a_plain_sort_and_equal_ones_together() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (rows, width) = (random.usize(0..200), random.usize(0..4));
            let mut name = || {
                let start = "a".repeat(random.usize(0..3) * STRIDE + random.usize(0..2) * (STRIDE - 1));
                let end: String =
                    (0..random.usize(0..3)).map(|_| ['\0', '\u{8}', 'a', 'é'][random.usize(0..4)]).collect();
                (random.u8(0..9) > 0).then_some(start + &end)
            };
            let names: Vec<Vec<_>> = (0..width).map(|_| (0..rows).map(|_| name()).collect()).collect();
            let names: Vec<Vec<_>> = names.iter().map(|column| column.iter().map(Option::as_deref).collect()).collect();
            let row = |row: usize| names.iter().map(|column| column[row]).collect::<Vec<_>>();
            let mut plain: Vec<_> = (0..rows).map(row).collect();
            plain.sort();
            let groups: Vec<Vec<_>> = Order::of(&names, rows).groups().map(|rows| rows.map(row).collect()).collect();
            assert_eq!(groups, plain.chunk_by(|a, b| a == b).collect::<Vec<_>>());
        }
    }
}
