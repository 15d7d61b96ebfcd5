//! The order that `needs` puts on a pipeline's steps.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::settings::StepSettings;

/// What a run keeps of one step's settings from its start, so that no later edit lifts an approval.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepOrder {
    /// The positions of the steps that it needs directly.
    pub needs: Vec<usize>,
    pub approval: bool,
    pub once: bool,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The step's position, and that of the name among its needs.
    Unknown { step: usize, need: usize },
    /// Each step needs the next, and the last the first.
    Cycle(Vec<usize>),
}

/// One entry for each step, or none at all if no step needs another or is an approval.
pub fn of(steps: &[StepSettings]) -> Result<Vec<StepOrder>, Fault> {
    if steps.iter().all(|step| step.needs.is_empty() && !step.approval) {
        return Ok(Vec::new());
    }
    let positions: HashMap<_, _> = steps.iter().enumerate().map(|(position, step)| (&step.name, position)).collect();
    let mut order = Vec::new();
    for (step, settings) in steps.iter().enumerate() {
        let find = |(need, name)| positions.get(name).copied().ok_or(Fault::Unknown { step, need });
        let needs = settings.needs.iter().enumerate().map(find).collect::<Result<_, _>>()?;
        order.push(StepOrder { needs, approval: settings.approval, once: settings.once });
    }
    sorted(&order, 0..order.len()).map_err(Fault::Cycle)?;
    Ok(order)
}

/// These steps and all that they need, directly or not, with each after its own needs. The error is a cycle.
pub fn sorted(order: &[StepOrder], steps: impl IntoIterator<Item = usize>) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done,
    }
    let mut visits = vec![Visit::New; order.len()];
    let mut sorted = Vec::new();
    for first in steps {
        // A stack of our own, since a chain can be as long as the settings file allows.
        let mut path = Vec::from_iter((visits[first] == Visit::New).then(|| (first, order[first].needs.iter())));
        while let Some((step, needs)) = path.last_mut() {
            visits[*step] = Visit::Open;
            match needs.next().map(|&need| (need, visits[need])) {
                Some((need, Visit::New)) => path.push((need, order[need].needs.iter())),
                Some((need, Visit::Open)) => {
                    return Err(path.iter().map(|(step, _)| *step).skip_while(|step| *step != need).collect());
                }
                Some((_, Visit::Done)) => {}
                None => {
                    visits[*step] = Visit::Done;
                    sorted.push(*step);
                    path.pop();
                }
            }
        }
    }
    Ok(sorted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_graph_gives_an_order_that_meets_every_need_or_a_true_cycle() {
        let mut random = fastrand::Rng::with_seed(6);
        let (mut orders, mut cycles) = (0, 0);
        for _ in 0..500 {
            let size = random.usize(1..7);
            let mut step = |_| {
                let needs = (0..random.usize(0..2)).map(|_| random.usize(0..size)).collect();
                StepOrder { needs, ..StepOrder::default() }
            };
            let order: Vec<_> = (0..size).map(&mut step).collect();
            match sorted(&order, 0..size) {
                Ok(sorted) => {
                    orders += 1;
                    assert_eq!(sorted.len(), size);
                    for (index, &step) in sorted.iter().enumerate() {
                        assert!(order[step].needs.iter().all(|need| sorted[..index].contains(need)), "{order:?}");
                    }
                }
                Err(cycle) => {
                    cycles += 1;
                    let mut links = cycle.iter().zip(cycle.iter().cycle().skip(1));
                    assert!(!cycle.is_empty() && links.all(|(&step, next)| order[step].needs.contains(next)));
                }
            }
        }
        assert!(orders > 50 && cycles > 50);
    }
}
