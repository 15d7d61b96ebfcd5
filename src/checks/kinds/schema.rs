//! `schema_valid`: JSON files conform to a JSON Schema.

use std::path::{Path, PathBuf};
use std::time::Instant;

use jsonschema::{Retrieve, Uri, Validator};
use serde_json::Value;

use crate::checks::files;
use crate::checks::shell::{Finding, Shell};
use crate::error::{Error, Result};
use crate::model::check::has_extension;
use crate::model::text::relative_path;
use crate::model::text::{count, one_line};
use crate::model::verdict::Outcome;
use crate::os;
use crate::workspace::text;

const LIMIT: u64 = 32 << 20;
/// A parsed value takes up to 400 bytes however short its text is, so a limit on bytes does not bound the memory.
const MAX_VALUES: usize = 1_000_000;
/// The validator builds all of a document's faults before it gives the first, so a larger one gets only a verdict.
const MAX_VALUES_TO_EXPLAIN: usize = 100_000;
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
    let mut faults = Vec::new();
    let mut failed = 0;
    for path in &paths {
        if Instant::now() >= shell.deadline {
            return Ok(Finding::timeout());
        }
        let found = faults_of(path, &validator)?;
        failed += usize::from(!found.is_empty());
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", relative_path(path, shell.root).display())));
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

fn read(path: &Path) -> Result<String> {
    let text = text::read(path, LIMIT)?.ok_or_else(|| Error::new(format!("{} does not exist", path.display())))?;
    if count_values(&text) > MAX_VALUES {
        return Err(Error::new(format!("{} holds more than the limit of {MAX_VALUES} values", path.display()))
            .hint("split it, or validate it with a custom_command check"));
    }
    Ok(text)
}

/// Every value but the outermost follows a comma or an opening bracket. An empty container counts twice.
fn count_values(json: &str) -> usize {
    let mut count = 1;
    let mut is_in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => drop(bytes.next()),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn read_schema(path: &Path) -> Result<Value> {
    serde_json::from_str(&read(path)?)
        .map_err(|error| Error::new(format!("the schema is not valid JSON: {error}")).at(path.display()))
}

/// Each fault says where it is but not what stands there, since files' contents are never stored.
fn faults_of(path: &Path, validator: &Validator) -> Result<Vec<String>> {
    let describe = |fault: jsonschema::ValidationError| {
        let place = fault.instance_path().to_string();
        one_line(&format!("at {}: {}", if place.is_empty() { "the top" } else { &place }, fault.masked()), 300)
    };
    let text = read(path)?;
    Ok(match serde_json::from_str(&text) {
        Ok(document) if validator.is_valid(&document) => Vec::new(),
        Ok(_) if count_values(&text) > MAX_VALUES_TO_EXPLAIN => {
            vec![format!("it does not conform; faults are listed only for up to {MAX_VALUES_TO_EXPLAIN} values")]
        }
        Ok(document) => validator.iter_errors(&document).take(FAULTS_PER_FILE).map(describe).collect(),
        Err(error) => vec![format!("not valid JSON: {error}")],
    })
}

fn compile(path: &Path) -> Result<Validator> {
    let schema = read_schema(path)?;
    let address = percent_encoding::percent_encode(&os::url_path(path), UNSAFE_IN_PATH).to_string();
    let files = LocalFiles {
        directory: path.parent().unwrap_or(path).to_owned(),
        id: id_of(&schema).unwrap_or_default().to_owned(),
    };
    let options = jsonschema::options().with_base_uri(format!("file://{address}")).with_retriever(files);
    options.build(&schema).map_err(|error| Error::new(format!("the schema cannot be used: {error}")).at(path.display()))
}

const UNSAFE_IN_PATH: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Draft 4 spells it `id`.
fn id_of(schema: &Value) -> Option<&str> {
    Some(schema["$id"].as_str().or(schema["id"].as_str())?.trim_end_matches('#'))
}

/// Follows a `$ref` to another file, and never to the network.
struct LocalFiles {
    /// Where the main schema is, and the address that it gives itself.
    directory: PathBuf,
    id: String,
}

impl LocalFiles {
    /// The file that lies to the main schema as the address does to its `$id`.
    fn by_place(&self, address: &str) -> Option<PathBuf> {
        let decoded = |text: &str| os::path_from_url(&percent_encoding::percent_decode_str(text).decode_utf8_lossy());
        if let Some(path) = address.strip_prefix("file://") {
            return Some(decoded(path));
        }
        let is_same_host = address.split('/').take(3).eq(self.id.split('/').take(3));
        let (base, _) = self.id.rsplit_once('/').filter(|_| is_same_host)?;
        Some(self.directory.join(relative_path(&decoded(address), &decoded(base)))).filter(|path| path.is_file())
    }

    /// The schema beside the main one that has this `$id`.
    fn by_id(&self, address: &str) -> Option<Value> {
        let paths = self.directory.read_dir().ok()?.flatten().map(|entry| entry.path());
        let mut schemas = paths.filter(|path| has_extension(path, "json")).flat_map(|path| read_schema(&path));
        schemas.find(|schema| id_of(schema) == Some(address))
    }
}

impl Retrieve for LocalFiles {
    fn retrieve(&self, address: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        if let Some(path) = self.by_place(address.as_str()) {
            return Ok(read_schema(&path)?);
        }
        let advice = "nothing is fetched from the network: save that schema beside this one, with its `$id`";
        Ok(self.by_id(address.as_str()).ok_or(advice)?)
    }
}
