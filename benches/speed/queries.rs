//! Statistics and the export, beside DuckDB, where both sides write CSV to a file; and the report.

use std::path::{Path, PathBuf};

use crate::measure::{Job, interleave};
use crate::workspace::{BINARY, Project, Workspace};
use crate::{history, peers, table};

/// A command, and the same columns in DuckDB's dialect from the export that suits them best.
struct Query {
    command: &'static str,
    table: &'static str,
    sql: &'static str,
}

const QUERIES: [Query; 2] = [
    Query {
        command: "durations",
        table: "step_totals",
        sql: "SELECT pipeline, step, count, min_ms, mean_ms, p[1] p50_ms, p[2] p95_ms, p[3] p99_ms, max_ms, total_ms,
                     retry_ms, waiting_ms
              FROM (SELECT pipeline, step, count(*) count, min(duration_ms) min_ms, avg(duration_ms) mean_ms,
                           quantile_cont(duration_ms, [0.5, 0.95, 0.99]) p, max(duration_ms) max_ms,
                           sum(duration_ms) total_ms, sum(retry_ms) retry_ms, sum(waiting_ms) waiting_ms
                    FROM step_totals WHERE completed AND duration_ms IS NOT NULL GROUP BY ALL)",
    },
    Query {
        command: "failures",
        table: "steps",
        sql: "SELECT pipeline, step, count(*) attempts, count(*) FILTER (status = 'failed') failures,
                     avg((status = 'failed')::INT) failure_rate,
                     avg((status = 'completed')::INT) FILTER (attempt = 1) first_pass_rate,
                     max(ended_at) FILTER (status = 'failed') last_failed_at
              FROM steps WHERE status IN ('completed', 'failed') GROUP BY ALL",
    },
];

impl Query {
    fn on_file(&self, file: &Path) -> String {
        self.sql.replace(&format!("FROM {} ", self.table), &format!("FROM '{}' ", file.display()))
    }
}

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

    fn export(&self, table: &str, extension: &str) -> PathBuf {
        self.workspace.cached(&format!("{}-{table}.{extension}", self.runs), |path| {
            self.project.pipeline(&["export", table, "-o", path.to_str().unwrap()]).run();
        })
    }

    fn on_own_file(&self, table: &str, sql: &str) -> Job {
        let file = self.workspace.cached(&format!("{}-{table}.duckdb", self.runs), |path| {
            let load = format!("CREATE TABLE {table} AS FROM '{}'", self.export(table, "csv").display());
            self.project.program(&self.duckdb, &[path.to_str().unwrap(), &load]).run();
        });
        self.project.program(&self.duckdb, &["-csv", "-readonly", file.to_str().unwrap(), sql])
    }

    fn in_memory(&self, sql: &str) -> Job {
        self.project.program(&self.duckdb, &["-csv", "-c", sql])
    }

    fn duckdb_job(&self, source: Source, query: &Query) -> Job {
        match source {
            Source::OwnFile => self.on_own_file(query.table, query.sql),
            Source::OurCsv => self.in_memory(&query.on_file(&self.export(query.table, "csv"))),
        }
    }

    /// How many groups the command has, and in how many DuckDB finds other figures in the Parquet export.
    fn disagreements(&self, query: &Query) -> (usize, usize) {
        let ours = format!("\"$0\" {} --format csv > ours.csv", query.command);
        self.project.program("sh", &["-c", &ours, BINARY]).run();
        // Fractions are rounded, since the two add up in different orders.
        let sql = format!(
            "CREATE TABLE theirs AS {};
             CREATE TABLE ours AS FROM theirs LIMIT 0;
             COPY ours FROM 'ours.csv' (HEADER);
             CREATE MACRO rounded(name) AS TABLE SELECT COLUMNS('^(pipeline|step|.*_at)$'),
                 round(COLUMNS('_ms$|_rate$|^(count|attempts|failures)$')::DOUBLE, 5) FROM query_table(name);
             SELECT (SELECT count(*) FROM ours), count(*) FROM
                 ((FROM rounded(ours) EXCEPT FROM rounded(theirs)) UNION (FROM rounded(theirs) EXCEPT FROM rounded(ours)))",
            query.on_file(&self.export(query.table, "parquet"))
        );
        let mut job = self.in_memory(&sql);
        job.run();
        let output = job.output();
        let (groups, differing) = output.lines().last().and_then(|line| line.split_once(',')).unwrap();
        (groups.parse().unwrap(), differing.parse().unwrap())
    }
}

pub fn agreement(workspace: &Workspace) -> Result<(), String> {
    let comparison = Comparison::new(workspace, 100_000)?;
    for query in &QUERIES {
        let (groups, differing) = comparison.disagreements(query);
        let work = format!("`{}`, {} runs", query.command, table::number(comparison.runs));
        let measured = format!("{differing} of {} rows differ", table::number(groups));
        table::row(&work, "DuckDB on our Parquet", "the same figures", &measured, differing == 0 && groups > 0);
    }
    Ok(())
}

pub fn statistics(workspace: &Workspace) -> Result<(), String> {
    for (runs, source, factor) in TARGETS {
        let comparison = Comparison::new(workspace, runs)?;
        let beside = match source {
            Source::OwnFile => "DuckDB on its own file",
            Source::OurCsv => "DuckDB on our CSV",
        };
        for query in &QUERIES {
            let command = query.command;
            let ours = comparison.project.pipeline(&[command, "--format", "csv"]);
            let jobs = [ours, comparison.duckdb_job(source, query)].map(|job| job.printing("pipeline,step"));
            let work = format!("`{command}`, {} runs", table::number(comparison.runs));
            table::faster(&work, beside, factor, interleave(jobs));
        }
    }
    Ok(())
}

pub fn report(workspace: &Workspace) -> Result<(), String> {
    let runs = workspace.scaled(100_000);
    let project = workspace.project().with_history(&history::database(workspace, runs));
    // The history is of 2025. A report that is made at its end has recent runs to compare, and periods to choose.
    let [time] = interleave([project.command("report --until 2025-12-31 -o report.html")]);
    let megabytes = std::fs::metadata(project.root.join("report.html")).unwrap().len() as f64 / 1e6;
    let work = format!("`report`, {} runs", table::number(runs));
    table::row(&work, "", "under 2 s", &format!("{time:.2?}"), time.as_secs() < 2);
    table::row(&work, "", "under 5 MB", &format!("{megabytes:.1} MB"), megabytes < 5.0);
    Ok(())
}

pub fn export(workspace: &Workspace) -> Result<(), String> {
    let comparison = Comparison::new(workspace, 100_000)?;
    let ours = comparison.project.command("export steps").printing("run_id,kind");
    let copied = comparison.project.root.join("steps.csv");
    let theirs = comparison.on_own_file("steps", "COPY steps TO 'steps.csv'").after(move || {
        // Our output goes to a new file each time too.
        let _ = std::fs::remove_file(&copied);
    });
    let work = format!("`export steps`, {} runs", table::number(comparison.runs));
    table::faster(&work, "DuckDB's `COPY`", 1.0, interleave([ours, theirs]));

    let peak = |runs| {
        let project = Comparison::new(workspace, runs)?.project;
        let peak = project.command("export steps -o steps.parquet").peak_memory();
        peak.ok_or_else(|| "peak memory is known only on Linux".to_owned())
    };
    let (small, large) = (peak(10_000)?, peak(100_000)?);
    let measured = format!("{large} MB, {small} MB");
    table::row(&format!("{work}, as Parquet"), "a tenth as many", "under 100 MB", &measured, large < 100);
    Ok(())
}
