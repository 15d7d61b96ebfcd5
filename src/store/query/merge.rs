//! Merging the sorted names of all blocks.

/// Visits the names of sorted lists in order, each with the index of its list.
///
/// A knock-out tournament reads each name from memory once, where a sort would fetch it again in every round.
pub fn merge<'a>(mut lists: Vec<impl Iterator<Item = &'a str>>, mut visit: impl FnMut(&'a str, usize)) {
    let count = lists.len();
    let mut heads: Vec<Head> = lists.iter_mut().map(|list| Head::of(list.next())).collect();
    // Node `n` holds the winner of nodes `2n` and `2n + 1`. The lists are the nodes from `count` on.
    let mut winners: Vec<usize> = (0..count).chain(0..count).collect();
    for node in (1..count).rev() {
        winners[node] = earlier(&heads, winners[2 * node], winners[2 * node + 1]);
    }
    while let Some(&list) = winners.get(1)
        && let Some(name) = heads[list].name
    {
        visit(name, list);
        heads[list] = Head::of(lists[list].next());
        let (mut node, mut winner) = (count + list, list);
        while node > 1 {
            winner = earlier(&heads, winner, winners[node ^ 1]);
            node /= 2;
            winners[node] = winner;
        }
    }
}

/// A list's next name, with its first bytes as numbers that compare in the same order.
struct Head<'a> {
    prefix: [u128; 2],
    name: Option<&'a str>,
}

impl<'a> Head<'a> {
    fn of(name: Option<&'a str>) -> Self {
        // No UTF-8 text has a byte of 255, so a list that has ended loses to every name.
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
    let first = if (a == c) & (b == d) { heads[one].name <= heads[other].name } else { (a < c) | ((a == c) & (b < d)) };
    std::hint::select_unpredictable(first, one, other)
}

#[cfg(test)]
mod tests {
    #[test]
    fn merging_equals_sorting() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (0..20).cycle().take(200) {
            let mut list = || {
                let mut names: Vec<String> = (0..random.usize(0..9))
                    .map(|_| "a".repeat(random.usize(0..3) * 16) + ["", "\0", "a", "b", "é"][random.usize(0..5)])
                    .collect();
                names.sort();
                names
            };
            let lists: Vec<_> = (0..count).map(|_| list()).collect();
            let (mut merged, mut taken) = (Vec::new(), vec![Vec::new(); count]);
            super::merge(lists.iter().map(|list| list.iter().map(String::as_str)).collect(), |name, list| {
                merged.push(name);
                taken[list].push(name);
            });
            assert!(merged.is_sorted());
            assert_eq!(taken, lists);
        }
    }
}
