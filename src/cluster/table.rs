//! Namespaced records, found by name, by name prefix or by label.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;
use slab::Slab;

use super::by_label::ByLabel;
use crate::api::{Labels, Selector};

pub struct Row<T> {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub labels: Arc<Labels>,
    pub value: T,
}

impl<T> std::ops::Deref for Row<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

pub type RowId = u32;

pub struct Table<T> {
    /// Boxed, so that growing the list never holds two copies of every row.
    rows: Slab<Box<Row<T>>>,
    names: HashMap<Arc<str>, BTreeMap<Arc<str>, RowId>>,
    by_label: ByLabel,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Slab::new(), names: HashMap::default(), by_label: ByLabel::default() }
    }
}

impl<T> Table<T> {
    pub fn row(&self, id: RowId) -> Option<&Row<T>> {
        self.rows.get(id as usize).map(Box::as_ref)
    }

    pub fn id(&self, namespace: &str, name: &str) -> Option<RowId> {
        self.names.get(namespace)?.get(name).copied()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Row<T>> {
        self.row(self.id(namespace, name)?)
    }

    pub fn all(&self) -> impl Iterator<Item = &Row<T>> {
        self.rows.iter().map(|(_, row)| row.as_ref())
    }

    pub fn with_prefix<'a>(&'a self, namespace: &str, prefix: &str) -> impl Iterator<Item = (RowId, &'a Row<T>)> {
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let names = self.names.get(namespace).into_iter().flat_map(move |names| names.range::<str, _>(from));
        names.take_while(move |(name, _)| name.starts_with(prefix)).filter_map(|(_, &id)| Some((id, self.row(id)?)))
    }

    /// The rows that match, in one namespace or in all, by id.
    pub fn matching(&self, namespace: Option<&str>, selector: &Selector) -> Vec<(RowId, &Row<T>)> {
        let own = namespace.and_then(|namespace| self.names.get(namespace));
        let most = if namespace.is_none() { usize::MAX } else { own.map_or(0, BTreeMap::len) };
        let row = |&id: &RowId| Some((id, self.row(id)?));
        let mut found: Vec<_> = match self.by_label.matching(selector, most) {
            Some(ids) => ids
                .iter()
                .filter_map(row)
                .filter(|(_, row)| namespace.is_none_or(|own| *row.namespace == *own))
                .collect(),
            // The namespace has fewer rows to look at.
            None => own
                .into_iter()
                .flat_map(BTreeMap::values)
                .filter_map(row)
                .filter(|(_, row)| selector.matches(&row.labels))
                .collect(),
        };
        found.sort_unstable_by_key(|(id, _)| *id);
        found
    }

    /// Adds or replaces a row. A replaced row keeps its id, and its value is returned.
    pub fn put(&mut self, namespace: &str, name: &str, labels: Arc<Labels>, value: T) -> (RowId, Option<T>) {
        if let Some(id) = self.id(namespace, name) {
            let row = &mut self.rows[id as usize];
            if !Arc::ptr_eq(&row.labels, &labels) {
                self.by_label.remove(&row.labels, id);
                self.by_label.add(&labels, id);
                row.labels = labels;
            }
            return (id, Some(std::mem::replace(&mut row.value, value)));
        }
        let id = self.rows.vacant_key() as RowId;
        let namespace =
            self.names.get_key_value(namespace).map_or_else(|| namespace.into(), |(key, _)| Arc::clone(key));
        let name: Arc<str> = name.into();
        self.names.entry(Arc::clone(&namespace)).or_default().insert(Arc::clone(&name), id);
        self.by_label.add(&labels, id);
        self.rows.insert(Box::new(Row { namespace, name, labels, value }));
        (id, None)
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<(RowId, T)> {
        let names = self.names.get_mut(namespace)?;
        let id = names.remove(name)?;
        if names.is_empty() {
            self.names.remove(namespace);
        }
        let row = self.rows.try_remove(id as usize)?;
        self.by_label.remove(&row.labels, id);
        Some((id, row.value))
    }
}
