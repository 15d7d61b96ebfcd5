//! Making a block from the tables.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use foldhash::HashMap;
use rusqlite::Row;
use strum::{EnumCount, VariantArray};

use super::block::Header;
use super::{Column, Ledger, Names, RunPart, Text};
use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::run::{RunStatus, StepError, StepStatus};
use crate::model::time::Timestamp;
use crate::model::verdict::Outcome;
use crate::store::Store;
use crate::store::values::{Json, text};

pub struct Built {
    pub header: Header,
    /// Encoded, by number. Each is taken once.
    pub parts: Vec<Mutex<Vec<u8>>>,
}

type RunValues = [i64; RunPart::COUNT];

/// An attempt or a check result. Names are codes.
#[derive(Default)]
struct Entry {
    run: usize,
    step: i64,
    check: i64,
    passed: bool,
    first: bool,
    duration: Option<i64>,
    at: i64,
    code: i64,
    identity: i64,
}

pub fn block(store: &Store, keys: &RangeInclusive<i64>) -> Result<Built> {
    let mut reader = Reader { store, keys, names: Default::default(), places: HashMap::default() };
    let mut runs = reader.runs()?;
    let mut ledgers = [reader.attempts()?, reader.checks()?];
    let mut steps = reader.steps()?;

    let (mut parts, codes): (Vec<_>, Vec<_>) = reader.names.iter().map(Dictionary::sorted).unzip();
    let recode = |value: &mut i64, text: Text| *value = codes[text as usize][*value as usize];
    for run in &mut runs {
        for (part, text) in NAMED {
            recode(&mut run[part as usize], text);
        }
    }
    steps.iter_mut().for_each(|(_, name)| recode(name, Text::Step));
    for entry in ledgers.iter_mut().flatten() {
        recode(&mut entry.step, Text::Step);
        recode(&mut entry.check, Text::Check);
        recode(&mut entry.code, Text::Code);
    }

    parts.extend(RunPart::VARIANTS.iter().map(|&part| Column::encode(runs.iter().map(|run| run[part as usize]))));
    let series = ledgers.map(|entries| encode_ledger(&runs, &entries, &mut parts));
    parts.push(Column::encode((0..=runs.len()).map(|run| steps.partition_point(|step| step.0 < run) as i64)));
    parts.push(Column::encode(steps.iter().map(|step| step.1)));
    let starts = || runs.iter().map(|run| Timestamp(run[RunPart::StartedAt as usize]));
    let starts = starts().min().unwrap_or_default()..=starts().max().unwrap_or_default();
    let header = Header { runs: runs.len(), starts, series };
    Ok(Built { parts: [header.encode()].into_iter().chain(parts).map(Mutex::new).collect(), header })
}

const NAMED: [(RunPart, Text); 5] = [
    (RunPart::Pipeline, Text::Pipeline),
    (RunPart::Type, Text::Type),
    (RunPart::Branch, Text::Branch),
    (RunPart::User, Text::User),
    (RunPart::Project, Text::Project),
];

