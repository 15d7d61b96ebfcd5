//! Groups as rows of JSON or CSV.

use std::io::Write;

use rayon::prelude::*;

use super::{Captions, Grouping, Measure, Row};
use crate::error::Result;
use crate::report::table::{Cell, CsvStyle, CsvWriter, Format, Screen, TableWriter};
use crate::store::query::By;

/// Fewer rows than this take less time than a thread.
const ROWS_PER_THREAD: usize = 1000;

/// Writes a column for each of the grouping's labels, and then for each figure.
pub fn write_data<M: Measure>(
    mut output: impl Write,
    format: Format,
    grouping: &Grouping,
    groups: &[Row<M>],
) -> Result<()> {
    let labels: Vec<_> = grouping.by().iter().map(By::column).collect();
    let columns: Vec<_> = labels.iter().map(String::as_str).chain(M::COLUMNS.iter().copied()).collect();
    // With a group for each task of a long history, spelling the figures is a good part of the query's time.
    let is_long = format == Format::Csv && groups.len() > ROWS_PER_THREAD;
    let pool = is_long.then(|| rayon::ThreadPoolBuilder::new().build());
    let mut table = TableWriter::new(&mut output, format, &columns, Screen::default());
    let Some(Ok(pool)) = pool else {
        for_each_row(grouping, groups, |row| table.row(row))?;
        return table.finish().map(drop);
    };
    // Only the header.
    table.finish()?;
    let parts = groups.par_chunks(ROWS_PER_THREAD).map(|part| csv_lines(grouping, part));
    let parts: Vec<_> = pool.install(|| parts.collect::<Result<_>>())?;
    Ok(parts.iter().try_for_each(|lines| output.write_all(lines))?)
}

fn csv_lines<M: Measure>(grouping: &Grouping, groups: &[Row<M>]) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    let mut writer = CsvWriter::new(&mut lines, CsvStyle::PLAIN);
    for_each_row(grouping, groups, |row| Ok(writer.row(row)?))?;
    writer.finish()?;
    Ok(lines)
}

fn for_each_row<M: Measure>(
    grouping: &Grouping,
    groups: &[Row<M>],
    mut visit: impl FnMut(&[Cell]) -> Result<()>,
) -> Result<()> {
    let mut captions = Captions::new(grouping);
    for Row { labels, figures } in groups {
        let mut row = captions.row(labels);
        figures.cells(&mut row);
        visit(&row)?;
    }
    Ok(())
}
