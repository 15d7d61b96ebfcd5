use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::run::Run;
use pipeline_history::store::Store;
use serde_json::{Value, json};

use super::sample::{
    self, NOW, advance, assert_sound, begun, export, files, json_lines, query, random_runs, recorded, succeeded,
};
use crate::support::{Sandbox, assert_has};

fn history(runs: &[Run]) -> String {
    export(&recorded(runs), &["history"])
}

#[track_caller]
fn import(sandbox: &Sandbox, content: impl Into<Vec<u8>>) -> String {
    sandbox.pipeline(&["import", "-"]).input(content).ok().stdout
}

fn current_run(generation: Value) -> Value {
    let validation =
        json!({"status": "completed", "startTime": "2026-03-01T10:30:00Z", "endTime": "2026-03-01 12:30:15+02:00"});
    json!({"currentRun": {"startTime": "2026-03-01T10:30:00Z", "projectType": "docs", "steps": {"validation": validation, "generation": generation}}})
}

#[test]
fn export_import_export_gives_the_same_bytes_and_a_second_import_changes_nothing() {
    let source = recorded(&random_runs(1, 400));
    let sandbox = Sandbox::plain();
    sandbox.write("team.jsonl", export(&source, &["history"]));
    assert_eq!(
        sandbox.pipeline(&["import", "team.jsonl"]).ok().stdout,
        "team.jsonl: 400 runs added, 0 updated, 0 unchanged\n"
    );
    for table in ["history", "steps", "runs", "checks", "events"] {
        assert!(export(&sandbox, &[table]) == export(&source, &[table]), "{table}");
    }
    let before = std::fs::read(sandbox.database()).unwrap();
    assert_has(&sandbox.pipeline(&["import", "team.jsonl"]).ok().stdout, "0 runs added, 0 updated, 400 unchanged");
    assert!(std::fs::read(sandbox.database()).unwrap() == before);
    assert!(!sample::connect(&sandbox).prepare("SELECT 1 FROM run WHERE NOT imported").unwrap().exists([]).unwrap());
}

#[test]
fn what_commands_and_the_hook_record_comes_through_unchanged() {
    let source = Sandbox::new();
    source.configure("tasks:\n  checks: [{ type: file_exists, path: done.txt }]\n");
    source.write("tasks.md", "- [x] one\n- [ ] two\n- [ ] three\n");
    for command in [
        "start --type docs --label first",
        "step start validation --meta n=3",
        "pause --reason lunch",
        "resume",
        "step fail validation --error broken --code E1",
        "step skip generation",
        "start",
        "cancel",
        "exec lint -- true",
        "start --tasks tasks.md",
    ] {
        source.pipeline(&command.split(' ').collect::<Vec<_>>()).session("a").ok();
    }
    for (tasks, file) in
        [("- [x] one\n- [x] two\n- [ ] three\n", "other.txt"), ("- [ ] one\n- [x] two\n- [ ] four\n", "done.txt")]
    {
        source.write("tasks.md", tasks);
        source.write(file, "");
        source.hook("Stop", "a", json!({})).ok();
    }
    let (sandbox, exported) = (Sandbox::plain(), export(&source, &["history"]));
    assert_has(&exported, "\"checks\"");
    assert_has(&import(&sandbox, &*exported), "4 runs added");
    assert_eq!(export(&sandbox, &["history"]), exported);
    assert_sound(&sandbox.database());
    assert_has(&source.pipeline(&["import", ".claude/pipeline-state.json"]).ok().stdout, "1 unchanged");
    assert_eq!(sandbox.hook("Stop", "a", json!({})).ok().stdout, "");
}

#[test]
fn a_run_observed_with_a_wrong_clock_can_still_be_moved() {
    let source = Sandbox::new();
    source.write(".claude/pipeline-state.json", current_run(json!({"status": "in_progress"})).to_string());
    source.pipeline(&["start"]).at("2026-03-01T08:00:00Z").ok();
    assert_has(&import(&Sandbox::plain(), export(&source, &["history"])), "2 runs added");
}

#[test]
fn a_later_export_updates_a_run_and_an_earlier_one_does_not() {
    let mut run = begun(1, NOW);
    advance(&mut run, 0, Action::Fail, Notes::default());
    let earlier = history(&[run.clone()]);
    advance(&mut run, 0, Action::Complete, Notes::default());
    let later = history(&[run]);
    let sandbox = Sandbox::plain();
    import(&sandbox, &*earlier);
    assert_has(&import(&sandbox, &*later), "1 updated");
    assert_has(&import(&sandbox, earlier), "1 unchanged");
    assert_eq!(export(&sandbox, &["history"]), later);
}

