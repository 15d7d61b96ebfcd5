use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::run::RunStatus;
use pipeline_history::store::Store;
use pipeline_history::store::transfer::PruneOrder;
use serde_json::json;

use super::sample::{
    NOW, advance, assert_sound, begun, connect, export, files_holding, query, random_runs, recorded, stamp, succeeded,
    time,
};
use crate::support::{Sandbox, assert_has};

const OLD: &str = "2026-01-10T12:00:00Z";

fn left(sandbox: &Sandbox) -> Vec<u64> {
    let rows = query(sandbox, "SELECT CAST(substr(run_id, 1, 8) AS INTEGER) AS number FROM runs ORDER BY 1");
    rows.iter().map(|row| row["number"].as_u64().unwrap()).collect()
}

#[test]
fn without_a_yes_it_shows_what_would_go_and_deletes_nothing() {
    let sandbox = recorded(&[succeeded(1, OLD), succeeded(2, NOW)]);
    let finished = sandbox.pipeline(&["db", "prune", "--before", "30d"]).at(NOW).input("y\n").exits(1);
    assert_has(&finished.stdout, "1 closed run with no event since 2026-03-01 00:00 would go");
    assert_has(&finished.stdout, "release");
    assert_has(&finished.stderr, "--yes");
    assert_eq!(
        sandbox.pipeline(&["db", "prune", "--before", "30d", "--dry-run", "--yes"]).at(NOW).ok().stdout,
        finished.stdout
    );
    sandbox.pipeline(&["db", "prune", "--before", "soon", "--yes"]).exits(2);
    assert_has(&sandbox.pipeline(&["db", "prune", "--before", "2026-01-10", "--yes"]).ok().stdout, "nothing to prune");
    assert_eq!(left(&sandbox), [1, 2]);
    assert!(query(&sandbox, "SELECT * FROM prunings").is_empty());
}

#[test]
fn open_runs_stay_however_old_and_the_pruning_is_recorded() {
    let failed = |number, at| {
        let mut run = begun(number, at);
        advance(&mut run, 0, Action::Fail, Notes::default());
        run
    };
    let mut paused = begun(4, OLD);
    paused.set_status(RunStatus::Paused, None, stamp(time(OLD)));
    paused.expires_at = None;
    let recent = "2026-03-30T12:00:00Z";
    let sandbox =
        recorded(&[succeeded(1, OLD), begun(2, OLD), failed(3, OLD), paused, begun(5, recent), failed(6, recent)]);
    let finished =
        sandbox.pipeline(&["db", "prune", "--before", NOW, "--yes"]).at(NOW).env("PIPELINE_USER", "user-01").ok();
    assert_has(&finished.stdout, "3 open runs of that age will stay");
    assert_has(&finished.stdout, "deleted 3 runs");
    assert_eq!(left(&sandbox), [4, 5, 6]);
    let now = "2026-03-31T00:00:00.000Z";
    assert_eq!(
        query(&sandbox, "SELECT * FROM prunings"),
        [json!({"at": now, "cutoff": now, "runs": 3, "user": "user-01"})]
    );
}

#[test]
fn the_rest_is_untouched_and_the_space_comes_back() {
    let mut runs = random_runs(1, 1500);
    runs.retain(|run| run.status != RunStatus::Paused);
    runs.sort_by_key(|run| run.started_at);
    let sandbox = recorded(&runs);
    let size = || sandbox.database().metadata().unwrap().len();
    let (before, later) = (size(), export(&sandbox, &["history", "--since", "2026-03-27"]));
    sandbox.pipeline(&["db", "prune", "--before", "2026-03-27", "--yes"]).at(NOW).ok();
    assert!(export(&sandbox, &["history"]) == later);
    assert!(size() < before / 3, "{before} to {}", size());
    assert_eq!(query(&sandbox, "SELECT runs FROM prunings")[0]["runs"], runs.len() - assert_sound(&sandbox.database()));
}

