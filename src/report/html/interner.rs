//! Numbers that stand for values, so that a value which comes often is stored once and compared quickly.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Index;

use foldhash::HashMap;

/// Counts from 0, in the order in which the values first came.
pub type Id = u32;

#[derive(Default)]
pub struct Interner<T> {
    ids: HashMap<T, Id>,
    values: Vec<T>,
}

impl<T: Hash + Eq> Interner<T> {
    pub fn id<Q>(&mut self, value: &Q) -> Id
    where
        Q: Hash + Eq + ToOwned<Owned = T> + ?Sized,
        T: Borrow<Q>,
    {
        if let Some(&id) = self.ids.get(value) {
            return id;
        }
        let id = self.values.len() as Id;
        self.ids.insert(value.to_owned(), id);
        self.values.push(value.to_owned());
        id
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }
}

impl<T> Index<Id> for Interner<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.values[id as usize]
    }
}
