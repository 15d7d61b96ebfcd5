//! How commands name a task: by its number, or by the start of its title.

use crate::error::Error;
use crate::model::run::{Run, RunKind, StepStatus};
use crate::model::task::split_number;
use crate::model::text::{listed, one_line, shell_word};

/// Enough of a title to know it by.
const SHORTEST_START: usize = 24;

/// The position of the task that `given` means. `listed` has the positions of the list's tasks, in its order.
pub(super) fn find(run: &Run, listed: &[usize], given: &str) -> Result<usize, Error> {
    only(run, &candidates(run, listed, given), given)
}

/// The step that `given` means to somebody who looks at a run. A number can be its place, and none is preferred.
pub fn find_recorded(run: &Run, given: &str) -> Result<usize, Error> {
    let all: Vec<_> = (0..run.steps.len()).collect();
    if run.kind == RunKind::Tasks {
        return only(run, &best_fits(run, &all, given), given);
    }
    // A turn or a lone `exec` must not answer to the number of a task.
    let place = given.parse::<usize>().ok().and_then(|place| all.get(place.checked_sub(1)?)).filter(|_| all.len() > 1);
    let names = || run.steps.iter().map(|step| step.name.as_str());
    run.position(given).or(place.copied()).ok_or_else(|| {
        Error::new(format!("run {} has no step named \"{}\"", run.headline(), one_line(given, 100)))
            .detail(format!("its steps: {}", listed(names().map(str::to_owned), 20)))
            .hint("name one of those, or another run; `pipeline history` lists them")
            .suggest(given, names())
    })
}

fn only(run: &Run, found: &[usize], given: &str) -> Result<usize, Error> {
    match found[..] {
        [only] => Ok(only),
        [] => Err(Error::new(format!("run {} has no task \"{}\"", run.headline(), one_line(given, 100)))
            .hint("give the task's number, or the start of its title")
            .suggest(given, run.steps.iter().map(|step| step.name.as_str()))),
        _ => {
            let error = Error::new(format!("{} tasks could be meant by \"{}\"", found.len(), one_line(given, 100)));
            let names = found.iter().take(10).map(|&position| one_line(&run.steps[position].name, 100));
            Err(names.fold(error, Error::detail).hint("give more of the title"))
        }
    }
}

/// The tasks that fit best. One that is not done goes before one that is.
fn candidates(run: &Run, listed: &[usize], given: &str) -> Vec<usize> {
    let found = best_fits(run, listed, given);
    let open: Vec<_> =
        found.iter().copied().filter(|&position| run.steps[position].status != StepStatus::Completed).collect();
    if open.is_empty() { found } else { open }
}

fn best_fits(run: &Run, listed: &[usize], given: &str) -> Vec<usize> {
    let given = given.trim().to_lowercase();
    let number = given.trim_start_matches('#').trim_end_matches(['.', ':', ')']);
    let names: Vec<_> = run.steps.iter().map(|step| step.name.to_lowercase()).collect();
    let number_of = |position: usize| split_number(&run.steps[position].name).0;
    let is_numbered = listed.iter().any(|&position| number_of(position).is_some());
    let rank = number.parse::<usize>().ok();
    let title = |position: usize| split_number(&run.steps[position].name).1.to_lowercase();
    let tests: [&dyn Fn(usize) -> bool; 5] = [
        &|position| names[position] == given,
        &|position| number_of(position).is_some_and(|own| own.eq_ignore_ascii_case(number)),
        &|position| match number_of(position) {
            Some(own) => rank.is_some() && own.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok() == rank,
            None => !is_numbered && rank.and_then(|rank| listed.get(rank.checked_sub(1)?)) == Some(&position),
        },
        &|position| title(position) == given,
        // "1" must not be taken for the start of "12. Add the form".
        &|position| title(position).starts_with(&given) || (given.contains(' ') && names[position].starts_with(&given)),
    ];
    let fitting = tests.iter().map(|fits| (0..names.len()).filter(|&position| fits(position)).collect::<Vec<_>>());
    fitting.into_iter().find(|found| !found.is_empty() && !given.is_empty()).unwrap_or_default()
}

/// What to type for the task in a shell.
pub fn argument(run: &Run, position: usize) -> String {
    let name = &run.steps[position].name;
    let (number, title) = split_number(name);
    let starts = title.match_indices(' ').filter(|(end, _)| *end >= SHORTEST_START).map(|(end, _)| &title[..end]);
    let is_telling = |word: &&str| !word.starts_with('-') && candidates(run, &[], word) == [position];
    shell_word(number.into_iter().chain(starts.take(1)).find(is_telling).unwrap_or(name)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::{Actor, Source, Stamp};
    use crate::model::id::RunId;
    use crate::model::run::Step;
    use crate::model::time::Timestamp;

    fn run_of(names: &[&str]) -> Run {
        let steps = names.iter().map(|name| Step::pending(*name, false)).collect();
        let stamp = Stamp::new(Timestamp(0), Source::Cli, Actor::Terminal);
        Run::begin(RunId(uuid::Uuid::nil()), RunKind::Tasks, "tasks", steps, stamp)
    }

    #[test]
    fn a_task_is_found_by_its_own_number_or_the_start_of_its_title() {
        let run = run_of(&["T012 Add the form", "T002 Add the button", "1.2 Test it"]);
        for (given, expected) in [("t012", Some(0)), ("2", Some(1)), ("1.2", Some(2)), ("add the b", Some(1))] {
            assert_eq!(find(&run, &[0, 1, 2], given).ok(), expected, "{given}");
        }
        for unclear in ["1", "Add", "", "3"] {
            assert!(find(&run, &[0, 1, 2], unclear).is_err(), "{unclear}");
        }
    }

    #[test]
    fn in_a_list_without_numbers_a_number_is_the_place_in_the_list() {
        assert_eq!(find(&run_of(&["Add the form", "Add the button"]), &[1, 0], "1"), Ok(1));
    }

    #[test]
    fn the_argument_names_that_task_alone() {
        let run = run_of(&["1. Form", "1. Button", "2. Test", "Write the migration guide for the new release"]);
        let arguments: Vec<_> = (0..4).map(|position| argument(&run, position)).collect();
        assert_eq!(arguments, ["'1. Form'", "'1. Button'", "2", "'Write the migration guide'"]);
    }
}
