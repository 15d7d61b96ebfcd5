//! The figures for as many sets of choices as the file has room for: every single choice, then pairs, and so on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;

use super::library::{Library, Rendering};
use super::slice::{Identity, Slice};
use super::view::{Context, View};
use crate::error::Result;
use crate::store::RunKey;

const MOST_VIEWS: usize = 1200;
const MOST_SETS: usize = 5000;
/// The records that all views together may be made of, which bounds the time. Single choices are always worked out.
const MOST_WORK: usize = 5_500_000;
/// Views are rendered this many at a time, so that few are wasted when the room runs out.
const BATCH: usize = 32;
/// What a set of choices takes up in `Views::by_choices`, at most.
const SET_SIZE: usize = 36;

#[derive(Default)]
pub struct Views {
    pub library: Library,
    /// Each view's number in the library, by its choices joined with commas.
    pub by_choices: BTreeMap<String, usize>,
    /// A set of up to this many choices that has no view has no run.
    pub complete_to: usize,
    /// For each view, the runs that a reader is likeliest to open.
    pub wanted_runs: Vec<Vec<RunKey>>,
    /// In runs.
    work_left: usize,
}

impl Views {
    /// `view` is that of `whole`.
    pub fn of(whole: Slice, view: &View, context: &Context, room: usize) -> Result<Self> {
        let library = Library::with_room(room.saturating_sub(MOST_SETS * SET_SIZE));
        let records: usize = whole.runs().iter().map(|run| 1 + run.attempts.len()).sum();
        let records_per_run = records.div_ceil(whole.runs().len().max(1)).max(1);
        let mut views = Self { library, work_left: MOST_WORK / records_per_run, ..Self::default() };
        views.take_work(&whole);
        views.by_choices.extend(views.library.add(&Rendering::of(view)?).map(|view| (String::new(), view)));
        views.wanted_runs.push(view.wanted_runs(&whole));

        let mut known = HashMap::default();
        let mut level = vec![whole];
        for depth in 1..=context.choices.menus.len() {
            level = level.par_iter().flat_map_iter(|slice| slice.narrower(context.choices)).collect();
            // A period is what readers most often add to another choice. After that, the more runs the better.
            level.sort_by_key(|slice| (slice.window.days.is_none(), slice.window.days, Reverse(slice.runs().len())));
            if !views.add_level(&level, context, &mut known)? {
                break;
            }
            views.complete_to = depth;
        }
        Ok(views)
    }

    pub fn size(&self) -> usize {
        self.library.size() + self.by_choices.keys().map(|choices| choices.len() + 8).sum::<usize>()
    }

    /// Whether all of them found room.
    fn add_level(&mut self, level: &[Slice], context: &Context, known: &mut HashMap<Identity, usize>) -> Result<bool> {
        let mut is_complete = true;
        for batch in level.chunks(BATCH) {
            if self.wanted_runs.len() >= MOST_VIEWS || self.by_choices.len() >= MOST_SETS {
                return Ok(false);
            }
            let identities: Vec<_> = batch.iter().map(Slice::identity).collect();
            let mut new = Vec::new();
            for (slice, identity) in batch.iter().zip(&identities) {
                let is_new = !known.contains_key(identity) && new.iter().all(|(_, other)| *other != identity);
                if is_new && self.take_work(slice) {
                    new.push((slice, identity));
                }
            }
            let render = |(slice, _): &(&Slice, _)| {
                let view = View::of(slice, context);
                Ok((Rendering::of(&view)?, view.wanted_runs(slice)))
            };
            let rendered: Vec<_> = new.par_iter().map(render).collect::<Result<_>>()?;
            let mut is_full = false;
            for ((_, identity), (rendering, wanted)) in new.into_iter().zip(rendered) {
                match self.library.add(&rendering) {
                    Some(view) => {
                        known.insert(identity.clone(), view);
                        self.wanted_runs.push(wanted);
                    }
                    None => is_full = true,
                }
            }
            for (slice, identity) in batch.iter().zip(&identities) {
                let choices: Vec<_> = slice.chosen.iter().map(usize::to_string).collect();
                self.by_choices.extend(known.get(identity).map(|&view| (choices.join(","), view)));
                is_complete &= known.contains_key(identity);
            }
            if is_full {
                return Ok(false);
            }
        }
        Ok(is_complete)
    }

    fn take_work(&mut self, slice: &Slice) -> bool {
        let may = slice.chosen.len() <= 1 || slice.work() <= self.work_left;
        if may {
            self.work_left = self.work_left.saturating_sub(slice.work());
        }
        may
    }
}
