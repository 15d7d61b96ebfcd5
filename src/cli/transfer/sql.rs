use crate::cli::{Environment, environment, print};
use crate::error::Result;
use crate::store::transfer::{Console, Value};

/// Query the views runs, steps, checks, events and prunings with read-only SQL
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline sql 'SELECT status, count(*) FROM runs GROUP BY status'")]
pub struct Args {
    /// One SELECT statement
    query: String,

    #[arg(long, default_value = "json", value_parser = ["json"])]
    format: String,
}

impl Args {
    pub fn run(self, environment: &Environment) -> Result<()> {
        let console = Console::new(environment.history()?, environment::now())?;
        let query = console.prepare(&self.query)?;
        let columns = query.columns();
        let mut rows = Vec::new();
        query.run(|values| {
            let values = values.into_iter().map(|value| match value {
                Value::Null => serde_json::Value::Null,
                Value::Integer(number) => number.into(),
                Value::Real(number) => number.into(),
                Value::Text(text) => text.into(),
            });
            rows.push(serde_json::Value::Object(columns.iter().cloned().zip(values).collect()));
            Ok(true)
        })?;
        print(serde_json::Value::Array(rows))
    }
}
