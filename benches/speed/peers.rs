//! What somebody would use instead: shell scripts around jq, and DuckDB.

use std::io::Read;
use std::path::PathBuf;
use std::process::Command;

use crate::measure::Job;
use crate::workspace::{Project, Workspace};

/// Reads each step's status with a jq of its own, and reports.
const REPORT: &str = r#"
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
const COMPLETE: &str = r#"
set -e
state=.claude/pipeline-state.json
exec 9>"$state.lock"
flock 9
jq '.currentRun.steps.validation += {status: "completed", endTime: (now | todate)}' "$state" >"$state.new"
sync "$state.new"
mv "$state.new" "$state"
"#;

pub fn jq_report(workspace: &Workspace) -> Result<Job, String> {
    Ok(script(workspace, REPORT)?.printing("validation: in_progress"))
}

pub fn jq_complete(workspace: &Workspace) -> Result<Job, String> {
    find("flock", "it is part of util-linux")?;
    script(workspace, COMPLETE)
}

/// On the current-run file that `pipeline` writes.
fn script(workspace: &Workspace, text: &str) -> Result<Job, String> {
    const INSTALL: &str =
        "put version 1.8 first on PATH, for example from `micromamba create -p DIR -c conda-forge jq`";
    let version = Command::new(find("jq", INSTALL)?).arg("--version").output().map_err(|error| error.to_string())?;
    let version = String::from_utf8_lossy(&version.stdout);
    let minor =
        version.strip_prefix("jq-1.").and_then(|rest| rest.trim().split(['.', '-']).next()?.parse::<u32>().ok());
    if minor.is_some_and(|minor| minor < 8) {
        return Err(format!("{} starts slowly, which would flatter us; {INSTALL}", version.trim()));
    }
    let project = workspace.new_project();
    project.command("start").run();
    project.command("step start validation").run();
    Ok(project.program(&find("bash", "install bash")?, &["-c", text]))
}

pub struct DuckDb(String);

impl DuckDb {
    pub fn find() -> Result<Self, String> {
        const INSTALL: &str =
            "put its CLI on PATH, for example from `micromamba create -p DIR -c conda-forge duckdb-cli`";
        let program = find("duckdb", INSTALL)?;
        let mut start = [0; 2];
        std::fs::File::open(&program)
            .and_then(|mut file| file.read_exact(&mut start))
            .map_err(|error| error.to_string())?;
        match &start {
            b"#!" => Err(format!(
                "{program} is a launcher script, whose start would count against DuckDB; {INSTALL}, or from site-packages/duckdb_cli"
            )),
            _ => Ok(Self(program)),
        }
    }

    pub fn job(&self, project: &Project, arguments: &[&str]) -> Job {
        project.program(&self.0, &[&["-csv", "-bail"], arguments].concat())
    }
}

/// The full path, so that no search is timed.
pub fn find(name: &str, advice: &str) -> Result<String, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found: Option<PathBuf> = std::env::split_paths(&path).map(|place| place.join(name)).find(|file| file.is_file());
    found.map(|file| file.display().to_string()).ok_or_else(|| format!("{name} is missing; {advice}"))
}
