//! The rows of the five tables, and those as CSV or JSON Lines.

use super::Lines;
use crate::error::Result;
use crate::report::runs;
use crate::report::table::{Cell, CsvStyle, CsvWriter, write_json_object};
use crate::store::query::Filter;
use crate::store::transfer::{ColumnType, ExportTable};
use crate::store::{RunKey, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Runs,
    Steps,
    StepTotals,
    Checks,
    Events,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Csv(CsvStyle),
    JsonLines,
}

impl Table {
    pub(super) fn header(self, dialect: Dialect) -> Result<Vec<u8>> {
        let Dialect::Csv(style) = dialect else { return Ok(Vec::new()) };
        // Without a byte-order mark, Excel reads the file in the system's old code page.
        let mut line = if style.excel { "\u{feff}".into() } else { Vec::new() };
        let mut writer = CsvWriter::new(&mut line, style);
        writer.header(&self.column_names())?;
        writer.finish()?;
        Ok(line)
    }

    pub(super) fn render(self, dialect: Dialect, store: &Store, keys: &[RunKey], filter: &Filter) -> Result<Lines> {
        let mut lines = Lines::default();
        match dialect {
            Dialect::Csv(style) => {
                let mut writer = CsvWriter::new(&mut lines.bytes, style);
                self.for_each_row(store, keys, filter, |repeated, cells| {
                    lines.count += 1;
                    Ok(writer.row_repeating(repeated, cells)?)
                })?;
                writer.finish()?;
            }
            Dialect::JsonLines => {
                let columns = self.column_names();
                self.for_each_row(store, keys, filter, |_, cells| {
                    lines.count += 1;
                    write_json_object(&mut lines.bytes, &columns, cells)?;
                    lines.bytes.push(b'\n');
                    Ok(())
                })?;
            }
        }
        Ok(lines)
    }

    /// `None` for the runs themselves, whose columns are those of `history`.
    fn stored(self) -> Option<ExportTable> {
        match self {
            Self::Runs => None,
            Self::Steps => Some(ExportTable::STEPS),
            Self::StepTotals => Some(ExportTable::STEP_TOTALS),
            Self::Checks => Some(ExportTable::CHECKS),
            Self::Events => Some(ExportTable::EVENTS),
        }
    }

    pub(super) fn columns(self) -> Vec<(&'static str, ColumnType)> {
        self.stored().map_or_else(|| runs::COLUMNS.to_vec(), |table| table.columns())
    }

    fn column_names(self) -> Vec<&'static str> {
        self.columns().into_iter().map(|(name, _)| name).collect()
    }

    /// `visit` is also told how many cells at the start are the same as in the row before.
    pub(super) fn for_each_row(
        self,
        store: &Store,
        keys: &[RunKey],
        filter: &Filter,
        mut visit: impl FnMut(usize, &[Cell]) -> Result<()>,
    ) -> Result<()> {
        let Some(table) = self.stored() else {
            return store.scan_runs(keys, filter.now, |run| visit(0, &runs::cells(run)));
        };
        let names = self.column_names();
        let [step_column, evidence_column] =
            ["step", "evidence"].map(|wanted| names.iter().position(|&name| name == wanted));
        let mut previous_run = None;
        store.scan(&table, keys, filter.now, |row| {
            let mut cells = Vec::with_capacity(names.len());
            cells.extend(row.run_values.iter().map(Cell::from));
            cells.extend(row.own_values.iter().map(Cell::from));
            let has_step = match step_column.map(|index| cells[index]) {
                Some(Cell::Text(step)) => filter.keeps_step(step),
                _ => filter.steps.is_empty(),
            };
            let has_evidence = match evidence_column.map(|index| cells[index]) {
                Some(Cell::Word(evidence)) => filter.keeps_evidence(Some(evidence)),
                Some(_) => filter.keeps_evidence(None),
                None => true,
            };
            if !(has_step && has_evidence) {
                return Ok(());
            }
            let is_same_run = previous_run.replace(row.run) == Some(row.run);
            visit(if is_same_run { row.run_values.len() } else { 0 }, &cells)
        })
    }
}
