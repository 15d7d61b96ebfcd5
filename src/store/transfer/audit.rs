//! Whether the file is sound, and its tables agree with its event log.

use rusqlite::{Row, Rows, Statement};

use crate::error::Result;
use crate::model::event::EventKind;
use crate::model::id::RunId;
use crate::model::run::{RunKind, RunStatus, StepStatus};
use crate::store::{RunKey, Store};

/// How many findings of each sort are spelled out.
const SHOWN: usize = 5;

#[derive(Debug, Default)]
pub struct Audit {
    pub runs: usize,
    /// The first few things that SQLite finds wrong with the file.
    pub damage: Vec<String>,
    /// How many runs and steps have a status that their events do not lead to.
    pub disagreements: usize,
    /// The first few of those, in words.
    pub examples: Vec<String>,
}

impl Store {
    /// Reads the whole database, and holds up no writer.
    pub fn audit(&self) -> Result<Audit> {
        let damage = self.damage().unwrap_or_else(|error| vec![error.message]);
        match self.snapshot(|| self.replay_log()) {
            Err(error) if damage.is_empty() => Err(error),
            replayed => Ok(Audit { damage, ..replayed.unwrap_or_default() }),
        }
    }

    fn damage(&self) -> Result<Vec<String>> {
        self.expect_bulk_work()?;
        let mut statement = self.connection.prepare(&format!("PRAGMA integrity_check({SHOWN})"))?;
        let findings: Vec<String> = statement.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let lines = findings.iter().flat_map(|finding| finding.lines());
        Ok(lines.filter(|line| *line != "ok" && !line.starts_with("***")).map(str::to_owned).collect())
    }

    /// The three tables share their order, so one pass over each is enough.
    fn replay_log(&self) -> Result<Audit> {
        let mut runs = self.connection.prepare("SELECT id, status, kind FROM run ORDER BY id")?;
        let mut steps = self.connection.prepare("SELECT run, position, status FROM step ORDER BY run, position")?;
        let mut events = self.connection.prepare("SELECT run, kind, position FROM event ORDER BY run, seq")?;
        let mut steps = ByRun::<(u32, StepStatus)>::new(&mut steps)?;
        let mut events = ByRun::<(EventKind, Option<u32>)>::new(&mut events)?;
        let mut attempted = self.connection.prepare("SELECT 1 FROM attempt WHERE run = ? AND position = ?")?;

        let mut audit = Audit::default();
        let mut logged_steps = foldhash::HashMap::default();
        let mut runs = runs.query([])?;
        while let Some(row) = runs.next()? {
            let (key, status, run_kind): (RunKey, RunStatus, RunKind) = row.try_into()?;
            audit.runs += 1;
            let mut logged_run = None;
            while let Some((kind, position)) = events.next_of(key)? {
                logged_run = run_status_after(kind).or(logged_run);
                logged_steps.extend(position.zip(step_status_after(kind)));
            }
            if logged_run != Some(status) {
                self.note(&mut audit, key, None, status.as_str(), logged_run.map(RunStatus::as_str))?;
            }
            while let Some((position, status)) = steps.next_of(key)? {
                let logged = logged_steps.remove(&position);
                let agrees = match (logged, status) {
                    (Some(logged), _) => logged == status,
                    (None, StepStatus::Pending) => true,
                    // A task that was ticked before the run began.
                    (None, StepStatus::Completed) => {
                        run_kind == RunKind::Tasks && !attempted.exists((key, position))?
                    }
                    (None, _) => false,
                };
                if !agrees {
                    self.note(&mut audit, key, Some(position), status.as_str(), logged.map(StepStatus::as_str))?;
                }
            }
            for (position, logged) in logged_steps.drain() {
                self.note(&mut audit, key, Some(position), "missing", Some(logged.as_str()))?;
            }
        }
        Ok(audit)
    }

    fn note(
        &self,
        audit: &mut Audit,
        key: RunKey,
        step: Option<u32>,
        stored: &str,
        logged: Option<&str>,
    ) -> Result<()> {
        audit.disagreements += 1;
        if audit.examples.len() < SHOWN {
            let sql = "SELECT uuid, (SELECT name FROM step WHERE run = ?1 AND position = ?2) FROM run WHERE id = ?1";
            let (id, name): (RunId, Option<String>) =
                self.connection.query_row(sql, (key, step), |row| row.try_into())?;
            let subject = match (name, step) {
                (Some(name), _) => format!("step \"{name}\" of run"),
                (None, Some(position)) => format!("step {} of run", u64::from(position) + 1),
                (None, None) => "run".to_owned(),
            };
            let logged = logged.unwrap_or("nothing of it");
            audit.examples.push(format!("{subject} {} is {stored}, but its events say {logged}", id.short()));
        }
        Ok(())
    }
}

/// The rows of a table that is ordered by run, taken one run at a time.
struct ByRun<'a, T> {
    rows: Rows<'a>,
    ahead: Option<(RunKey, T)>,
}

impl<'a, A: rusqlite::types::FromSql, B: rusqlite::types::FromSql> ByRun<'a, (A, B)> {
    fn new(statement: &'a mut Statement) -> Result<Self> {
        let mut rows = statement.query([])?;
        Ok(Self { ahead: rows.next()?.map(Self::read).transpose()?, rows })
    }

    fn read(row: &Row) -> rusqlite::Result<(RunKey, (A, B))> {
        Ok((row.get(0)?, (row.get(1)?, row.get(2)?)))
    }

    fn next_of(&mut self, key: RunKey) -> rusqlite::Result<Option<(A, B)>> {
        while let Some((run, values)) = self.ahead.take_if(|(run, _)| *run <= key) {
            self.ahead = self.rows.next()?.map(Self::read).transpose()?;
            if run == key {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }
}

fn run_status_after(event: EventKind) -> Option<RunStatus> {
    match event {
        EventKind::RunStarted | EventKind::RunResumed | EventKind::RunReopened => Some(RunStatus::Running),
        EventKind::RunSucceeded => Some(RunStatus::Succeeded),
        EventKind::RunFailed => Some(RunStatus::Failed),
        EventKind::RunAbandoned => Some(RunStatus::Abandoned),
        EventKind::RunCancelled => Some(RunStatus::Cancelled),
        EventKind::RunPaused => Some(RunStatus::Paused),
        _ => None,
    }
}

fn step_status_after(event: EventKind) -> Option<StepStatus> {
    match event {
        EventKind::StepStarted => Some(StepStatus::InProgress),
        EventKind::StepCompleted => Some(StepStatus::Completed),
        EventKind::StepFailed => Some(StepStatus::Failed),
        EventKind::StepSkipped => Some(StepStatus::Skipped),
        EventKind::StepReset | EventKind::StepDeferred => Some(StepStatus::Pending),
        _ => None,
    }
}
