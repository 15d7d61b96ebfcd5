//! Which runs a query is about.

use std::ops::Range;

use rusqlite::types::Value;
use rusqlite::{Params, params_from_iter};

use super::{Dimension, expiry};
use crate::model::run::{Evidence, RunKind, RunStatus};
use crate::model::snapshot::ObjectId;
use crate::model::time::Timestamp;

/// A run must meet every part. Within a list one match is enough, and an empty list allows everything.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    /// Decides which runs have expired.
    pub now: Timestamp,
    /// The earliest start.
    pub since: Option<Timestamp>,
    /// The first start that is too late.
    pub before: Option<Timestamp>,
    /// The run was under way at some moment of this period.
    pub during: Option<Range<Timestamp>>,
    pub statuses: Vec<RunStatus>,
    pub kinds: Vec<RunKind>,
    pub pipelines: Vec<String>,
    pub types: Vec<String>,
    /// The run has such a step. Rows about steps are narrowed to these too.
    pub steps: Vec<String>,
    /// The run has an attempt with such evidence. Rows about attempts are narrowed to these too.
    pub evidence: Vec<Evidence>,
    pub branches: Vec<String>,
    pub users: Vec<String>,
    pub projects: Vec<String>,
    /// Prefixes, in any letter case.
    pub commits: Vec<String>,
    /// The snapshots that stand for the files of `commits`. A run that ended on one need not have started on the commit.
    pub contents: Vec<ObjectId>,
    /// Prefixes of any session that took part.
    pub sessions: Vec<String>,
}

/// SQL with `?` for each value.
pub(in crate::store) struct Condition {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Condition {
    pub fn params(&self) -> impl Params {
        params_from_iter(&self.values)
    }

    pub fn and(&mut self, sql: &str, values: impl IntoIterator<Item = Value>) {
        self.sql += &format!(" AND ({sql})");
        self.values.extend(values);
    }

    /// `pattern` has `...` where the list goes. An empty list allows everything.
    pub fn and_one_of(&mut self, pattern: &str, values: impl IntoIterator<Item = impl Into<Value>>) {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        if !values.is_empty() {
            self.and(&pattern.replace("...", &vec!["?"; values.len()].join(", ")), values);
        }
    }

    /// Each `BETWEEN ? AND ?` in `sql` gets the texts that begin with a prefix. An empty list allows everything.
    pub fn and_any_prefix(&mut self, sql: &str, prefixes: &[String]) {
        let ranges = prefixes.iter().flat_map(|prefix| std::iter::repeat_n(prefix, sql.matches("BETWEEN").count()));
        let bounds = ranges.flat_map(|prefix| [prefix.clone(), format!("{prefix}{}", char::MAX)]);
        if !prefixes.is_empty() {
            self.and(&vec![sql; prefixes.len()].join(" OR "), bounds.map(Value::from));
        }
    }
}

impl Filter {
    /// Every run.
    pub fn all(now: Timestamp) -> Self {
        Self { now, ..Self::default() }
    }

    pub fn is_all(&self) -> bool {
        *self == Self::all(self.now)
    }

    /// The parts that choose runs by a name that users gave.
    pub fn names(&self) -> [(Dimension, &[String]); 6] {
        [
            (Dimension::Pipeline, &self.pipelines),
            (Dimension::Type, &self.types),
            (Dimension::Step, &self.steps),
            (Dimension::Branch, &self.branches),
            (Dimension::User, &self.users),
            (Dimension::Project, &self.projects),
        ]
    }

    /// Whether a row about this step is wanted.
    pub fn keeps_step(&self, name: &str) -> bool {
        self.steps.is_empty() || self.steps.iter().any(|step| step == name)
    }

    /// Whether a row about an attempt with this evidence is wanted.
    pub fn keeps_evidence(&self, name: Option<&str>) -> bool {
        self.evidence.is_empty() || self.evidence.iter().any(|evidence| Some(evidence.as_str()) == name)
    }

    /// The filter as a condition on the table `run`, which the query must not rename.
    pub(in crate::store) fn condition(&self) -> Condition {
        let mut condition = Condition { sql: "1".to_owned(), values: Vec::new() };
        if let Some(since) = self.since {
            condition.and("run.started_at >= ?", [since.0.into()]);
        }
        if let Some(before) = self.before {
            condition.and("run.started_at < ?", [before.0.into()]);
        }
        if let Some(during) = &self.during {
            let end = format!("ifnull({}, max({}, run.updated_at))", expiry::ended_at(self.now), self.now.0);
            condition.and("run.started_at < ?", [during.end.0.into()]);
            condition.and(&format!("{end} >= ?"), [during.start.0.into()]);
        }
        let statuses = self.statuses.iter().map(|&status| status as u8);
        condition.and_one_of(&format!("{} IN (...)", expiry::status(self.now)), statuses);
        condition.and_one_of("run.kind IN (...)", self.kinds.iter().map(|&kind| kind as u8));
        for (dimension, names) in self.names() {
            let pattern = match dimension {
                Dimension::Step => "EXISTS (SELECT 1 FROM step s WHERE s.run = run.id AND s.name IN (...))".to_owned(),
                _ => format!("{} IN (...)", dimension.sql()),
            };
            condition.and_one_of(&pattern, names.iter().cloned());
        }
        condition.and_one_of(
            "EXISTS (SELECT 1 FROM attempt a WHERE a.run = run.id AND a.evidence IN (...))",
            self.evidence.iter().map(|&evidence| evidence as u8),
        );
        condition.and_any_prefix(&self.commit_condition(), &self.commits);
        condition.and_any_prefix(
            "run.session_id BETWEEN ? AND ?
             OR +run.id IN (SELECT e.run FROM event e WHERE e.session > '' AND e.session BETWEEN ? AND ?)",
            &self.sessions,
        );
        condition
    }

    fn commit_condition(&self) -> String {
        let started_on = "run.revision COLLATE NOCASE BETWEEN ? AND ?";
        if self.contents.is_empty() {
            return started_on.to_owned();
        }
        // An id is only hex digits.
        let ids = self.contents.iter().map(|id| format!("'{id}'")).collect::<Vec<_>>().join(", ");
        format!(
            "{started_on} OR ifnull(run.ended_on, (
                 SELECT snapshot FROM attempt a WHERE a.run = run.id AND snapshot NOTNULL
                 ORDER BY a.ended_at DESC, a.position DESC, a.seq DESC)) IN ({ids})"
        )
    }

    /// Whether `record` has the evidence that is asked for.
    pub(super) fn evidence_condition(&self) -> String {
        let codes: Vec<_> = self.evidence.iter().map(|&evidence| (evidence as u8).to_string()).collect();
        if codes.is_empty() { "1".to_owned() } else { format!("record.evidence IN ({})", codes.join(", ")) }
    }

    /// The rest of the filter as a condition on `record`, an attempt or a check result, joined to its `run`.
    pub(super) fn record_condition(&self) -> Condition {
        let mut condition = self.condition();
        condition.and_one_of("record.step IN (...)", self.steps.iter().cloned());
        condition
    }
}
