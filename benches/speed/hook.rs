//! The hook and the status line.

use serde_json::{Value, json};

use crate::measure::{Job, Sample, interleave};
use crate::peers;
use crate::scoreboard::Scoreboard;
use crate::workspace::{Project, SESSION, Size, Workspace};

const BLOCK: &str = r#""decision":"block""#;
const NO_LIMITS: &str = "loop: { maxIterations: 10000, maxStalls: 10000 }\n";

fn stop(project: &Project) -> Job {
    project.hook("Stop", json!({"stop_hook_active": true, "last_assistant_message": "Done.", "background_tasks": []}))
}

fn skill_event(project: &Project, event: &str, name: &str) -> Job {
    project
        .hook(event, json!({"tool_name": "Skill", "tool_input": {"skill": name}, "tool_response": {"success": true}}))
}

fn edit(project: &Project, file: &str) -> Value {
    let input = json!({"file_path": project.root.join(file), "old_string": "[ ]", "new_string": "[x]"});
    json!({"tool_name": "Edit", "tool_input": input, "tool_response": {"originalFile": "a line of source\n".repeat(500)}})
}

fn status_line(project: &Project) -> Job {
    let payload = json!({"session_id": SESSION, "cwd": project.root, "workspace": {"current_dir": project.root}});
    project.command("statusline").input(&payload.to_string())
}

/// With the settings that `init` writes, and a run in its first step.
fn with_open_run(project: Project) -> Project {
    for line in ["init", "start", "step start validation"] {
        project.command(line).run();
    }
    project
}

/// Times a case beside an empty process, of whose time it may take `factor`.
fn bounded(
    workspace: &Workspace,
    board: &mut Scoreboard,
    (subject, factor): (&str, f64),
    case: impl Fn(Project) -> Job,
) -> [Sample; 3] {
    let (floor, ours) = workspace.beside(workspace.empty_process(), case);
    board.row(subject, &ours);
    board.within("/bin/true", floor, ours[0], factor);
    board.flat(ours);
    ours
}

pub fn events(workspace: &Workspace, board: &mut Scoreboard) {
    let reporting = |project| stop(&with_open_run(project)).printing("Pipeline status:");
    match peers::jq_report(workspace) {
        Err(reason) => board.skip(&reason),
        Ok(peer) => {
            let (theirs, ours) = workspace.beside(peer, reporting);
            board.row("Stop that reports an open run", &ours);
            board.faster_than("bash and jq", theirs, ours[0], 4.0);
            board.flat(ours);
            board.memory(&ours, 10.0);
        }
    }

    let [floor, ours] = interleave([workspace.empty_process(), stop(&workspace.new_project()).printing("")]);
    board.row("Stop in a project with no history", &[ours]);
    board.within("/bin/true", floor, ours, 3.5);
    bounded(workspace, board, ("Stop that concerns no run", 3.5), |project| stop(&project).printing(""));
    bounded(workspace, board, ("PostToolUse on a source file, a run open", 3.5), |project| {
        with_open_run(project.clone()).hook("PostToolUse", edit(&project, "src/module_1.txt")).printing("")
    });
    bounded(workspace, board, ("statusline with no run", 3.5), |project| status_line(&project).printing(""));
    bounded(workspace, board, ("statusline with a run", 3.5), |project| {
        status_line(&with_open_run(project)).printing("validation")
    });

    let others = [
        ("SessionStart", json!({"source": "resume"}), "additionalContext"),
        ("UserPromptSubmit", json!({"prompt": "Go on"}), ""),
        ("UserPromptExpansion", json!({"expansion_type": "slash_command", "command_name": "unrelated"}), ""),
        ("SubagentStop", json!({"agent_id": "a1", "agent_type": "Explore"}), ""),
        ("Interrupt", json!({}), ""),
        ("StopFailure", json!({"error": "rate_limit"}), ""),
        ("SessionEnd", json!({"reason": "other"}), ""),
    ];
    for (event, fields, reply) in others {
        let ours = workspace.at_each_size(|project| {
            let mut resume = with_open_run(project.clone()).hook("SessionStart", json!({"source": "resume"}));
            project.hook(event, fields.clone()).printing(reply).after(move || _ = resume.run())
        });
        board.row(&format!("{event}, a run open"), &ours);
        board.flat(ours);
    }
}

fn task_list(tasks: usize, ticked: usize) -> String {
    let task = |number| {
        let mark = if number <= ticked { 'x' } else { ' ' };
        format!(
            "- [{mark}] {number}. Build part {number} of the form\n  - **Files**: src/part_{number}.ts\n  - **Verify**: `npm test`\n"
        )
    };
    format!("# Tasks\n\n{}", (1..=tasks).map(task).collect::<String>())
}

fn start_loop(project: &Project, tasks: usize) {
    project.configure(NO_LIMITS);
    project.write("tasks.md", &task_list(tasks, 0));
    project.commit();
    project.lengthen_transcript();
    project.command("start --tasks tasks.md").run();
}

