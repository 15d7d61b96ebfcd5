//! Statistics and the export, beside DuckDB. Both sides write CSV to a file.

use std::path::PathBuf;

use crate::measure::{Job, interleave};
use crate::workspace::{Project, Workspace};
use crate::{history, peers, table};

/// What each command works out, in DuckDB's dialect.
const QUERIES: [(&str, &str); 2] = [
    (
        "durations",
        "SELECT pipeline, step, count(*), min(duration_ms), avg(duration_ms),
                quantile_cont(duration_ms, [0.5, 0.95, 0.99]), max(duration_ms), sum(duration_ms)
         FROM steps WHERE status = 'completed' AND duration_ms IS NOT NULL GROUP BY ALL",
    ),
    (
        "failures",
        "SELECT pipeline, step, count(*), count(*) FILTER (status = 'failed'), avg((status = 'failed')::INT),
                avg((status = 'completed')::INT) FILTER (attempt = 1), max(ended_at) FILTER (status = 'failed')
         FROM steps WHERE status IN ('completed', 'failed') GROUP BY ALL",
    ),
];

/// Where DuckDB reads the steps from.
#[derive(Clone, Copy)]
enum Source {
    OwnFile,
    OurCsv,
}

/// A number of runs, DuckDB's source, and how many times as fast we must be.
const TARGETS: [(usize, Source, f64); 4] = [
    (10_000, Source::OwnFile, 5.0),
    (100_000, Source::OurCsv, 4.0),
    (100_000, Source::OwnFile, 1.0),
    (1_000_000, Source::OurCsv, 1.0),
];

/// One history, as we and DuckDB read it.
struct Comparison<'a> {
    workspace: &'a Workspace,
    runs: usize,
    project: Project,
    duckdb: String,
}

impl<'a> Comparison<'a> {
    fn new(workspace: &'a Workspace, runs: usize) -> Result<Self, String> {
        let duckdb = peers::duckdb()?;
        let runs = workspace.scaled(runs);
        let project = workspace.project().with_history(&history::database(workspace, runs));
        Ok(Self { workspace, runs, project, duckdb })
    }

    fn csv(&self) -> PathBuf {
        self.workspace.cached(&format!("{}.csv", self.runs), |path| {
            self.project.pipeline(&["export", "steps", "-o", path.to_str().unwrap()]).run();
        })
    }

    fn duckdb_file(&self) -> PathBuf {
        self.workspace.cached(&format!("{}.duckdb", self.runs), |path| {
            let load = format!("CREATE TABLE steps AS FROM read_csv('{}')", self.csv().display());
            self.project.program(&self.duckdb, &[path.to_str().unwrap(), &load]).run();
        })
    }

    fn duckdb_job(&self, source: Source, sql: &str) -> Job {
        match source {
            Source::OwnFile => {
                self.project.program(&self.duckdb, &["-csv", "-readonly", self.duckdb_file().to_str().unwrap(), sql])
            }
            Source::OurCsv => {
                let sql = sql.replace("FROM steps", &format!("FROM read_csv('{}')", self.csv().display()));
                self.project.program(&self.duckdb, &["-csv", "-c", &sql])
            }
        }
    }
}

pub fn statistics(workspace: &Workspace) -> Result<(), String> {
    for (runs, source, factor) in TARGETS {
        let comparison = Comparison::new(workspace, runs)?;
        let beside = match source {
            Source::OwnFile => "DuckDB on its own file",
            Source::OurCsv => "DuckDB on our CSV",
        };
        for (command, sql) in QUERIES {
            let ours = comparison.project.pipeline(&[command, "--format", "csv"]);
            let jobs = [ours, comparison.duckdb_job(source, sql)].map(|job| job.printing("pipeline,step"));
            let work = format!("`{command}`, {} runs", table::number(comparison.runs));
            table::faster(&work, beside, factor, interleave(jobs));
        }
    }
    Ok(())
}

pub fn export(workspace: &Workspace) -> Result<(), String> {
    let comparison = Comparison::new(workspace, 100_000)?;
    let ours = comparison.project.command("export steps").printing("run_id,kind");
    let copied = comparison.project.root.join("steps.csv");
    let theirs = comparison.duckdb_job(Source::OwnFile, "COPY steps TO 'steps.csv'").after(move || {
        // Our output goes to a new file each time too.
        let _ = std::fs::remove_file(&copied);
    });
    let work = format!("`export steps`, {} runs", table::number(comparison.runs));
    table::faster(&work, "DuckDB's `COPY`", 1.0, interleave([ours, theirs]));
    Ok(())
}
