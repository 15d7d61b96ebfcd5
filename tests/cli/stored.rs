//! Histories that released versions wrote.

use std::fs;
use std::path::Path;

use pipeline_history::store::SCHEMA_VERSION;
use serde_json::Value;

use crate::support::{Sandbox, assert_has};

/// Whether `now` has all that `then` had. A later version may add fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

fn runs(lines: &str) -> Value {
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn every_released_history_opens_whole_and_can_be_worked_on() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    assert!(fixtures.join(format!("v{SCHEMA_VERSION}.db")).exists(), "this format needs a fixture");
    for stored in
        (1..=SCHEMA_VERSION).map(|version| fixtures.join(format!("v{version}.db"))).filter(|path| path.exists())
    {
        let project = Sandbox::plain();
        project.write(".claude/pipeline/history.db", fs::read(&stored).unwrap());
        let exported = fs::read_to_string(stored.with_extension("jsonl")).unwrap();
        let (then, now) = (runs(&exported), runs(&project.pipeline(&["export", "history"]).ok().stdout));
        assert!(keeps(&now, &then), "{}", stored.display());
        assert_has(&project.pipeline(&["import", "-"]).input(exported).ok().stdout, "0 runs added, 0 updated");

        for run in then.as_array().unwrap() {
            project.pipeline(&["show", run["run_id"].as_str().unwrap()]).ok();
        }
        let kinds = project
            .pipeline(&["sql", "--format", "csv", "SELECT count(DISTINCT kind), count(*) FROM runs"])
            .ok()
            .stdout;
        assert_has(&kinds, &format!("3,{}", then.as_array().unwrap().len()));
        for query in ["durations", "failures", "flaky", "report"] {
            project.pipeline(&[query]).ok();
        }

        // Its loop counts are still understood, so the paused loop goes on where it was.
        let paused =
            then.as_array().unwrap().iter().find(|run| run["status"] == "paused").unwrap()["run_id"].as_str().unwrap();
        assert_eq!(project.pipeline(&["status", "--format", "json", "--run", paused]).ok().json()["blocks"], 3);
        project.write("tasks.md", "- [x] 2. Parse it\n- [ ] 3. Print\n- [ ] 4. Added\n");
        project.pipeline(&["resume", "--run", paused]).session("A").ok();
        assert_has(&project.hook("Stop", "A", Value::Null).ok().stdout, "3. Print");
    }
}