/// Appends the ledger's parts, and returns its number of series.
fn encode_ledger(runs: &[RunValues], entries: &[Entry], parts: &mut Vec<Vec<u8>>) -> usize {
    let mut series: HashMap<[i64; 5], Vec<&Entry>> = HashMap::default();
    for entry in entries {
        let of_run = |part: RunPart| runs[entry.run][part as usize];
        let key = [of_run(RunPart::Kind), of_run(RunPart::Pipeline), of_run(RunPart::Type), entry.step, entry.check];
        series.entry(key).or_default().push(entry);
    }
    let mut series: Vec<_> = series.into_iter().collect();
    series.sort_unstable_by_key(|(key, _)| *key);

    let mut columns: [Vec<i64>; Ledger::COUNT] = Default::default();
    let mut push = |part: Ledger, value: i64| columns[part as usize].push(value);
    let (mut all_passes, mut all_failures) = (0, 0);
    push(Ledger::Passes, 0);
    push(Ledger::Failures, 0);
    for (key, entries) in &mut series {
        entries.sort_by_cached_key(|entry| (!entry.passed, entry.duration));
        let (passes, failures) = entries.split_at(entries.partition_point(|entry| entry.passed));
        let firsts = |entries: &[&Entry]| entries.iter().filter(|entry| entry.first).count() as i64;
        let origin = |entry: &Entry| entry.run as i64 * 2 + i64::from(entry.first);
        for (&part, &value) in Ledger::VARIANTS.iter().zip(&*key) {
            push(part, value);
        }
        all_passes += passes.len() as i64;
        all_failures += failures.len() as i64;
        push(Ledger::Passes, all_passes);
        push(Ledger::Failures, all_failures);
        push(Ledger::Untimed, passes.partition_point(|pass| pass.duration.is_none()) as i64);
        push(Ledger::TotalDuration, passes.iter().filter_map(|pass| pass.duration).fold(0, i64::saturating_add));
        push(Ledger::FirstPasses, firsts(passes));
        push(Ledger::FirstFailures, firsts(failures));
        push(Ledger::LastFailedAt, failures.iter().map(|failure| failure.at).max().unwrap_or(0));
        for pass in passes {
            push(Ledger::Duration, pass.duration.unwrap_or(0));
            push(Ledger::PassOrigin, origin(pass));
            push(Ledger::PassIdentity, pass.identity);
        }
        for failure in failures {
            push(Ledger::FailureOrigin, origin(failure));
            push(Ledger::FailureIdentity, failure.identity);
            push(Ledger::FailedAt, failure.at);
            push(Ledger::Code, failure.code);
        }
    }
    parts.extend(columns.map(|values| Column::encode(values.into_iter())));
    series.len()
}

/// Equal for errors with the same code and message.
pub fn error_identity(error: &StepError) -> i64 {
    identity(&(&error.code, &error.message))
}

/// Never 0, which stands for none.
fn identity(of: &impl serde::Serialize) -> i64 {
    Fingerprint::of(&serde_json::to_vec(of).unwrap_or_default()).0.max(1).cast_signed()
}

struct Reader<'a> {
    store: &'a Store,
    keys: &'a RangeInclusive<i64>,
    names: [Dictionary; Text::COUNT],
    /// Of each run in the block, by key.
    places: HashMap<i64, usize>,
}

