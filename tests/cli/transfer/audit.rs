use pipeline_history::model::run::{Run, RunKind, StepStatus};
use pipeline_history::store::Store;

use super::sample::{NOW, assert_sound, begun, connect, random_runs, recorded, succeeded};
use crate::support::assert_has;

#[test]
fn whatever_the_model_writes_agrees_with_its_log() {
    assert_eq!(assert_sound(&recorded(&random_runs(1, 300)).database()), 300);
}

#[test]
fn an_edit_behind_the_log_is_found() {
    for (edit, finding) in [
        ("UPDATE run SET status = 2 WHERE id = 2", "run 00000002 is failed, but its events say succeeded"),
        ("UPDATE step SET status = 0 WHERE run = 2 AND position = 1", "step \"test\" of run 00000002 is pending, but"),
        (
            "DELETE FROM event WHERE run = 1 AND position = 0",
            "step \"build\" of run 00000001 is completed, but its events say nothing",
        ),
        ("DELETE FROM step WHERE run = 3 AND position = 1", "step 2 of run 00000003 is missing"),
    ] {
        let sandbox = recorded(&[1, 2, 3].map(|number| succeeded(number, NOW)));
        connect(&sandbox).execute_batch(edit).unwrap();
        let audit = Store::open(&sandbox.database()).unwrap().unwrap().audit().unwrap();
        assert_eq!((audit.disagreements, audit.damage.len()), (1, 0), "{edit}");
        assert_has(&audit.examples[0], finding);
    }
}

#[test]
fn only_a_task_can_be_completed_with_no_trace() {
    for (kind, disagreements) in [(RunKind::Tasks, 0), (RunKind::Steps, 1)] {
        let mut run = Run { kind, ..begun(1, NOW) };
        run.steps[0].status = StepStatus::Completed;
        let sandbox = recorded(&[run]);
        assert_eq!(Store::open(&sandbox.database()).unwrap().unwrap().audit().unwrap().disagreements, disagreements);
    }
}

#[test]
fn overwritten_pages_are_found() {
    let sandbox = recorded(&random_runs(1, 300));
    let mut bytes = std::fs::read(sandbox.database()).unwrap();
    let length = bytes.len();
    bytes[length - 20_000..].fill(0xAA);
    std::fs::write(sandbox.database(), bytes).unwrap();
    assert!(!Store::open(&sandbox.database()).unwrap().unwrap().audit().unwrap().damage.is_empty());
}
