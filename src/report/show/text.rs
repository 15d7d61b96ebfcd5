//! One run as a page of text.

use std::collections::BTreeMap;

use super::timeline::Timeline;
use crate::model::run::{Attempt, Metadata, Run, Step, StepError};
use crate::model::snapshot::{ObjectId, TreeState};
use crate::model::text::{count, one_line, printable};
use crate::model::time::{Millis, Timestamp};
use crate::model::usage::UsageTotals;
use crate::model::verdict::{CheckResult, Outcome, Phase};
use crate::model::wrap::{brief, fill, wrap};
use crate::report::summary::TESTS_ONLY;
use crate::report::table::{Cell, Screen, TerminalTable};

/// `shown` says of each step whether it is wanted, with its checks and events.
pub fn text(run: &Run, shown: &[bool], now: Timestamp, screen: Screen) -> String {
    let page = Page {
        run,
        shown,
        now,
        screen,
        one_day: run.started_at.local().date_naive() == run.updated_at.local().date_naive(),
    };
    let sections = [page.fitted(&page.facts(), 10), page.attempts(), page.fitted(&page.details(), 12), page.events()];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

struct Page<'a> {
    run: &'a Run,
    /// By position.
    shown: &'a [bool],
    now: Timestamp,
    screen: Screen,
    one_day: bool,
}

