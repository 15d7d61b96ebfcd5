//! Reading the settings file.

use super::{Project, text};
use crate::error::{Error, Result};
use crate::model::settings::{DEFAULT_PIPELINE, Pipeline, Settings};

const LIMIT: u64 = 1 << 20;

/// The project's settings, or the defaults if it has none.
pub fn load(project: &Project) -> Result<Settings> {
    for path in project.settings_paths() {
        if let Some(text) = text::read(&path, LIMIT)? {
            return parse(&text).map_err(|error| error.at(path.display()));
        }
    }
    Ok(Settings::default())
}

pub fn parse(text: &str) -> Result<Settings> {
    let settings: Option<Settings> = serde_saphyr::from_str(text).map_err(|error| Error::new(error.to_string()))?;
    let mut settings = settings.unwrap_or_default();
    settings.pipelines.entry(DEFAULT_PIPELINE.to_owned()).or_insert_with(Pipeline::built_in);
    Ok(settings)
}
