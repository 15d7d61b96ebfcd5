//! The hook, the status line and `step complete`.

use std::fs;

use serde_json::{Value, json};

use crate::measure::{Job, interleave};
use crate::workspace::{Project, SESSION, Workspace};
use crate::{history, peers, table};

/// A Stop hook that reads each step's status with a jq of its own, and reports.
const JQ_REPORT: &str = r#"
state=.claude/pipeline-state.json
[ -f "$state" ] || exit 0
lines="" unfinished=0
for step in validation generation formatting verification; do
  status=$(jq -r ".currentRun.steps.$step.status" "$state")
  [ "$status" = completed ] || unfinished=1
  lines+="  $step: $status"$'\n'
done
if ((unfinished)); then printf 'Pipeline status:\n%s' "$lines"; else echo "Pipeline complete"; fi
"#;

/// Completes a step under a lock, durably and atomically. It keeps no history.
const JQ_COMPLETE: &str = r#"
set -e
state=.claude/pipeline-state.json
exec 9>"$state.lock"
flock 9
jq '.currentRun.steps.validation += {status: "completed", endTime: (now | todate)}' "$state" >"$state.new"
sync "$state.new"
mv "$state.new" "$state"
"#;

/// A project with the settings that `init` writes, and its own copy of a history of that many runs.
fn project(workspace: &Workspace, runs: usize) -> Project {
    let project = workspace.project();
    let copy = project.root.with_extension("db");
    fs::copy(history::database(workspace, runs), &copy).unwrap();
    // Otherwise the first write that is timed would pay for flushing the copy.
    fs::File::open(&copy).unwrap().sync_all().unwrap();
    let project = project.with_history(&copy);
    project.command("init").run();
    project
}

fn open_run(project: &Project) {
    project.command("start").run();
    project.command("step start validation").run();
}

fn stop(project: &Project) -> Job {
    project.hook("Stop", json!({"stop_hook_active": false, "last_assistant_message": "Done.", "background_tasks": []}))
}

/// After a prompt, as in a session: the Stop then has the start of a wait to record.
fn reporting_stop(project: &Project) -> Job {
    let project = project.clone();
    let stop = stop(&project).printing("Pipeline status:");
    stop.after(move || {
        project.hook("UserPromptSubmit", json!({"prompt": "Go on"})).run();
    })
}

fn batch_of(project: &Project, lines: usize) -> Value {
    json!({"tool_calls": [edit_of(project, lines)]})
}

fn edit_of(project: &Project, lines: usize) -> Value {
    let input = json!({"file_path": project.root.join(Project::SOURCE), "old_string": "a", "new_string": "b"});
    let response = json!({"originalFile": "a line of the source\n".repeat(lines)});
    json!({"tool_name": "Edit", "tool_input": input, "tool_response": response})
}

pub fn beside_jq(workspace: &Workspace) -> Result<(), String> {
    peers::require_recent_jq()?;
    peers::find("flock")?;
    let bash = peers::find("bash")?;
    let [ours, theirs] = [(); 2].map(|()| project(workspace, 100));
    open_run(&ours);
    open_run(&theirs);

    let script = theirs.program(&bash, &["-c", JQ_REPORT]).printing("validation: in_progress");
    let times = interleave([reporting_stop(&ours), script]);
    table::faster("Stop that reports an open run", "a hook of bash and jq", 4.0, times);

    let complete = ours.command("step complete validation").after(move || open_run(&ours));
    let times = interleave([complete, theirs.program(&bash, &["-c", JQ_COMPLETE])]);
    table::faster("`step complete` with no checks", "`flock`, jq, `sync` and `mv`", 1.5, times);
    Ok(())
}

pub fn nothing_to_do(workspace: &Workspace) -> Result<(), String> {
    let empty_program = peers::find("true")?;
    let cat = peers::find("cat")?;
    let project = project(workspace, 100);
    let beside_true = |work: &str, job: Job| {
        table::within(work, "`true`", 4.0, interleave([job, project.program(&empty_program, &[])]));
    };
    beside_true("Stop that concerns no run", stop(&project).printing(""));
    open_run(&project);
    beside_true("PostToolUse on a source file", project.hook("PostToolUse", edit_of(&project, 100)).printing(""));
    let payload = json!({"session_id": SESSION, "cwd": project.root, "workspace": {"current_dir": project.root}});
    beside_true("`statusline`", project.command("statusline").input(&payload.to_string()).printing("validation"));

    project.command("cancel").run();
    project.write("tasks.md", &(1..=30).map(|number| format!("- [ ] {number}. Build a part\n")).collect::<String>());
    project.command("start --tasks tasks.md").run();
    beside_true(
        "PostToolBatch in a loop, no new tick",
        project.hook("PostToolBatch", batch_of(&project, 100)).printing(""),
    );
    for (event, fields) in [("PostToolUse", edit_of(&project, 50_000)), ("PostToolBatch", batch_of(&project, 50_000))] {
        let payload = project.payload(event, fields);
        let jobs = [project.command("hook").printing(""), project.program(&cat, &[])].map(|job| job.input(&payload));
        table::within(&format!("{event} with a payload of 1 MB"), "`cat`", 4.0, interleave(jobs));
    }
    Ok(())
}

pub fn at_a_million_runs(workspace: &Workspace) -> Result<(), String> {
    let runs = workspace.scaled(1_000_000);
    let projects = [runs, 100].map(|runs| project(workspace, runs));
    let compare = |event: &str, job: &dyn Fn(&Project) -> Job| {
        let times = interleave(projects.each_ref().map(job));
        table::within(&format!("{event}, {} runs", table::number(runs)), "100 runs", 1.2, times);
    };
    compare("Stop that concerns no run", &|project| stop(project).printing(""));
    projects.iter().for_each(open_run);
    compare("Stop that reports an open run", &reporting_stop);
    compare("SessionStart", &|project| project.hook("SessionStart", json!({"source": "resume"})));
    compare("UserPromptSubmit", &|project| project.hook("UserPromptSubmit", json!({"prompt": "Go on"})));
    compare("PostToolUse", &|project| project.hook("PostToolUse", edit_of(project, 100)));
    compare("StopFailure", &|project| project.hook("StopFailure", json!({"error": "rate_limit"})));
    Ok(())
}
