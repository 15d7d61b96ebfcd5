//! The line counts in a coverage report: lcov, Cobertura, Istanbul's summary, or coverage.py's JSON.

use foldhash::HashMap;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::model::text::one_line;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Lines {
    #[serde(alias = "covered_lines")]
    pub covered: u64,
    #[serde(alias = "num_statements")]
    pub total: u64,
}

/// The total is never 0.
pub fn read(text: &str) -> Result<Lines> {
    let lines = match text.trim_start().chars().next() {
        Some('<') => cobertura(text)?,
        Some('{') => json(text)?,
        _ => lcov(text)?,
    };
    match lines {
        Lines { total: 0, .. } => {
            Err(Error::new("it measures no lines").hint("check which files the coverage tool includes"))
        }
        Lines { covered, total } if covered > total => {
            Err(Error::new(format!("it claims {covered} covered lines of {total}")))
        }
        _ => Ok(lines),
    }
}

fn unknown() -> Error {
    Error::new("this is not a coverage report with line totals")
        .hint("name an lcov file, a Cobertura XML file or Istanbul's coverage-summary.json")
}

fn cut_short() -> Error {
    Error::new("the report is cut short").hint("run the tests with coverage again")
}

fn json(text: &str) -> Result<Lines> {
    #[derive(Deserialize)]
    struct Report {
        total: Option<Summary>,
        totals: Option<Lines>,
    }
    #[derive(Deserialize)]
    struct Summary {
        lines: Lines,
    }
    let report: Report = serde_json::from_str(text).map_err(|error| unknown().detail(error.to_string()))?;
    report.total.map(|summary| summary.lines).or(report.totals).ok_or_else(unknown)
}

/// The totals stand in the root's own tag, so the rest, which can be huge, is not parsed.
fn cobertura(text: &str) -> Result<Lines> {
    let root = &text[text.find("<coverage").ok_or_else(unknown)?..];
    let (tag, rest) = root.split_once('>').ok_or_else(cut_short)?;
    if !tag.ends_with('/') && !rest.contains("</coverage") {
        return Err(cut_short());
    }
    let alone = format!("{}/>", tag.trim_end_matches('/'));
    let document = roxmltree::Document::parse(&alone).map_err(|error| unknown().detail(error.to_string()))?;
    let number =
        |name| document.root_element().attribute(name).and_then(|text| text.trim().parse().ok()).ok_or_else(unknown);
    Ok(Lines { covered: number("lines-covered")?, total: number("lines-valid")? })
}

#[derive(Default)]
struct Source {
    records: usize,
    /// From `LH` and `LF`.
    stated: (Option<u64>, Option<u64>),
    /// From `DA`: each line's number, and whether it was missed.
    lines: Vec<(u32, bool)>,
}

impl Source {
    /// What the writer states is what it printed. Reports that were joined must be merged by line.
    fn count(mut self) -> Lines {
        if let (Some(covered), Some(total)) = self.stated
            && (self.records == 1 || self.lines.is_empty())
        {
            return Lines { covered, total };
        }
        self.lines.sort_unstable();
        self.lines.dedup_by_key(|(number, _)| *number);
        Lines {
            covered: self.lines.iter().filter(|(_, missed)| !missed).count() as u64,
            total: self.lines.len() as u64,
        }
    }
}

fn lcov(text: &str) -> Result<Lines> {
    let mut sources: HashMap<&str, Source> = HashMap::default();
    let mut open = None;
    for (line, number) in text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..) {
        let bad = || Error::new(format!("line {number}: \"{}\" is not valid in an lcov report", one_line(line, 60)));
        match (line.split_once(':').unwrap_or((line, "")), &mut open) {
            (("SF", path), None) => open = Some(sources.entry(path).or_default()),
            (("end_of_record", _), Some(source)) => {
                source.records += 1;
                open = None;
            }
            (("LH", count), Some(source)) => source.stated.0 = Some(count.trim().parse().map_err(|_| bad())?),
            (("LF", count), Some(source)) => source.stated.1 = Some(count.trim().parse().map_err(|_| bad())?),
            (("DA", fields), Some(source)) => {
                let mut fields = fields.split(',').map(str::trim);
                let place = fields.next().and_then(|text| text.parse().ok()).ok_or_else(bad)?;
                let hits: f64 = fields.next().and_then(|text| text.parse().ok()).ok_or_else(bad)?;
                source.lines.push((place, hits <= 0.0));
            }
            (("SF" | "DA" | "LH" | "LF", _), _) => return Err(bad()),
            _ => {}
        }
    }
    if open.is_some() {
        return Err(cut_short());
    }
    let add = |a: Lines, b: Lines| Lines {
        covered: a.covered.saturating_add(b.covered),
        total: a.total.saturating_add(b.total),
    };
    sources.into_values().map(Source::count).reduce(add).ok_or_else(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_line_counts() {
        for report in [
            "TN:\nSF:a.c\nFNL:0,1,2\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\nSF:b.c\nDA:1,3,sum\nDA:2,1\nend_of_record\n",
            "SF:a\nDA:1,1\nDA:2,0\nDA:3,0\nLF:3\nLH:1\nend_of_record\nSF:a\nDA:2,1\nDA:3,1\nDA:4,0\nLF:3\nLH:2\nend_of_record",
            "<?xml version=\"1.0\"?>\n<!DOCTYPE coverage SYSTEM \"x.dtd\">\n<coverage lines-valid='4' lines-covered='3' branch-rate='0'><a/></coverage>",
            r#"{"total": {"lines": {"total": 4, "covered": 3, "pct": 75}, "branches": {"total": 9, "covered": 0}}, "a.js": {}}"#,
            r#"{"files": {}, "totals": {"covered_lines": 3, "num_statements": 4, "percent_covered": 50.0}}"#,
        ] {
            assert_eq!(read(report), Ok(Lines { covered: 3, total: 4 }), "{report}");
        }
    }

    #[test]
    fn an_empty_broken_or_foreign_report_is_an_error() {
        for report in [
            "",
            "SF:a\nLF:0\nLH:0\nend_of_record",
            "SF:a\nDA:1,1\nend_of_record\nSF:b\nDA:1,1",
            "SF:a\nDA:x\nend_of_record",
            "<coverage lines-valid='4' lines-covered='4'><a>",
            "<coverage clover='3'></coverage>",
            r#"{"a.js": {"s": {}}}"#,
        ] {
            assert!(read(report).is_err(), "{report}");
        }
    }
}
