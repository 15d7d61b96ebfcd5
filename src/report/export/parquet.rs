//! A table as a Parquet file, written one row group at a time.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as PhysicalType};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::Table;
use crate::error::{Error, Result};
use crate::report::table::Cell;
use crate::store::query::Filter;
use crate::store::transfer::ColumnType;
use crate::store::{RunKey, Store};

/// Rows are held until they take this much memory, and then become a row group.
const ROW_GROUP_BYTES: usize = 16 << 20;

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::new(format!("the Parquet file could not be made: {error}")).hint("export as csv or jsonl instead")
    }
}

/// Some rows of one column. Only the list that suits the column's type has values, and it leaves out nulls.
#[derive(Default)]
struct Values {
    /// Parquet's definition levels: for each row, 1 if it has a value and 0 if not.
    levels: Vec<i16>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    /// All the texts in one, and where each ends.
    text: Vec<u8>,
    text_ends: Vec<usize>,
}

impl Values {
    fn push(&mut self, cell: Cell) -> Result<()> {
        self.levels.push((cell != Cell::Null).into());
        match cell {
            Cell::Null => {}
            Cell::Bool(value) => self.integers.push(value.into()),
            Cell::Integer(number) => self.integers.push(number),
            Cell::Duration(length) => self.integers.push(length.0),
            Cell::Time(time) => self.integers.push(time.0),
            Cell::Real(real) | Cell::Cost(real) | Cell::Average(real) | Cell::Rate(real) | Cell::Change(real) => {
                self.reals.push(real);
            }
            Cell::Text(text) | Cell::Mark(text) | Cell::Word(text) | Cell::Json(text) => {
                self.text.extend(text.as_bytes());
                self.text_ends.push(self.text.len());
            }
            Cell::Id(id) => {
                write!(self.text, "{id}")?;
                self.text_ends.push(self.text.len());
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        let numbers = size_of_val(&*self.levels) + size_of_val(&*self.integers) + size_of_val(&*self.reals);
        numbers + self.text.len() + size_of_val(&*self.text_ends)
    }

    fn write(self, column: &mut ColumnWriter) -> Result<usize, ParquetError> {
        let levels = Some(&self.levels[..]);
        match column {
            ColumnWriter::Int64ColumnWriter(column) => column.write_batch(&self.integers, levels, None),
            ColumnWriter::DoubleColumnWriter(column) => column.write_batch(&self.reals, levels, None),
            ColumnWriter::BoolColumnWriter(column) => {
                let flags: Vec<_> = self.integers.iter().map(|&flag| flag != 0).collect();
                column.write_batch(&flags, levels, None)
            }
            ColumnWriter::ByteArrayColumnWriter(column) => {
                let all = ByteArray::from(self.text);
                let starts = std::iter::once(&0).chain(&self.text_ends);
                let texts = starts.zip(&self.text_ends).map(|(&start, &end)| all.slice(start, end - start));
                column.write_batch(&texts.collect::<Vec<_>>(), levels, None)
            }
            _ => unreachable!("`field` gives no column another type"),
        }
    }
}

/// The rows of a few runs, by column.
pub struct Rows {
    columns: Vec<Values>,
    count: usize,
}

impl Rows {
    pub fn gather(table: Table, store: &Store, keys: &[RunKey], filter: &Filter) -> Result<Self> {
        let mut rows = Self { columns: table.columns().iter().map(|_| Values::default()).collect(), count: 0 };
        table.for_each_row(store, keys, filter, |_, cells| {
            rows.count += 1;
            rows.columns.iter_mut().zip(cells).try_for_each(|(column, &cell)| column.push(cell))
        })?;
        Ok(rows)
    }
}

fn field((name, column_type): (&str, ColumnType)) -> Result<Arc<Type>, ParquetError> {
    let (physical, logical) = match column_type {
        ColumnType::Text => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
        ColumnType::Json => (PhysicalType::BYTE_ARRAY, Some(LogicalType::Json)),
        ColumnType::Integer => (PhysicalType::INT64, None),
        ColumnType::Real => (PhysicalType::DOUBLE, None),
        ColumnType::Flag => (PhysicalType::BOOLEAN, None),
        ColumnType::Time => (PhysicalType::INT64, Some(LogicalType::timestamp(true, TimeUnit::MILLIS))),
    };
    let builder = Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL);
    builder.with_logical_type(logical).build().map(Arc::new)
}

pub struct File {
    /// Its bytes are passed on after each row group.
    writer: SerializedFileWriter<Vec<u8>>,
    held: Vec<Rows>,
    held_bytes: usize,
    count: usize,
}

impl File {
    pub fn new(table: Table) -> Result<Self> {
        let fields = table.columns().into_iter().map(field).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        // Statistics for each page would be held in memory until the end of the file.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .build();
        let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { writer, held: Vec::new(), held_bytes: 0, count: 0 })
    }

    pub fn add(&mut self, rows: Rows, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if rows.count > 0 {
            self.count += rows.count;
            self.held_bytes += rows.columns.iter().map(Values::bytes).sum::<usize>();
            self.held.push(rows);
        }
        if self.held_bytes >= ROW_GROUP_BYTES {
            self.close_row_group()?;
        }
        write(&std::mem::take(self.writer.inner_mut()))
    }

    /// Returns the number of rows.
    pub fn finish(mut self, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<usize> {
        if !self.held.is_empty() {
            self.close_row_group()?;
        }
        write(&self.writer.into_inner()?)?;
        Ok(self.count)
    }

    fn close_row_group(&mut self) -> Result<()> {
        let mut batches: Vec<_> = self.held.drain(..).map(|rows| rows.columns.into_iter()).collect();
        self.held_bytes = 0;
        let mut group = self.writer.next_row_group()?;
        while let Some(mut column) = group.next_column()? {
            for values in batches.iter_mut().filter_map(Iterator::next) {
                values.write(column.untyped())?;
            }
            column.close()?;
        }
        group.close()?;
        Ok(())
    }
}
