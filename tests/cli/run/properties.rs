//! Seeded random sequences through the real binary.

use serde_json::json;

use super::*;

#[test]
fn tables_log_and_file_agree_after_every_random_transition() {
    let schema = serde_json::from_str(include_str!("../../../schemas/pipeline-state.schema.json")).unwrap();
    let schema = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    for seed in 0..6 {
        let (project, mut random) = (Sandbox::plain(), fastrand::Rng::with_seed(seed));
        let id = project.person("start").stdout.trim().to_owned();
        // The transition table, written again as plainly as possible: each step's status and number of attempts.
        let mut expected = [("pending", 0); 4];
        for _ in 0..30 {
            let (index, (action, target)) = (
                random.usize(..4),
                random
                    .choice([
                        ("start", "in_progress"),
                        ("complete", "completed"),
                        ("complete", "completed"),
                        ("fail", "failed"),
                        ("skip", "skipped"),
                    ])
                    .unwrap(),
            );
            let notes = random.choice(["", " --meta n=1", " --error oops --severity warning"]).unwrap();
            let (status, attempts) = &mut expected[index];
            let refused = (*status, action) == ("completed", "skip");
            project
                .pipeline(&words(&format!("step {action} {}{notes} --run {id}", STEPS[index])))
                .exits(refused.into());
            if !refused {
                *attempts += usize::from(*status != target && *status != "in_progress" && action != "skip");
                *status = target;
            }
            let any = |status: &str| expected.iter().any(|(own, _)| *own == status);
            let run_status = match () {
                _ if expected.iter().all(|(status, _)| *status == "completed") => "succeeded",
                _ if any("in_progress") || (any("pending") && !any("failed")) => "running",
                _ => "failed",
            };

            let (file, stored) = (project.exported(), project.person("export history").json());
            assert!(schema.is_valid(&json!({"currentRun": file})), "{file}");
            assert_eq!((&file["status"], &stored["status"]), (&json!(run_status), &json!(run_status)), "seed {seed}");
            let last_event = |wanted: &dyn Fn(&Value) -> bool| {
                stored["events"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .rfind(|event| wanted(event))
                    .map_or("none", |event| event["event"].as_str().unwrap())
            };
            let logged = last_event(&|event| event["step"].is_null());
            assert_eq!(
                run_status,
                logged.replace("run_started", "running").replace("run_reopened", "running").replace("run_", "")
            );
            for (index, (status, attempts)) in expected.into_iter().enumerate() {
                let (shown, step) = (&file["steps"][STEPS[index]], &stored["steps"][index]);
                let logged = last_event(&|event| event["step"] == index && event["event"] != "step_annotated");
                assert_eq!(
                    status,
                    logged.replace("none", "pending").replace("step_started", "in_progress").replace("step_", "")
                );
                assert_eq!((&shown["status"], &step["status"]), (&json!(status), &json!(status)));
                let rows = step["attempts"].as_array().cloned().unwrap_or_default();
                assert_eq!(rows.iter().filter(|row| row["attempt"].is_number()).count(), attempts);
                let last = rows.last().cloned().unwrap_or_default();
                assert_eq!(
                    [&shown["startTime"], &shown["endTime"], &shown["durationMs"], &shown["metadata"]],
                    [&last["started_at"], &last["ended_at"], &last["duration_ms"], &last["metadata"]]
                );
            }
        }
    }
}

#[test]
fn no_sequence_of_events_and_agent_commands_gets_more_blocks_than_the_limits() {
    const MOST: usize = 4;
    let commands = [
        "start",
        "start --loop",
        "start --tasks tasks.md",
        "step start a",
        "step complete a",
        "step fail a",
        "step skip b",
        "step complete b",
        "step start maker",
        "step skip maker",
        "pause",
        "check a",
    ];
    let mut most_seen = 0;
    for seed in 0..24 {
        let (project, mut random) = (Sandbox::plain(), fastrand::Rng::with_seed(seed));
        project.configure(&format!("pipelines: {{default: {{steps: [{{name: a, checks: [{{type: file_exists, path: never}}]}}, {{name: b}}]}}}}\nloop: {{maxIterations: {MOST}, maxStalls: 3}}"));
        project.write(
            ".claude/skills/maker/SKILL.md",
            "---\nvalidation:\n  post: [{type: file_exists, path: never}]\n  completion: {max_retries: 9}\n---\n",
        );
        project.write_tasks(30);
        let mut since_prompt = 0;
        for turn in 0..60 {
            let event = |name: &str, extra: Value| usize::from(project.event(name, "A", extra).blocks());
            match random.usize(..22) {
                0..7 => since_prompt += event("Stop", json!({"stop_hook_active": random.bool()})),
                7 => since_prompt += event("SubagentStop", json!({"agent_id": "sub", "agent_type": "any"})),
                8..12 => {
                    // A pause ends the blocks of a whole sequence, so only some sequences have them.
                    let command = random
                        .choice(commands)
                        .filter(|command| *command != "pause" || seed % 4 == 0)
                        .unwrap_or("status");
                    project.pipeline(&words(command)).session("A").run();
                }
                12 | 13 => project.write("work.txt", turn.to_string()),
                14 => project.tick_next("tasks.md"),
                15 => project
                    .write("tasks.md", random.choice(["", "- [ ] Other\n", "- [ ] 1. Job 1\n- [ ] More\n"]).unwrap()),
                16 => drop(event(
                    "PostToolUse",
                    json!({"tool_name": "Skill", "tool_input": {"skill": "maker"}, "agent_id": random.bool().then_some("sub")}),
                )),
                17 => drop(event("SessionEnd", json!({})) + event("SessionStart", json!({"source": "resume"}))),
                18 => drop(event("UserPromptSubmit", json!({"prompt": "<task-notification>"}))),
                19 | 20 if seed % 2 == 0 => {
                    project.write("specs/.current-spec", random.choice(["x", "y"]).unwrap());
                    let state = json!({"phase": "execution", "totalTasks": 99, "taskIndex": turn}).to_string();
                    project.write(
                        &format!("specs/{}/.ralph-state.json", random.choice(["x", "y"]).unwrap()),
                        if random.bool() { &state } else { "{" },
                    );
                }
                21 if seed % 3 == 0 => {
                    event("UserPromptSubmit", json!({"prompt": "go on"}));
                    since_prompt = 0;
                }
                _ => {}
            }
            assert!(since_prompt <= MOST, "seed {seed}, turn {turn}");
            most_seen = most_seen.max(since_prompt);
        }
        let per_run = project.lines("SELECT count(*) FROM events WHERE event = 'blocked' GROUP BY run_id");
        assert!(per_run.iter().all(|blocks| blocks.parse::<usize>().unwrap() <= MOST), "seed {seed}: {per_run:?}");
    }
    assert_eq!(most_seen, MOST, "the sequences must reach the limit to say anything about it");
}
