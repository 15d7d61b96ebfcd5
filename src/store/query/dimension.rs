//! What statistics can be grouped by.

use strum::EnumProperty;

/// A value of `--by`, with the SQL that gives it. `record` is the attempt or the check result that is being counted.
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

    /// Its name in JSON and CSV.
    pub fn column(self) -> String {
        match self {
            Self::Type => "project_type".to_owned(),
            Self::Code => "error_code".to_owned(),
            _ => self.to_string(),
        }
    }
}
