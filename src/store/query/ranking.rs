//! One order for the names of all blocks. Task lists bring hundreds of thousands, so this is much of a query's time.

use std::ops::Range;
use std::thread;

use super::digest::Names;

const WORTH_A_THREAD: usize = 20_000;

/// The distinct names of all blocks, in byte order.
pub struct Ranking<'a> {
    /// By rank. Rank 0 is NULL.
    pub names: Vec<Option<&'a str>>,
    /// By block, then by that block's code.
    pub ranks: Vec<Vec<u32>>,
}

impl<'a> Ranking<'a> {
    /// `blocks` has `None` for those that are not wanted.
    pub fn of(blocks: &[Option<&'a Names>]) -> Self {
        let part = |codes: &dyn Fn(&Names) -> Range<usize>| {
            Self::merge(blocks.iter().map(|names| names.map(|names| (names, codes(names)))).collect())
        };
        let all: usize = blocks.iter().flatten().map(|names| names.count()).sum();
        let longest = blocks.iter().flatten().max_by_key(|names| names.count());
        let Some(middle) = longest.filter(|_| all >= WORTH_A_THREAD).map(|names| names.get(names.count().div_ceil(2)))
        else {
            return part(&|names| 1..names.count() + 1);
        };
        let upper_half = || part(&|names| names.first_from(middle)..names.count() + 1);
        let (mut ranking, upper) = thread::scope(|scope| {
            let helper = thread::Builder::new().spawn_scoped(scope, upper_half);
            let lower = part(&|names| 1..names.first_from(middle));
            (lower, helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(upper_half))
        });
        let below = ranking.names.len() as u32 - 1;
        ranking.names.extend(&upper.names[1..]);
        for (ranks, upper) in ranking.ranks.iter_mut().zip(upper.ranks) {
            ranks.extend(upper[1..].iter().map(|rank| rank + below));
        }
        ranking
    }

    /// A knock-out tournament reads each name from memory once, where a sort would fetch it again in every round.
    fn merge(blocks: Vec<Option<(&'a Names, Range<usize>)>>) -> Self {
        let counts = blocks.iter().map(|block| block.as_ref().map_or(0, |(names, _)| names.count()));
        let mut names = Vec::with_capacity(1 + counts.clone().sum::<usize>());
        let mut ranks: Vec<Vec<u32>> = counts.map(|count| Vec::with_capacity(1 + count)).collect();
        names.push(None);
        ranks.iter_mut().for_each(|ranks| ranks.push(0));

        let queue = |(block, list): (usize, Option<_>)| {
            list.map(|(names, codes)| Queue { block, names, codes, ready: Vec::new() })
        };
        let mut queues: Vec<Queue> = blocks.into_iter().enumerate().filter_map(queue).collect();
        let mut heads: Vec<Head> = queues.iter_mut().map(Queue::next).collect();
        // Node `n` holds the winner of nodes `2n` and `2n + 1`. The queues are the nodes from `count` on.
        let count = queues.len();
        let mut winners: Vec<usize> = (0..count).chain(0..count).collect();
        for node in (1..count).rev() {
            winners[node] = earlier(&heads, winners[2 * node], winners[2 * node + 1]);
        }
        let mut last = Head::of(None);
        while let Some(&queue) = winners.get(1)
            && heads[queue].name.is_some()
        {
            let head = std::mem::replace(&mut heads[queue], queues[queue].next());
            if head != last {
                names.push(head.name);
                last = head;
            }
            ranks[queues[queue].block].push(names.len() as u32 - 1);
            let (mut node, mut winner) = (count + queue, queue);
            while node > 1 {
                winner = earlier(&heads, winner, winners[node ^ 1]);
                node /= 2;
                winners[node] = winner;
            }
        }
        Self { names, ranks }
    }
}

/// The names of one block that are still to come.
struct Queue<'a> {
    block: usize,
    names: &'a Names,
    codes: Range<usize>,
    /// The next few, last first. Fetching several at once lets the waits for memory overlap.
    ready: Vec<Head<'a>>,
}

impl<'a> Queue<'a> {
    fn next(&mut self) -> Head<'a> {
        if self.ready.is_empty() {
            self.ready.extend(self.codes.by_ref().take(16).map(|code| Head::of(Some(self.names.get(code)))));
            self.ready.reverse();
        }
        self.ready.pop().unwrap_or_else(|| Head::of(None))
    }
}

/// A name, with its first bytes as numbers that compare in the same order. `None` once a queue has ended.
#[derive(PartialEq)]
struct Head<'a> {
    prefix: [u128; 2],
    name: Option<&'a str>,
}

impl<'a> Head<'a> {
    fn of(name: Option<&'a str>) -> Self {
        // No UTF-8 text has a byte of 255, so a queue that has ended loses to every name.
        let mut bytes = [[if name.is_some() { 0 } else { u8::MAX }; 16]; 2];
        let text = name.unwrap_or_default().as_bytes();
        let length = text.len().min(32);
        bytes.as_flattened_mut()[..length].copy_from_slice(&text[..length]);
        Self { prefix: bytes.map(u128::from_be_bytes), name }
    }
}

#[inline]
fn earlier(heads: &[Head], one: usize, other: usize) -> usize {
    let ([a, b], [c, d]) = (heads[one].prefix, heads[other].prefix);
    let first =
        if (a ^ c) | (b ^ d) == 0 { heads[one].name <= heads[other].name } else { (a < c) | ((a == c) & (b < d)) };
    std::hint::select_unpredictable(first, one, other)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_code_gets_the_rank_of_its_name() {
        let mut random = fastrand::Rng::with_seed(1);
        for (blocks, size) in (0..12).map(|blocks| (blocks, 40)).chain([(7, WORTH_A_THREAD)]) {
            let mut list = || {
                let length = random.usize(0..size);
                let mut name = || {
                    let middle = ["", "\0", "a", "é"][random.usize(0..4)];
                    format!("{}{middle}{}", "a".repeat(random.usize(0..3) * 16), random.usize(0..size))
                };
                (0..length).map(|_| name()).collect::<BTreeSet<_>>()
            };
            let lists: Vec<_> = (0..blocks).map(|_| list()).collect();
            let encode = |list: &BTreeSet<String>| Names::encode(&list.iter().map(String::as_str).collect::<Vec<_>>());
            let names: Vec<_> = lists.iter().map(|list| Names::decode(encode(list))).collect();
            let ranking = Ranking::of(&names.iter().map(Option::as_ref).collect::<Vec<_>>());
            assert!(ranking.names.is_sorted_by(|a, b| a < b));
            for (list, ranks) in lists.iter().zip(&ranking.ranks) {
                assert!(
                    list.iter()
                        .map(|name| Some(name.as_str()))
                        .eq(ranks[1..].iter().map(|&rank| ranking.names[rank as usize]))
                );
            }
        }
    }
}