#[test]
fn a_run_recorded_here_is_never_changed() {
    let sandbox = recorded(&[begun(1, NOW)]);
    let own = export(&sandbox, &["history"]);
    assert_has(&import(&sandbox, &*own), "1 unchanged");
    assert_has(&import(&sandbox, history(&[succeeded(1, NOW)])), "1 left alone (recorded here");
    assert_eq!(export(&sandbox, &["history"]), own);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = history(&random_runs(2, 5));
    let rewritten =
        |write: fn(Value) -> String| json_lines(&clean).into_iter().map(write).collect::<String>().into_bytes();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    for saved in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}\n{}", clean.replace('\n', "\n \n\u{feff}")).into_bytes(),
        clean.trim_end().into(),
        clean.replace('\n', "").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        rewritten(|run| format!("{run:#}")),
        rewritten(|mut run| {
            run.as_object_mut().unwrap().sort_keys();
            run["started_at"] = run["started_at"].as_str().unwrap().replace('T', " ").replace(".000Z", "+00:00").into();
            format!("{run}\n")
        }),
    ] {
        let sandbox = Sandbox::plain();
        import(&sandbox, saved);
        assert_eq!(export(&sandbox, &["history"]), clean);
    }
}

#[test]
fn a_bad_line_is_named_and_its_file_changes_nothing() {
    let (good, line) = (history(&[succeeded(1, NOW)]), history(&[succeeded(2, NOW)]));
    let edited = |from: &str, to: &str| {
        assert_has(&line, from);
        line.replacen(from, to, 1)
    };
    for (bad, cause) in [
        ("Team history\n".to_owned(), "not a JSON object"),
        (format!("[{line}]"), "JSON array"),
        (line[..200].to_owned(), "cut short"),
        (format!("{}\n{good}", &line[..200]), "not valid JSON"),
        ("{\"name\": 1}".to_owned(), "neither"),
        (export(&recorded(&[succeeded(2, NOW)]), &["runs", "--format", "jsonl"]), "export `history` instead"),
        (edited("\"history_format\":2", "\"history_format\":3"), "newer pipeline"),
        (edited("\"kind\":\"steps\",", ""), "missing field `kind`"),
        (edited("\"kind\"", "\"lable\":\"x\",\"kind\""), "unknown field `lable`"),
        (edited("\"duration_ms\"", "\"duration\""), "unknown field `duration`"),
        (edited("succeeded", "fine"), "unknown variant `fine`"),
        (edited("succeeded", "running"), "yet has ended"),
        (edited("00.000Z", "00"), "no time zone"),
        (edited("2026-03-31T00:00:00.000Z", "01/02/2026 10:00"), "not an unambiguous time"),
        (edited("2026-03-31T00:00:02.000Z", "2026-03-30T00:00:00Z"), "ends before it starts"),
        (edited("\"duration_ms\":1000", "\"duration_ms\":-1"), "negative"),
        (edited("\"step\":1", "\"step\":2"), "the run has 2 steps"),
        (edited("\"attempt\":1", "\"attempt\":0"), "numbered from 1"),
        (edited("completed", "failed"), "not its last attempt's"),
        (
            edited("\"duration_ms\":1000", &format!("\"metadata\":{{\"a\":{}", "[".repeat(100_000))),
            "limit of 127 levels",
        ),
        (current_run(json!({"status": "nearly"})).to_string(), "nearly"),
        (
            format!("{:#}", current_run(json!({"status": "completed", "endTime": "2026-03-01T10:31:00"}))),
            "no time zone",
        ),
    ] {
        let sandbox = Sandbox::plain();
        sandbox.write("in.jsonl", format!("{good}\n{bad}"));
        let stderr = sandbox.pipeline(&["import", "in.jsonl"]).exits(1).stderr;
        assert_has(&stderr, "in.jsonl: line 3: ");
        assert_has(&stderr, cause);
        assert_eq!(files(&sandbox), ["in.jsonl"]);
    }
}

#[test]
fn lines_are_counted_through_objects_that_span_several() {
    let pretty = format!("{:#}\n", current_run(json!({"status": "pending"})));
    let lines = pretty.lines().count();
    let stderr =
        Sandbox::plain().pipeline(&["import", "-"]).input(format!("{pretty}{{\n\"a\": 1,\n}}\n")).exits(1).stderr;
    assert_has(
        &stderr,
        &format!("stdin: line {}: this is not valid JSON: trailing comma at line {}, column 1", lines + 1, lines + 3),
    );
}

/// Long enough for several transactions.
#[test]
fn a_long_file_is_checked_whole_and_leaves_nothing_behind() {
    let labelled = |number| Run { label: Some("long ".repeat(8000)), ..succeeded(number, NOW) };
    let whole = history(&(1..=170).map(labelled).collect::<Vec<_>>());
    let with = |place: usize, change: &dyn Fn(&str) -> String| {
        let line = |(index, line): (usize, &str)| if index == place { change(line) } else { line.to_owned() } + "\n";
        whole.lines().enumerate().map(line).collect::<String>()
    };
    for place in [13, 169] {
        let sandbox = Sandbox::plain();
        let stderr = sandbox.pipeline(&["import", "-"]).input(with(place, &|_| "oops".into())).exits(1).stderr;
        assert_has(&stderr, &format!("stdin: line {}: this is not a JSON object", place + 1));
        assert!(files(&sandbox).is_empty());

        // One object, over very many lines.
        import(&sandbox, with(place, &|line| line.replacen(',', &format!(",{}", "\n".repeat(600_000)), 1)));
        assert!(export(&sandbox, &["history"]) == whole);
    }
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let sandbox = Sandbox::plain();
    sandbox.write("long.jsonl", "{\"a\":\"".to_owned() + &"a".repeat(64 << 20));
    assert_has(&sandbox.pipeline(&["import", "long.jsonl"]).exits(1).stderr, "limit of 64 MiB");
}