impl Page<'_> {
    fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.run.steps.iter().enumerate().filter(|(position, _)| self.shown[*position])
    }

    /// A line that is too long goes on under its text, and not under its label.
    fn fitted(&self, text: &str, label_width: usize) -> String {
        let Some(width) = self.screen.width.map(usize::from) else { return text.to_owned() };
        let fitted = |line: &str| {
            let first = wrap(line, width).into_iter().next().unwrap_or_default();
            match line[first.len()..].trim() {
                "" => format!("{first}\n"),
                rest => format!("{first}\n{}\n", fill(&format!("{:label_width$}{rest}", ""), width)),
            }
        };
        text.lines().map(fitted).collect()
    }

    fn clock(&self, time: Timestamp) -> String {
        time.local().format(if self.one_day { "%H:%M:%S" } else { "%m-%d %H:%M:%S" }).to_string()
    }

    fn sessions(&self) -> Vec<&str> {
        let mut sessions = Vec::new();
        for session in self.run.session_id.iter().chain(self.run.events.iter().flat_map(|event| &event.session_id)) {
            if !sessions.contains(&session.as_str()) {
                sessions.push(session.as_str());
            }
        }
        sessions
    }

    fn duration(&self) -> String {
        let run = self.run;
        let worked = run.duration().map_or_else(|| format!("{} so far", run.elapsed(self.now)), |all| all.to_string());
        let left_out = [(Some(run.paused_ms), "paused"), (run.waiting_ms, "waiting")];
        let parts = left_out.into_iter().filter_map(|(length, how)| Some(format!("{} {how}", unless_zero(length)?)));
        match parts.collect::<Vec<_>>().join(" and ").as_str() {
            "" => worked,
            left_out => format!("{worked}, not counting {left_out}"),
        }
    }

    fn facts(&self) -> String {
        let run = self.run;
        let time = |time: Timestamp| time.local().format("%Y-%m-%d %H:%M:%S %:z").to_string();
        let (done, all) = run.progress();
        let origins = [(run.imported, "imported"), (run.observed, "observed in a file that something else writes")];
        let origins: Vec<_> = origins.iter().filter(|(applies, _)| *applies).map(|(_, origin)| *origin).collect();
        let facts = [
            ("Run", Some(run.run_id.to_string())),
            ("Status", Some(format!("{}, {done} of {} completed", run.status, count(all, "step")))),
            ("Reason", run.reason.clone()),
            ("Pipeline", Some(run.pipeline.clone())),
            ("Kind", Some(run.kind.to_string())),
            ("Label", run.label.clone()),
            ("Type", run.project_type.clone()),
            ("Started", Some(time(run.started_at))),
            ("Ended", run.ended_at.map(time)),
            ("Paused", run.paused_at.map(time)),
            ("Waiting", run.waiting_at.map(|since| format!("since {}", time(since)))),
            ("Duration", Some(self.duration())),
            ("Cost", run.usage.as_ref().map(cost)),
            ("Tokens", run.usage.as_ref().map(tokens)),
            ("User", run.user.clone()),
            ("Project", run.project.clone()),
            ("Branch", run.branch.clone()),
            ("Commit", run.commit.clone()),
            ("Ended on", run.last_tree().map(code)),
            ("Metadata", Some(pairs(&run.metadata))),
            ("Session", Some(self.sessions().join("\n"))),
            ("Origin", Some(origins.join(", "))),
        ];
        facts.iter().filter_map(|(name, value)| Some(labelled(&format!("{name:10}"), value.as_deref()?))).collect()
    }

    /// A row for each attempt, and one for a step that has none.
    fn attempts(&self) -> String {
        let timeline = Timeline::of(self.run, self.now);
        let width = if self.screen.width.is_some_and(|width| width < 110) { 16 } else { 32 };
        let headings =
            ["STEP", "#", "STATUS", "EVIDENCE", "STARTED", "DURATION", "CHECKS", "WAITING", "COST", "TIMELINE"];
        let mut table = TerminalTable::new(&headings).optional(&["STARTED", "CHECKS", "WAITING", "COST", "TIMELINE"]);
        // A column of nothing but zeros is left out, like an empty one.
        let attempts = || self.steps().flat_map(|(_, step)| &step.attempts);
        let has_checks = attempts().any(|attempt| unless_zero(attempt.check_ms).is_some());
        let has_waiting = attempts().any(|attempt| unless_zero(attempt.waiting_ms).is_some());
        for (_, step) in self.steps() {
            let mut name = format!("{}{}", one_line(&step.name, 200), if step.optional { " (optional)" } else { "" });
            for attempt in &step.attempts {
                let started = attempt.started_at.map(|time| self.clock(time));
                let evidence = attempt.evidence.map(|evidence| match attempt.tests_only {
                    true => format!("{evidence}, tests only"),
                    false => evidence.to_string(),
                });
                table.row(&[
                    Cell::Text(&std::mem::take(&mut name)),
                    attempt.number.into(),
                    Cell::Word(attempt.status.shown(self.run.has_ended())),
                    evidence.as_deref().map_or(Cell::Null, Cell::Mark),
                    started.as_deref().map_or(Cell::Null, Cell::Mark),
                    attempt.duration_ms.into(),
                    attempt.check_ms.filter(|_| has_checks).into(),
                    attempt.waiting_ms.filter(|_| has_waiting).into(),
                    Cell::cost(attempt.usage.as_ref().and_then(|usage| usage.cost_usd)),
                    Cell::Mark(&timeline.bar(attempt, width)),
                ]);
            }
            // Also a step that was reset, and a task that was ticked before the run began.
            if step.attempts.last().is_none_or(|last| last.status != step.status) {
                let mut row = vec![Cell::Text(&name), Cell::Null, Cell::Word(step.status.as_str())];
                row.resize(headings.len() - 1, Cell::Null);
                row.push(Cell::Mark(""));
                table.row(&row);
            }
        }
        table.text(self.screen)
    }

    /// Whatever attempts have to say beyond their row.
    fn details(&self) -> String {
        let mut checks: BTreeMap<(usize, Option<u32>), String> = BTreeMap::new();
        for record in &self.run.checks {
            *checks.entry((record.step, record.attempt)).or_default() += &check(&record.result);
        }
        let mut page = String::new();
        for (position, step) in self.steps() {
            let mut entry = |about: String, body: String| {
                if !body.is_empty() {
                    page += &format!("{}, {about}\n{body}", one_line(&step.name, 200));
                }
            };
            entry("before it could start".to_owned(), checks.remove(&(position, None)).unwrap_or_default());
            for attempt in &step.attempts {
                let about = attempt.number.map_or(String::new(), |number| format!("attempt {number}: "));
                let results = checks.remove(&(position, attempt.number)).unwrap_or_default();
                let status = attempt.status.shown(self.run.has_ended());
                entry(format!("{about}{status}"), notes(attempt) + &results);
            }
            for ((_, number), results) in checks.range((position, None)..(position + 1, None)) {
                entry(format!("attempt {}", number.unwrap_or(0)), results.clone());
            }
        }
        page
    }

    fn events(&self) -> String {
        let several_sessions = self.sessions().len() > 1;
        let headings = ["TIME", "EVENT", "STEP", "#", "SOURCE", "SESSION", "USER", "DETAIL"];
        let mut table = TerminalTable::new(&headings).optional(&["SESSION", "#", "SOURCE", "USER"]);
        for event in
            self.run.events.iter().filter(|event| event.step.is_none_or(|step| self.shown.get(step) == Some(&true)))
        {
            let step = event.step.map(|step| brief(&self.run.steps[step].name, 40));
            let session = event.session_id.as_deref().filter(|_| several_sessions);
            table.row(&[
                Cell::Mark(&self.clock(event.at)),
                Cell::Word(event.kind.as_str()),
                step.as_ref().into(),
                event.attempt.into(),
                Cell::Word(event.source.as_str()),
                session.map(|session| session.get(..8).unwrap_or(session)).into(),
                event.user.as_ref().into(),
                Cell::Text(event.detail.as_deref().unwrap_or_default()),
            ]);
        }
        table.text(self.screen)
    }
}

