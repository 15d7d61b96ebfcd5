//! Moving whole histories out and in, and looking after them.

use std::fs;

use pipeline_history::model::run::RunStatus;

use crate::measure::{FEWEST_ROUNDS, median_of_each, percentile, warm};
use crate::scoreboard::{Goal, Scoreboard};
use crate::workspace::{SIZES, Size, Workspace};
use crate::{history, queries, writes};

const MEMORY_MB: f64 = 100.0;
const IMPORT: &str = "import team.jsonl";

pub fn exports(workspace: &Workspace, board: &mut Scoreboard) {
    let forms =
        ["steps", "steps --excel", "steps --format jsonl", "runs", "checks", "events", "history", "--format otlp"];
    for line in forms.map(|form| format!("export {form}")) {
        let ours = workspace.at_each_size(|project| project.command(&line).discarding_output());
        board.row(&line, &ours);
        board.linear(ours);
        board.memory(&ours, MEMORY_MB);
    }
}

pub fn imports(workspace: &Workspace, board: &mut Scoreboard) {
    let files = SIZES.map(|size| {
        let project = workspace.project(size);
        project.command("export history -o team.jsonl").run();
        project.root.join("team.jsonl")
    });
    let with_file = |size: Size| {
        let project = workspace.new_project();
        fs::hard_link(&files[size as usize], project.root.join("team.jsonl")).unwrap();
        warm(&files[size as usize]);
        project
    };
    let round = |size| {
        let project = with_file(size);
        let (import, longest_write) = writes::with_a_writer_beside(&project, IMPORT, writes::BUSY);
        let first_query = project.command("durations").printing("generation").run();
        let prune = project.command("db prune --before 330d --yes").run();
        fs::remove_dir_all(&project.root).unwrap();
        [import, first_query, prune, longest_write]
    };
    let rounds = [(); FEWEST_ROUNDS].map(|()| SIZES.map(round));
    let [imports, first_queries, prunes] =
        std::array::from_fn(|part| median_of_each(&rounds.map(|round| round.map(|parts| parts[part]))));
    let longest_write = percentile(rounds.iter().map(|[.., [.., longest_write]]| *longest_write).collect(), 100);

    board.row("import, beside a write every 2 s", &imports);
    let rate = workspace.runs(Size::Large) as f64 / imports[2].time.as_secs_f64();
    board.target("runs a second", rate, "", Goal::AtLeast(20_000.0));
    board.linear(imports);
    board.memory(&imports, MEMORY_MB);
    writes::held_up(board, "import", longest_write);
    board.row("durations, the first query after the import", &first_queries);
    queries::prompt(board, first_queries[2]);
    board.row("db prune of the oldest month", &prunes);
    board.linear(prunes);

    // Every write cuts one of the import's transactions short, which costs it time.
    let project = with_file(Size::Large);
    let (crowded, longest_write) = writes::with_a_writer_beside(&project, IMPORT, writes::CROWDED);
    board.row("import, beside five writes a second", &[crowded]);
    writes::held_up(board, "such import", longest_write);
    warm(&files[Size::Large as usize]);
    board.row("import of the same file again", &[project.command(IMPORT).printing(" 0 runs added").run()]);
    fs::remove_dir_all(&project.root).unwrap();

    let project = with_file(Size::Large);
    let (_, slowest) = writes::beside(&project, IMPORT, &["durations"], writes::BUSY);
    board.row("durations, the slowest during the import", &[slowest]);
    queries::prompt(board, slowest);
    fs::remove_dir_all(&project.root).unwrap();
    files.iter().for_each(|file| fs::remove_file(file).unwrap());
}

pub fn upkeep(workspace: &Workspace, board: &mut Scoreboard) {
    let ours = workspace.at_each_size(|project| {
        project.command("init").run();
        project.command("doctor")
    });
    board.row("doctor", &ours);
    board.linear(ours);

    let ours = workspace.at_each_size(|project| {
        let copy = project.root.join("backup.db");
        project.command("db backup backup.db").after(move || _ = fs::remove_file(&copy))
    });
    board.row("db backup", &ours);
    board.linear(ours);
}

pub fn disk(workspace: &Workspace, board: &mut Scoreboard) {
    let file = workspace.new_project().root.join("plain.db");
    let runs: Vec<_> = history::of_a_team(30_000, crate::now())
        .filter(|run| run.pipeline == "default" && run.status == RunStatus::Succeeded)
        .filter(|run| run.steps.iter().all(|step| step.attempts.len() == 1))
        .collect();
    let count = runs.len() as f64;
    history::write(&file, runs.into_iter()).unwrap();
    let each = fs::metadata(file).unwrap().len() as f64 / count;
    board.target("a run of four steps with its events", each, " bytes", Goal::AtMost(900.0));
}