#[test]
fn nothing_is_left_that_refers_to_a_pruned_run() {
    let sandbox = recorded(&random_runs(2, 30));
    let connection = connect(&sandbox);
    let working_state = "UPDATE run SET status = 1;
                         INSERT INTO live_run (tree, root, run, active, state) VALUES ('', '', 1, 0, '{}');
                         INSERT INTO state_file (path, shown_run, observed_run, written, warned) VALUES ('file', 1, 2, 1, 0)";
    connection.execute_batch(working_state).unwrap();
    sandbox.pipeline(&["db", "prune", "--before", "2026-04-01", "--yes"]).at(NOW).ok();
    for rows in
        ["run", "step", "attempt", "check_result", "event", "live_run", "state_file WHERE shown_run OR observed_run"]
    {
        assert!(!connection.prepare(&format!("SELECT 1 FROM {rows}")).unwrap().exists([]).unwrap(), "{rows}");
    }
}

#[test]
fn a_run_reopened_while_the_person_was_asked_stays() {
    let sandbox = recorded(&[succeeded(1, OLD), succeeded(2, OLD)]);
    let store = Store::open(&sandbox.database()).unwrap().unwrap();
    let order = PruneOrder { cutoff: time(NOW), now: time(NOW), user: None };
    let plan = store.plan_pruning(&order).unwrap();
    connect(&sandbox).execute("UPDATE run SET status = ? WHERE id = 2", [RunStatus::Paused]).unwrap();
    assert_eq!((plan.runs(), store.prune(&order, &plan, |_| ()).unwrap()), (2, 1));
    assert_eq!(left(&sandbox), [2]);
}

fn prune_old_runs(sandbox: &Sandbox) -> crate::support::Finished {
    sandbox.pipeline(&["db", "prune", "--before", "30d", "--yes"]).at(NOW).ok()
}

#[test]
fn no_file_keeps_a_fragment_of_a_pruned_label() {
    let sandbox = Sandbox::plain();
    // Runs that stay share pages with those that go, and each row is rewritten as its run moves on.
    for number in 0..40 {
        let (label, at) = if number % 2 == 0 { ("kept", NOW) } else { ("forget-me ", OLD) };
        sandbox.pipeline(&["start", "--label", &label.repeat(1 + number % 15)]).at(at).ok();
        sandbox.pipeline(&["cancel", "--reason", &label.repeat(8)]).at(at).ok();
    }
    // An idle client keeps the log from being removed when the command ends.
    let client = connect(&sandbox);
    client.execute_batch("SELECT count(*) FROM run").unwrap();
    assert_has(&sandbox.read(".claude/pipeline-state.json"), "currentRun");

    assert_eq!(prune_old_runs(&sandbox).stderr, "");
    assert_eq!(files_holding(&sandbox, "forget"), [""; 0]);
    assert!(!sandbox.path(".claude/pipeline-state.json").exists());
    assert_eq!(assert_sound(&sandbox.database()), 20);
}

#[test]
fn a_current_run_file_stays_if_its_run_does_or_it_is_not_ours() {
    for replacement in [None, Some(r#"{"another": "tool"}"#)] {
        let sandbox = recorded(&[succeeded(1, OLD)]);
        sandbox.pipeline(&["start"]).at(if replacement.is_some() { OLD } else { NOW }).ok();
        if let Some(text) = replacement {
            sandbox.write(".claude/pipeline-state.json", text);
        }
        let before = sandbox.read(".claude/pipeline-state.json");
        assert_has(&prune_old_runs(&sandbox).stdout, "deleted");
        assert_eq!(sandbox.read(".claude/pipeline-state.json"), before);
    }
}

#[test]
fn a_reader_that_keeps_fragments_alive_is_reported_and_a_second_pruning_erases_them() {
    let mut run = succeeded(1, OLD);
    run.label = Some("forget-me".to_owned());
    let sandbox = recorded(&[run]);
    let reader = connect(&sandbox);
    reader.execute_batch("BEGIN; SELECT count(*) FROM run").unwrap();
    assert_has(&prune_old_runs(&sandbox).stderr, "another program is reading");
    reader.execute_batch("COMMIT").unwrap();
    assert_eq!(prune_old_runs(&sandbox).stderr, "");
    assert_eq!(files_holding(&sandbox, "forget"), [""; 0]);
}