fn unless_zero(length: Option<Millis>) -> Option<Millis> {
    length.filter(|length| !length.is_zero())
}

fn cost(usage: &UsageTotals) -> String {
    match usage.cost_usd {
        Some(dollars) => format!("{}, an estimate at list price", Cell::Cost(dollars)),
        None => "unknown, as a model has no price".to_owned(),
    }
}

fn tokens(usage: &UsageTotals) -> String {
    format!(
        "{} input, {} output, {} cache write, {} cache read; mostly {}",
        usage.input_tokens, usage.output_tokens, usage.cache_write_tokens, usage.cache_read_tokens, usage.model
    )
}

/// Never lets uncommitted edits pass for the commit under them.
fn code(tree: &TreeState) -> String {
    let short = |id: &ObjectId| id.as_str()[..7].to_owned();
    let files = match (tree.head_commit.as_ref().map(short), tree.dirty) {
        (Some(commit), false) => format!("commit {commit}"),
        (Some(commit), true) => format!("uncommitted edits over commit {commit}"),
        (None, _) => "files in no commit".to_owned(),
    };
    format!("{files}, snapshot {}", short(&tree.snapshot))
}

fn pairs(metadata: &Metadata) -> String {
    metadata.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

fn notes(attempt: &Attempt) -> String {
    let reason = attempt.reason.iter().map(|reason| labelled("  reason    ", reason));
    let paused = (!attempt.paused_ms.is_zero()).then(|| labelled("  paused    ", &attempt.paused_ms.to_string()));
    let error = |StepError { message, code, severity }: &StepError| {
        let code = code.as_ref().map_or(String::new(), |code| format!("[{code}] "));
        labelled(&format!("  {:10}", severity.as_str()), &format!("{code}{message}"))
    };
    let mark = attempt.tests_only.then(|| labelled("  ! tests   ", TESTS_ONLY));
    let person = attempt.decided_by.iter().map(|user| labelled("  by        ", user));
    (mark.into_iter().chain(person).chain(reason))
        .chain(paused)
        .chain(attempt.errors.iter().map(error))
        .chain([labelled("  metadata  ", &pairs(&attempt.metadata))])
        .collect()
}

fn check(result: &CheckResult) -> String {
    let phase = if result.phase == Phase::Pre { "prerequisite, " } else { "" };
    let exit = result.exit_code.map_or(String::new(), |code| format!(", exit {code}"));
    let mut lines = vec![format!("{}: {} ({phase}{}{exit})", result.outcome, result.name, result.duration_ms)];
    lines.extend(result.tree.iter().map(|tree| format!("on {}", code(tree))));
    lines.extend(result.command.iter().map(|command| format!("$ {command}")));
    lines.extend(result.message.clone());
    if result.outcome != Outcome::Passed {
        lines.extend(result.output.iter().flat_map(|output| output.lines()).map(|line| format!("│ {line}")));
    }
    labelled("  check     ", &lines.join("\n"))
}

/// Further lines are indented like the first, so that nobody's text can pass for a line of ours.
fn labelled(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.len());
    let labels = [label].into_iter().chain(std::iter::repeat(&*indent));
    labels.zip(printable(text).lines()).map(|(label, line)| format!("{label}{line}\n")).collect()
}