/// Each call changes a source file and ticks the next box.
fn ticker(project: &Project, tasks: usize) -> impl FnMut() + use<> {
    let (project, mut ticked) = (project.clone(), 0);
    move || {
        ticked += 1;
        project.write("src/module_0.txt", &format!("part {ticked}\n"));
        project.write("tasks.md", &task_list(tasks, ticked));
    }
}

/// Before each Stop the agent does one task, and the hook sees the tick.
fn continuing_stop(project: &Project, tasks: usize) -> Job {
    start_loop(project, tasks);
    let (mut tick, mut notice) = (ticker(project, tasks), project.hook("PostToolUse", edit(project, "tasks.md")));
    stop(project).printing(BLOCK).after(move || {
        tick();
        notice.run();
    })
}

pub fn loops(workspace: &Workspace, board: &mut Scoreboard) {
    bounded(workspace, board, ("Stop that continues 200 tasks, a 1 GB transcript", 10.0), |project| {
        continuing_stop(&project, 200)
    });
    bounded(workspace, board, ("the same, with no task done since the last", 10.0), |project| {
        start_loop(&project, 200);
        stop(&project).printing(BLOCK)
    });
    bounded(workspace, board, ("Stop that continues a smart-ralph spec of 200 tasks", 10.0), |project| {
        project.configure(NO_LIMITS);
        project.write("specs/.current-spec", "form\n");
        let (mut index, files) = (0, project.clone());
        stop(&project).printing("Continue spec: form").after(move || {
            let state = json!({"phase": "execution", "taskIndex": index, "totalTasks": 200});
            files.write("specs/form/.ralph-state.json", &state.to_string());
            files.write("specs/form/tasks.md", &task_list(200, index));
            index += 1;
        })
    });

    let [short, long] = interleave([200, 2000].map(|tasks| continuing_stop(&workspace.project(Size::Small), tasks)));
    board.row("Stop that continues 2,000 tasks", &[long]);
    board.within("200 tasks", short, long, 10.0);

    let ours = workspace.at_each_size(|project| {
        start_loop(&project, 200);
        project.hook("PostToolUse", edit(&project, "tasks.md")).after(ticker(&project, 200))
    });
    board.row("PostToolUse that notes a tick among 200 tasks", &ours);
    board.flat(ours);
}

fn add_skill(project: &Project, name: &str, frontmatter: &str) {
    let text =
        format!("---\nname: {name}\ndescription: Does one job well\n{frontmatter}---\n{}", "Do this.\n".repeat(200));
    project.write(&format!(".claude/skills/{name}/SKILL.md"), &text);
}

/// Before each Stop the skill is loaded and changes a file. Its check starts no process, so all of the time is ours.
fn gated_stop(project: &Project, required_file: &str) -> Job {
    let check = format!("{{ type: file_exists, path: {required_file} }}");
    add_skill(project, "gated", &format!("validation:\n  post: [{check}]\n  completion: {{ max_retries: 1000 }}\n"));
    project.configure("loop: { maxIterations: 10000, maxStalls: 10000, maxAttempts: 10000 }\n");
    project.commit();
    let (mut load, files, mut round) = (skill_event(project, "PostToolUse", "gated"), project.clone(), 0);
    stop(project).after(move || {
        load.run();
        round += 1;
        files.write("src/module_0.txt", &format!("version {round}\n"));
    })
}

pub fn gates(workspace: &Workspace, board: &mut Scoreboard) {
    const PASSED: &str = "✓";
    bounded(workspace, board, ("gated Stop that passes", 15.0), |project| {
        gated_stop(&project, "src/module_0.txt").printing(PASSED)
    });
    bounded(workspace, board, ("gated Stop that blocks", 15.0), |project| {
        gated_stop(&project, "absent").printing(BLOCK)
    });

    for (event, name, which) in [
        ("PreToolUse", "skill-150", "one of 200 skills"),
        ("PostToolUse", "skill-150", "one of 200 skills"),
        ("PreToolUse", "simplify", "a built-in skill, 200 installed"),
    ] {
        bounded(workspace, board, (&format!("{event} for {which}"), 6.0), |project| {
            (0..200).for_each(|number| add_skill(&project, &format!("skill-{number}"), ""));
            skill_event(&project, event, name).printing("")
        });
    }

    let project = workspace.project(Size::Small);
    (0..50_000).for_each(|number| project.write(&format!("lib/{}/{}/{number}.txt", number % 50, number % 1000), "x\n"));
    let gated = gated_stop(&project, "src/module_0.txt").printing(PASSED);
    // Files as new as the index have to be read, by git and by us, until it is written again.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let mut status = project.program("git", &["status", "--porcelain"]);
    status.run();
    let [ours, theirs] = interleave([gated, status.printing("src/module_0.txt")]);
    board.row("gated Stop among 50,000 files", &[ours]);
    board.within("git status --porcelain", theirs, ours, 1.5);
}
