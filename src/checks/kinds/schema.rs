//! `schema_valid`: JSON files conform to a JSON Schema.

use std::path::{Path, PathBuf};
use std::time::Instant;

use jsonschema::{Retrieve, Uri, Validator};
use serde_json::Value;

use crate::checks::files;
use crate::checks::shell::{Finding, Shell};
use crate::error::{Error, Result};
use crate::model::text::{count, one_line};
use crate::model::verdict::Outcome;
use crate::workspace::text;

const LIMIT: u64 = 64 << 20;
const FAULTS_PER_FILE: usize = 10;

/// Checks the files that `pattern` names, or without one the `changed` files.
pub fn check(schema: &str, pattern: Option<&str>, changed: &[PathBuf], shell: &Shell) -> Result<Finding> {
    let schema_path = shell.root.join(schema);
    let mut paths: Vec<_> = match pattern {
        Some(pattern) => files::matching(shell.root, pattern)?.collect(),
        None => changed.iter().map(|file| shell.root.join(file)).collect(),
    };
    paths.retain(|path| *path != schema_path && path.is_file());
    let validator = compile(&schema_path)?;
    if paths.is_empty() {
        return Ok(match pattern {
            Some(pattern) => Finding::new(Outcome::Failed, format!("there is no file at {pattern} to check")),
            None => Finding::new(Outcome::Skipped, "only the schema itself has changed"),
        });
    }
    let (mut faults, mut failed) = (Vec::new(), 0);
    for path in &paths {
        if Instant::now() >= shell.deadline {
            return Ok(Finding::timeout());
        }
        let found = faults_of(path, &validator)?;
        failed += usize::from(!found.is_empty());
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", files::relative(path, shell.root).display())));
    }
    let checked = count(paths.len(), "file");
    Ok(match failed {
        0 => Finding::passed(format!("{checked} checked")),
        _ => Finding {
            output: faults.join("\n"),
            ..Finding::new(Outcome::Failed, format!("{failed} of {checked} did not conform to {schema}"))
        },
    })
}

fn read(path: &Path) -> Result<serde_json::Result<Value>> {
    let text = text::read(path, LIMIT)?.ok_or_else(|| Error::new(format!("{} does not exist", path.display())))?;
    Ok(serde_json::from_str(&text))
}

fn read_schema(path: &Path) -> Result<Value> {
    read(path)?.map_err(|error| Error::new(format!("the schema is not valid JSON: {error}")).at(path.display()))
}

/// Each fault says where it is but not what stands there, since files' contents are never stored.
fn faults_of(path: &Path, validator: &Validator) -> Result<Vec<String>> {
    let describe = |fault: jsonschema::ValidationError| {
        let place = fault.instance_path().to_string();
        one_line(&format!("at {}: {}", if place.is_empty() { "the top" } else { &place }, fault.masked()), 300)
    };
    Ok(match read(path)? {
        Ok(document) => validator.iter_errors(&document).take(FAULTS_PER_FILE).map(describe).collect(),
        Err(error) => vec![format!("not valid JSON: {error}")],
    })
}

fn compile(path: &Path) -> Result<Validator> {
    let address = percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), UNSAFE_IN_PATH);
    let options = jsonschema::options().with_base_uri(format!("file://{address}")).with_retriever(LocalFiles);
    options
        .build(&read_schema(path)?)
        .map_err(|error| Error::new(format!("the schema cannot be used: {error}")).at(path.display()))
}

const UNSAFE_IN_PATH: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Follows a `$ref` to another file, and never to the network.
struct LocalFiles;

impl Retrieve for LocalFiles {
    fn retrieve(&self, address: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let path = address.as_str().strip_prefix("file://").ok_or("only references to local files are followed")?;
        Ok(read_schema(Path::new(&*percent_encoding::percent_decode_str(path).decode_utf8_lossy()))?)
    }
}
