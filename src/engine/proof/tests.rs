use std::collections::HashMap;

use super::*;
use crate::model::check::{Check, CheckType, Rule, Script};
use crate::model::event::{Actor, Source, Stamp};
use crate::model::id::RunId;
use crate::model::run::{RunKind, Step};
use crate::model::snapshot::{Extent, ObjectId, TreeState};
use crate::model::time::Timestamp;
use crate::model::verdict::{CheckRecord, CheckResult, Outcome};

fn id(digit: char) -> ObjectId {
    ObjectId::try_from(digit.to_string().repeat(40)).unwrap()
}

fn check(command: &str) -> Check {
    Check::new(Rule::TestsPass { command: Script(command.to_owned()) })
}

/// A run whose one result is this.
fn run(check: &Check, outcome: Outcome, snapshot: char, root: &str, at: i64) -> Run {
    let scope = Extent { root: root.to_owned(), ..Extent::default() };
    let result = CheckResult {
        tree: Some(TreeState { snapshot: id(snapshot), head_commit: Some(id('c')), dirty: false, scope }),
        check_hash: Some(check.hash(None)),
        ..CheckResult::new(check.title(), CheckType::TestsPass, outcome, Timestamp(at))
    };
    let stamp = Stamp::new(Timestamp(at), Source::Cli, Actor::Terminal);
    let run = Run::begin(RunId(uuid::Uuid::nil()), RunKind::Turn, "turn", vec![Step::pending("turn", false)], stamp);
    Run { checks: vec![CheckRecord { step: 0, attempt: Some(1), result }], ..run }
}

/// For a commit whose content is the snapshot `a`.
fn is_verified(checks: &[Check], runs: &[Run]) -> bool {
    let content = CommitContent {
        commit: id('c'),
        snapshots: HashMap::from([(Extent::default(), id('a'))]),
        not_compared: BTreeSet::new(),
        missing_submodules: Vec::new(),
    };
    let settings = Settings { checks: checks.to_vec(), ..Settings::default() };
    let proof = prove(
        &Case {
            content: &content,
            settings: &settings,
            skills: &HashMap::new(),
            runs,
            now: Timestamp(10),
            pruned_before: None,
        },
        None,
    )
    .unwrap();
    assert_eq!(proof.advice.is_empty(), proof.verified);
    proof.verified
}

#[test]
fn each_whole_check_must_have_a_pass_on_the_content_that_is_later_than_its_failures() {
    let all = [check("unit"), check("types"), check("lint $OUTPUT_PATH"), check("weaker")];
    let outcomes =
        [Outcome::Passed, Outcome::Passed, Outcome::Passed, Outcome::Failed, Outcome::Warning, Outcome::Skipped];
    let mut random = fastrand::Rng::with_seed(16);
    let mut verified = 0;
    for _ in 0..3000 {
        let declared: Vec<_> = (0..3).filter(|_| random.bool()).collect();
        let mut draw = |_| {
            let place = [('a', ""), ('a', ""), ('a', "web"), ('b', "")][random.usize(0..4)];
            (random.usize(0..4), outcomes[random.usize(0..6)], place, random.i64(0..4))
        };
        let history: Vec<_> = (0..12).map(&mut draw).collect();
        let times = |index, wanted: &[Outcome]| {
            let here = history.iter().filter(|(check, _, place, _)| *check == index && *place == ('a', ""));
            here.filter(|(_, outcome, ..)| wanted.contains(outcome)).map(|(.., at)| *at).max()
        };
        let holds =
            |&index: &usize| times(index, &[Outcome::Passed]) > times(index, &[Outcome::Failed, Outcome::Warning]);
        let whole: Vec<_> = declared.iter().copied().filter(|&index| index != 2).collect();
        let expected = !whole.is_empty() && whole.iter().all(holds);

        let runs =
            history.iter().map(|&(index, outcome, (snapshot, root), at)| run(&all[index], outcome, snapshot, root, at));
        let checks: Vec<_> = declared.iter().map(|&index| all[index].clone()).collect();
        assert_eq!(is_verified(&checks, &runs.collect::<Vec<_>>()), expected, "{declared:?} {history:?}");
        verified += u32::from(expected);
    }
    assert!(verified > 200, "{verified}");
}

#[test]
fn a_pass_that_is_dated_in_the_future_outranks_no_failure() {
    let unit = [check("unit")];
    let runs = [run(&unit[0], Outcome::Passed, 'a', "", 1000), run(&unit[0], Outcome::Failed, 'a', "", 5)];
    assert!(is_verified(&unit, &runs[..1]));
    assert!(!is_verified(&unit, &runs));
}
