//! Finding the programs that we are measured beside. Each is given by its full path, so that no search is timed.

use std::fs;
use std::path::Path;
use std::process::Command;

pub fn find(name: &str) -> Result<String, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|directory| directory.join(name)).find(|file| file.is_file());
    let missing = || format!("{name} is not on PATH; docs/performance.md says how to install it");
    found.map(|file| file.display().to_string()).ok_or_else(missing)
}

/// Versions before 1.8 start slowly, which would flatter us.
pub fn require_recent_jq() -> Result<(), String> {
    let printed = Command::new(find("jq")?).arg("--version").output().map_err(|error| error.to_string())?.stdout;
    let version = String::from_utf8_lossy(&printed);
    let minor = version.strip_prefix("jq-1.").and_then(|rest| rest.trim().split(['.', '-']).next()?.parse().ok());
    if minor.is_some_and(|minor: u32| minor < 8) {
        return Err(format!("{} is too old; put jq 1.8 first on PATH", version.trim()));
    }
    Ok(())
}

/// PyPI's `duckdb` is a Python script, whose start must not count against DuckDB. This finds the program behind it.
pub fn duckdb() -> Result<String, String> {
    let found = find("duckdb")?;
    if !fs::read(&found).is_ok_and(|content| content.starts_with(b"#!")) {
        return Ok(found);
    }
    let pythons = fs::read_dir(Path::new(&found).with_file_name("../lib")).into_iter().flatten().flatten();
    let mut programs = pythons.map(|python| python.path().join("site-packages/duckdb_cli/duckdb"));
    let is_script = || format!("{found} is a launcher script; put the program that it starts first on PATH");
    programs.find(|file| file.is_file()).map(|file| file.display().to_string()).ok_or_else(is_script)
}

/// npm's `ccusage` is a Node script, whose start must not count against ccusage.
pub fn ccusage() -> Result<String, String> {
    let found = find("ccusage")?;
    if fs::read(&found).is_ok_and(|content| content.starts_with(b"#!")) {
        return Err(format!("{found} is a launcher script; put the program that it starts first on PATH"));
    }
    Ok(found)
}