impl Reader<'_> {
    fn runs(&mut self) -> Result<Vec<RunValues>> {
        // In the order of `RunPart`.
        let sql = format!(
            "SELECT id, kind, status, started_at, ended_at NOT NULL, coalesce(ended_at, updated_at),
                    iif(status = {} AND expires_at NOT NULL, max(expires_at, 1), 0), paused_ms,
                    pipeline, project_type, branch, user, project FROM run WHERE id BETWEEN ? AND ? ORDER BY id",
            RunStatus::Running as u8
        );
        let mut runs = Vec::new();
        each_row(self.store, self.keys, &sql, |row| {
            let mut run = RunValues::default();
            for (index, value) in run.iter_mut().enumerate().take(RunPart::Pipeline as usize) {
                *value = row.get(index)?;
            }
            for (part, names) in NAMED {
                run[part as usize] = self.names[names as usize].code(text(row, part as usize)?);
            }
            self.places.insert(run[RunPart::Key as usize], runs.len());
            runs.push(run);
            Ok(())
        })?;
        Ok(runs)
    }

    fn attempts(&mut self) -> Result<Vec<Entry>> {
        let (completed, failed) = (StepStatus::Completed as u8, StepStatus::Failed as u8);
        let sql = format!(
            "SELECT run, step, number, status, duration_ms, ended_at, errors
             FROM attempt WHERE run BETWEEN ? AND ? AND status IN ({completed}, {failed})"
        );
        let mut entries = Vec::new();
        each_row(self.store, self.keys, &sql, |row| {
            let Some(&run) = self.places.get(&row.get(0)?) else { return Ok(()) };
            let mut entry = Entry {
                run,
                step: self.names[Text::Step as usize].code(text(row, 1)?),
                first: row.get::<_, Option<i64>>(2)? == Some(1),
                passed: row.get::<_, StepStatus>(3)? == StepStatus::Completed,
                ..Entry::default()
            };
            if entry.passed {
                entry.duration = row.get(4)?;
            } else {
                entry.at = row.get::<_, Option<i64>>(5)?.unwrap_or(0);
                if let Some(error) = row.get::<_, Json<Vec<StepError>>>(6)?.0.last() {
                    entry.code = self.names[Text::Code as usize].code(error.code.as_deref());
                    entry.identity = error_identity(error);
                }
            }
            entries.push(entry);
            Ok(())
        })?;
        Ok(entries)
    }

    /// The place of each step's run, and its name.
    fn steps(&mut self) -> Result<Vec<(usize, i64)>> {
        let mut steps = Vec::new();
        each_row(self.store, self.keys, "SELECT run, name FROM step WHERE run BETWEEN ? AND ? ORDER BY run", |row| {
            if let Some(&run) = self.places.get(&row.get(0)?) {
                steps.push((run, self.names[Text::Step as usize].code(text(row, 1)?)));
            }
            Ok(())
        })?;
        Ok(steps)
    }

    fn checks(&mut self) -> Result<Vec<Entry>> {
        let sql = "SELECT c.run, s.name, c.name, c.attempt, c.outcome, c.started_at, c.fingerprint, c.phase, c.command, r.pipeline
                   FROM check_result c CROSS JOIN step s USING (run, position) CROSS JOIN run r ON r.id = c.run
                   WHERE c.run BETWEEN ? AND ?";
        let mut entries = Vec::new();
        each_row(self.store, self.keys, sql, |row| {
            let outcome: Outcome = row.get(4)?;
            let Some(&run) = self.places.get(&row.get(0)?).filter(|_| outcome != Outcome::Skipped) else {
                return Ok(());
            };
            let (step, check) = (text(row, 1)?, text(row, 2)?);
            let same_check = (text(row, 9)?, step, check, row.get::<_, i64>(7)?, text(row, 8)?);
            entries.push(Entry {
                run,
                step: self.names[Text::Step as usize].code(step),
                check: self.names[Text::Check as usize].code(check),
                first: row.get::<_, Option<i64>>(3)? == Some(1),
                passed: outcome == Outcome::Passed,
                at: row.get(5)?,
                identity: row.get::<_, Option<i64>>(6)?.map_or(0, |files| identity(&(files, same_check))),
                ..Entry::default()
            });
            Ok(())
        })?;
        Ok(entries)
    }
}

fn each_row(
    store: &Store,
    keys: &RangeInclusive<i64>,
    sql: &str,
    mut visit: impl FnMut(&Row) -> rusqlite::Result<()>,
) -> Result<()> {
    let mut statement = store.connection.prepare_cached(sql)?;
    let mut rows = statement.query((keys.start(), keys.end()))?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

/// Gives names codes in the order in which they are met.
#[derive(Default)]
struct Dictionary(HashMap<String, i64>);

impl Dictionary {
    fn code(&mut self, name: Option<&str>) -> i64 {
        let Some(name) = name else { return 0 };
        self.0.get(name).copied().unwrap_or_else(|| {
            let code = self.0.len() as i64 + 1;
            self.0.insert(name.to_owned(), code);
            code
        })
    }

    /// The encoded names, and the final code for each of ours.
    fn sorted(&self) -> (Vec<u8>, Vec<i64>) {
        let mut names: Vec<&str> = self.0.keys().map(String::as_str).collect();
        names.sort_unstable();
        let mut codes = vec![0; names.len() + 1];
        for (code, &name) in (1..).zip(&names) {
            codes[self.0[name] as usize] = code;
        }
        (Names::encode(&names), codes)
    }
}
