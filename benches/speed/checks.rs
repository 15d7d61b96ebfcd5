//! What a gate costs beyond its checks.

use serde_json::{Value, json};

use crate::measure::{Job, interleave};
use crate::workspace::{Project, Workspace};
use crate::{peers, table};

/// Gives the project a pipeline `gated`, whose step `build` has that many checks with this command.
fn configure(project: &Project, checks: usize, command: &str, parallel: bool) {
    let check = |number| {
        let name = format!("check {number}");
        json!({"type": "custom_command", "name": name, "command": command, "parallel": parallel})
    };
    let checks: Vec<Value> = (1..=checks).map(check).collect();
    let settings = json!({"pipelines": {"gated": {"steps": [{"name": "build", "checks": checks}]}}});
    project.write(".claude/pipeline/config.yaml", &settings.to_string());
    project.commit();
}

/// Git reads every file that is as new as its index, until the index has been written again.
fn refresh_index(project: &Project) {
    std::thread::sleep(std::time::Duration::from_millis(1100));
    project.program("git", &["status"]).run();
}

/// Completes the step of a new run in which one file has changed.
fn complete_step(project: Project) -> Job {
    project.command("step complete build").after(move || {
        project.command("start gated").run();
        project.command("step start build").run();
        project.edit();
    })
}

pub fn gate(workspace: &Workspace) -> Result<(), String> {
    let prek = peers::find("prek")?;
    let trivial = peers::find("true")?;
    let [ours, theirs] = [(); 2].map(|()| workspace.repository(1000));
    configure(&ours, 3, &trivial, false);

    let hook = |id| json!({"id": id, "name": id, "entry": trivial, "language": "system"});
    let hooks = ["one", "two", "three"].map(hook);
    theirs.write(".pre-commit-config.yaml", &json!({"repos": [{"repo": "local", "hooks": hooks}]}).to_string());
    theirs.commit();
    [&ours, &theirs].into_iter().for_each(refresh_index);
    let prek = theirs.program(&prek, &["run"]).printing("Passed").after(move || {
        theirs.edit();
        theirs.program("git", &["add", Project::SOURCE]).run();
    });
    table::faster(
        "A gate of three trivial checks, 1,000 files",
        "`prek run`",
        1.0,
        interleave([complete_step(ours), prek]),
    );
    Ok(())
}

pub fn parallel(workspace: &Workspace) -> Result<(), String> {
    let jobs = [3, 1].map(|checks| {
        let project = workspace.project();
        configure(&project, checks, "sleep 1", true);
        complete_step(project)
    });
    table::within("Three one-second checks marked `parallel`", "one of them", 1.2, interleave(jobs));
    Ok(())
}

/// Starting a pipeline that has a check takes one snapshot.
pub fn snapshot(workspace: &Workspace) -> Result<(), String> {
    let git = peers::find("git")?;
    let files = workspace.scaled(50_000);
    let project = workspace.repository(files);
    configure(&project, 1, "true", false);
    refresh_index(&project);
    let status = project.program(&git, &["status", "--porcelain"]).printing(Project::SOURCE);
    let start = project.command("start gated").after(move || project.edit());
    let work = format!("`start` with a snapshot of {} files", table::number(files));
    table::within(&work, "`git status --porcelain`", 2.0, interleave([start, status]));
    Ok(())
}
