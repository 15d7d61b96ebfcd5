//! The wanted series of one block, in the order of their groups.

use std::ops::Range;

use super::Dimension;
use crate::error::Result;
use crate::model::run::RunKind;
use crate::store::query::digest::{Block, Column, Ledger, Names, Subject, Text};
use crate::store::query::select::{allowed_codes, allows_kind};
use crate::store::query::{Field, Filter};

/// Consecutive series that fall in the same group.
#[derive(Clone, Copy)]
pub struct Stretch {
    first: u32,
    end: u32,
}

impl Stretch {
    pub fn series(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

pub struct Stretches<'a> {
    dimensions: Vec<SeriesDimension<'a>>,
    sorted: Vec<Stretch>,
}

struct SeriesDimension<'a> {
    codes: &'a Column,
    names: &'a Names,
    /// The kind of each series, where tasks are to have no name.
    kinds: Option<&'a Column>,
}

impl<'a> SeriesDimension<'a> {
    #[inline(always)]
    fn name(&self, stretch: &Stretch) -> Option<&'a str> {
        self.names.or_null(self.code(stretch.first as usize))
    }

    #[inline]
    fn code(&self, series: usize) -> usize {
        let is_merged = self.kinds.is_some_and(|kinds| kinds.get(series) == RunKind::Tasks as i64);
        if is_merged { 0 } else { self.codes.index(series) }
    }
}

/// A dimension that belongs to series.
pub struct Key {
    part: Ledger,
    text: Text,
    merges_tasks: bool,
}

impl Key {
    pub fn of(dimension: &Dimension) -> Option<Self> {
        let (part, text) = match dimension {
            Dimension::Field(Field::Pipeline) => (Ledger::Pipeline, Text::Pipeline),
            Dimension::Field(Field::Type) => (Ledger::Type, Text::Type),
            Dimension::Field(Field::Step) | Dimension::Stage => (Ledger::Step, Text::Step),
            Dimension::Check => (Ledger::Check, Text::Check),
            _ => return None,
        };
        Some(Self { part, text, merges_tasks: matches!(dimension, Dimension::Stage) })
    }
}

impl<'a> Stretches<'a> {
    pub fn find(block: Block<'a, '_>, subject: Subject, filter: &Filter, by: &[Key]) -> Result<Self> {
        let mut conditions = Vec::new();
        for (field, part) in
            [(Field::Pipeline, Ledger::Pipeline), (Field::Type, Ledger::Type), (Field::Step, Ledger::Step)]
        {
            if let Some(allowed) = allowed_codes(block, filter, field)? {
                conditions.push((allowed, block.ledger(subject, part)?));
            }
        }
        let kinds = block.ledger(subject, Ledger::Kind)?;
        let mut dimensions = Vec::new();
        for key in by {
            let (codes, names) = (block.ledger(subject, key.part)?, block.names(key.text)?);
            dimensions.push(SeriesDimension { codes, names, kinds: key.merges_tasks.then_some(kinds) });
        }

        // Within a block, codes sort as their names do.
        let count = block.header.series[subject as usize];
        let mut found: Vec<(u128, Stretch)> = Vec::with_capacity(count);
        for series in 0..count {
            let meets = |(allowed, codes): &(Vec<bool>, &Column)| allowed.get(codes.index(series)) == Some(&true);
            if !allows_kind(filter, kinds.get(series)) || !conditions.iter().all(meets) {
                continue;
            }
            let key = dimensions.iter().fold(0, |key, dimension| key << 32 | dimension.code(series) as u128);
            let first = series as u32;
            match found.last_mut() {
                Some((last_key, last)) if *last_key == key && last.end == first => last.end += 1,
                _ => found.push((key, Stretch { first, end: first + 1 })),
            }
        }
        found.sort_by_key(|(key, _)| *key);
        Ok(Self { dimensions, sorted: found.iter().map(|(_, stretch)| *stretch).collect() })
    }

    pub fn all(&self) -> &[Stretch] {
        &self.sorted
    }

    /// Appends the names of these stretches to a column for each dimension that belongs to series.
    pub fn list_names(&self, stretches: &[Stretch], columns: &mut [Vec<Option<&'a str>>]) {
        for (dimension, column) in self.dimensions.iter().zip(columns) {
            column.extend(stretches.iter().map(|stretch| dimension.name(stretch)));
        }
    }

    /// The place of the first stretch whose names are not before these.
    pub fn first_from(&self, names: &[Option<&str>]) -> usize {
        let is_before =
            |stretch: &Stretch| self.dimensions.iter().map(|one| one.name(stretch)).lt(names.iter().copied());
        self.sorted.partition_point(is_before)
    }
}