#[test]
fn good_files_go_in_beside_bad_ones() {
    let sandbox = recorded(&[]);
    sandbox.write("good.jsonl", history(&[succeeded(1, NOW)]));
    sandbox.write("empty.jsonl", "");
    sandbox.pipeline(&["db", "backup", "copy.db"]).ok();
    let finished = sandbox
        .pipeline(&[
            "import",
            "missing.jsonl",
            ".claude",
            "copy.db",
            ".claude/pipeline/history.db",
            "empty.jsonl",
            "good.jsonl",
        ])
        .exits(1);
    for cause in [
        "missing.jsonl: there is no such file",
        ".claude: it is a directory",
        "is the history database",
        "empty.jsonl is empty",
    ] {
        assert_has(&finished.stderr, cause);
    }
    assert_has(&finished.stdout, "copy.db: 0 runs added");
    assert_has(&finished.stdout, "empty.jsonl: 0 runs added");
    assert_eq!(assert_sound(&sandbox.database()), 1);
}

#[test]
fn snapshots_of_a_current_run_file_become_one_run_in_any_order() {
    let snapshots = ["pending", "in_progress", "completed"].map(|status| current_run(json!({"status": status})));
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        let sandbox = Sandbox::plain();
        import(&sandbox, order.map(|index| format!("{}\n", snapshots[index])).concat());
        assert_has(&import(&sandbox, format!("{:#}", snapshots[2])), "0 runs added, 0 updated, 1 unchanged");
        assert_eq!(
            query(&sandbox, "SELECT status, project_type FROM runs"),
            [json!({"status": "succeeded", "project_type": "docs"})]
        );
        assert_eq!(
            query(&sandbox, "SELECT duration_ms FROM steps"),
            [json!({"duration_ms": 15_000}), json!({"duration_ms": null})]
        );
        assert_sound(&sandbox.database());
    }
}

#[test]
fn a_current_run_file_with_no_times_is_imported_once() {
    let sandbox = Sandbox::plain();
    let file = json!({"currentRun": {"steps": {"validation": {"status": "completed"}}}}).to_string();
    sandbox.pipeline(&["import", "-"]).input(&*file).at(NOW).ok();
    assert_has(&sandbox.pipeline(&["import", "-"]).input(file).at("2026-04-05T00:00:00Z").ok().stdout, "1 unchanged");
}

#[test]
fn a_current_run_file_never_replaces_the_full_record() {
    let run = succeeded(1, "2026-03-01T00:00:00Z");
    let mut file = current_run(json!({"status": "failed"}));
    file["currentRun"]["id"] = json!(run.run_id);
    let (sandbox, full) = (Sandbox::plain(), history(&[run]));
    assert_has(&import(&sandbox, format!("{file}\n{full}{file}\n")), "1 run added, 1 updated, 1 unchanged");
    assert_eq!(export(&sandbox, &["history"]), full);
}

#[test]
fn others_write_during_an_import_and_after_a_kill_a_rerun_finishes_it() {
    const RUNS: usize = 6000;
    let whole = history(&random_runs(3, RUNS));
    let lines: HashSet<_> = whole.lines().collect();
    let sandbox = recorded(&[]);
    sandbox.write("big.jsonl", &whole);
    let store = Store::open(&sandbox.database()).unwrap().unwrap();
    let count = || store.count_runs(&Default::default()).unwrap();
    for delay in [0, 7, 60] {
        let before = count();
        let mut child = sandbox.pipeline(&["import", "big.jsonl"]).command.stdout(Stdio::null()).spawn().unwrap();
        while count() == before && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        drop(store.write().unwrap());
        std::thread::sleep(std::time::Duration::from_millis(delay));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(assert_sound(&sandbox.database()) > 0);
        assert!(export(&sandbox, &["history"]).lines().all(|line| lines.contains(line)));
    }
    sandbox.pipeline(&["import", "big.jsonl"]).ok();
    assert!(export(&sandbox, &["history"]) == whole);
}

/// Closing any descriptor of a file drops every POSIX lock that the process has on it. Another process would then take
/// itself for the last user of the database, and remove the log under the import.
#[test]
fn naming_a_link_to_the_history_loses_nobodys_runs() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    std::fs::hard_link(sandbox.database(), sandbox.path("link.db")).unwrap();
    let mut call = sandbox.pipeline(&["import", "link.db", "-"]);
    let mut child = call.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut summaries = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_has(&summaries.next().unwrap().unwrap(), "link.db: 0 runs added, 0 updated, 1 unchanged");

    sandbox.pipeline(&["start"]).session("A").ok();
    sandbox.pipeline(&["start"]).session("B").ok();
    child.stdin.take().unwrap().write_all(history(&[succeeded(2, NOW)]).as_bytes()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
    assert_eq!(assert_sound(&sandbox.database()), 4);
}
