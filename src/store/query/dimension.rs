//! What statistics can be grouped by.

use std::fmt;

use strum::EnumProperty;

use crate::model::run::Evidence;

/// A value of `--by`, with the SQL that gives it. `record` is the attempt or the check result that is being counted.
/// `step_sql` is for a whole step, where that differs from its last attempt.
/// A new variant needs nothing else: the commands take their names and columns from here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumProperty, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Dimension {
    #[strum(props(sql = "run.pipeline"))]
    Pipeline,
    #[strum(props(sql = "record.step"))]
    Step,
    #[strum(to_string = "type", serialize = "project_type", props(sql = "run.project_type"))]
    Type,
    #[strum(props(sql = "run.branch"))]
    Branch,
    #[strum(props(sql = "run.user"))]
    User,
    #[strum(props(sql = "run.project"))]
    Project,
    #[strum(props(
        sql = "record.model",
        step_sql = "iif(record.seq = 0, record.model, (
        SELECT model FROM attempt WHERE run = record.run AND position = record.position AND model NOTNULL
        GROUP BY model ORDER BY total(cost_usd) DESC, model))"
    ))]
    Model,
    #[strum(props(sql = "record.evidence"))]
    Evidence,
    // Local time is beyond SQL, so these three are worked out from the run's start.
    Day,
    Week,
    Month,
    #[strum(to_string = "code", serialize = "error_code", props(sql = "record.errors ->> '$[#-1].code'"))]
    Code,
    #[strum(props(sql = "record.name"))]
    Check,
}

impl Dimension {
    pub(super) fn sql(self) -> &'static str {
        self.get_str("sql").unwrap_or("run.started_at")
    }

    pub(super) fn step_sql(self) -> &'static str {
        self.get_str("step_sql").unwrap_or(self.sql())
    }

    /// The name of a value that is stored as a code.
    pub(super) fn name_of(self, code: i64) -> String {
        let evidence = u8::try_from(code).ok().and_then(Evidence::from_repr).filter(|_| self == Self::Evidence);
        evidence.map_or_else(|| code.to_string(), |evidence| evidence.to_string())
    }

    /// Its name in JSON and CSV.
    pub fn column(self) -> String {
        match self {
            Self::Type => "project_type".to_owned(),
            Self::Code => "error_code".to_owned(),
            _ => self.to_string(),
        }
    }
}

/// One item of `--by`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum By {
    Dimension(Dimension),
    /// This key of the attempt's metadata, or else of the run's.
    Meta(String),
}

impl By {
    pub const META_PREFIX: &str = "meta.";

    /// Takes the key twice. `json_each` finds any key, where a path would give a meaning to its dots and quotes.
    pub(super) const META_SQL: &str = "coalesce(
        (SELECT iif(type IN ('true', 'false'), type, value || '') FROM json_each(record.metadata) WHERE key = ?),
        (SELECT iif(type IN ('true', 'false'), type, value || '') FROM json_each(run.metadata) WHERE key = ?))";

    pub fn dimension(&self) -> Option<Dimension> {
        if let Self::Dimension(dimension) = *self { Some(dimension) } else { None }
    }

    /// Its name in JSON and CSV.
    pub fn column(&self) -> String {
        self.dimension().map_or_else(|| self.to_string(), Dimension::column)
    }
}

impl fmt::Display for By {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dimension(dimension) => dimension.fmt(f),
            Self::Meta(key) => write!(f, "{}{key}", Self::META_PREFIX),
        }
    }
}
