//! Which runs a query is about.

use std::ops::Range;

use rusqlite::types::Value;
use rusqlite::{Params, params_from_iter};

use crate::model::run::{RunKind, RunStatus};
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
    pub branches: Vec<String>,
    pub users: Vec<String>,
    pub projects: Vec<String>,
    /// Prefixes, in any letter case.
    pub commits: Vec<String>,
    /// Prefixes of any session that took part.
    pub sessions: Vec<String>,
}

/// Something that runs are chosen or grouped by, and whose values are names that users gave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Field {
    Pipeline,
    Type,
    Step,
    Branch,
    User,
    Project,
}

impl Field {
    /// Its column in `run`. Steps have their own table.
    pub(super) fn column(self) -> Option<&'static str> {
        match self {
            Self::Pipeline => Some("pipeline"),
            Self::Type => Some("project_type"),
            Self::Step => None,
            Self::Branch => Some("branch"),
            Self::User => Some("user"),
            Self::Project => Some("project"),
        }
    }
}

/// SQL with `?` for each value.
pub struct Condition {
    pub sql: String,
    pub(in crate::store) values: Vec<Value>,
}

impl Condition {
    pub(in crate::store) fn params(&self) -> impl Params {
        params_from_iter(&self.values)
    }

    fn and(&mut self, sql: &str, values: impl IntoIterator<Item = Value>) {
        self.sql += &format!(" AND ({sql})");
        self.values.extend(values);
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

    pub fn has_only_times(&self) -> bool {
        Self { since: None, before: None, ..self.clone() }.is_all()
    }

    pub fn names(&self, field: Field) -> &[String] {
        match field {
            Field::Pipeline => &self.pipelines,
            Field::Type => &self.types,
            Field::Step => &self.steps,
            Field::Branch => &self.branches,
            Field::User => &self.users,
            Field::Project => &self.projects,
        }
    }

    /// Whether a row about this step is wanted.
    pub fn keeps_step(&self, name: &str) -> bool {
        self.steps.is_empty() || self.steps.iter().any(|step| step == name)
    }

    /// The filter as a condition on the table `run`, which the query must not rename.
    pub fn condition(&self) -> Condition {
        let mut condition = Condition { sql: "1".to_owned(), values: Vec::new() };
        let lapsed = format!("run.status = {} AND run.expires_at <= {}", RunStatus::Running as u8, self.now.0);
        if let Some(since) = self.since {
            condition.and("run.started_at >= ?", [since.0.into()]);
        }
        if let Some(before) = self.before {
            condition.and("run.started_at < ?", [before.0.into()]);
        }
        if let Some(during) = &self.during {
            let end =
                format!("iif({lapsed}, run.updated_at, coalesce(run.ended_at, max({}, run.updated_at)))", self.now.0);
            condition.and(&format!("run.started_at < ? AND {end} >= ?"), [during.end.0.into(), during.start.0.into()]);
        }
        let mut one_of = |pattern: &str, values: Vec<Value>| {
            if !values.is_empty() {
                condition.and(&pattern.replace("...", &vec!["?"; values.len()].join(", ")), values);
            }
        };
        let status = format!("iif({lapsed}, {}, run.status) IN (...)", RunStatus::Abandoned as u8);
        one_of(&status, self.statuses.iter().map(|&status| (status as u8).into()).collect());
        one_of("run.kind IN (...)", self.kinds.iter().map(|&kind| (kind as u8).into()).collect());
        for &field in <Field as strum::VariantArray>::VARIANTS {
            let pattern = match field.column() {
                Some(column) => format!("run.{column} IN (...)"),
                None => "EXISTS (SELECT 1 FROM step s WHERE s.run = run.id AND s.name IN (...))".to_owned(),
            };
            one_of(&pattern, self.names(field).iter().map(|name| name.clone().into()).collect());
        }
        let mut any_prefix = |sql: &str, prefixes: &[String]| {
            if !prefixes.is_empty() {
                let bounds = prefixes.iter().flat_map(|prefix| {
                    [prefix.clone(), format!("{prefix}{}", char::MAX)]
                        .into_iter()
                        .cycle()
                        .take(sql.matches('?').count())
                });
                condition.and(&vec![sql; prefixes.len()].join(" OR "), bounds.map(Value::from));
            }
        };
        any_prefix("run.revision COLLATE NOCASE BETWEEN ? AND ?", &self.commits);
        any_prefix(
            "run.session_id BETWEEN ? AND ?
             OR +run.id IN (SELECT e.run FROM event e WHERE e.session > '' AND e.session BETWEEN ? AND ?)",
            &self.sessions,
        );
        condition
    }
}
