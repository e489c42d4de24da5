//! Namespaced records, found by name, by name prefix or by label.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;

use super::postings::Postings;
use crate::api::{Labels, Operator, Requirement, Selector};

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
    rows: Vec<Option<Box<Row<T>>>>,
    vacant: Vec<RowId>,
    names: HashMap<Arc<str>, BTreeMap<Arc<str>, RowId>>,
    by_label: Postings,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), vacant: Vec::new(), names: HashMap::default(), by_label: Postings::default() }
    }
}

impl<T> Table<T> {
    pub fn row(&self, id: RowId) -> Option<&Row<T>> {
        self.rows.get(id as usize)?.as_deref()
    }

    pub fn id(&self, namespace: &str, name: &str) -> Option<RowId> {
        self.names.get(namespace)?.get(name).copied()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Row<T>> {
        self.row(self.id(namespace, name)?)
    }

    pub fn all(&self) -> impl Iterator<Item = &Row<T>> {
        self.rows.iter().filter_map(Option::as_deref)
    }

    pub fn with_prefix<'a>(&'a self, namespace: &str, prefix: &str) -> impl Iterator<Item = (RowId, &'a Row<T>)> {
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let names = self.names.get(namespace).into_iter().flat_map(move |names| names.range::<str, _>(from));
        names.take_while(move |(name, _)| name.starts_with(prefix)).filter_map(|(_, &id)| Some((id, self.row(id)?)))
    }

    /// The rows that match, in one namespace or in all. Starts from the shortest list that holds them.
    pub fn matching(&self, namespace: Option<&str>, selector: &Selector) -> Vec<(RowId, &Row<T>)> {
        let in_namespace = namespace.map(|namespace| self.names.get(namespace));
        if matches!(in_namespace, Some(None)) {
            return Vec::new();
        }
        let listed = selector.0.iter().filter(|requirement| requirement.operator == Operator::In);
        let sized = listed.map(|requirement| (self.lists(requirement).map(<[_]>::len).sum::<usize>(), requirement));
        let mut ids: Vec<RowId> = match (sized.min_by_key(|(size, _)| *size), in_namespace.flatten()) {
            (Some((size, requirement)), names) if names.is_none_or(|names| size < names.len()) => {
                self.lists(requirement).flatten().copied().collect()
            }
            (_, Some(names)) => names.values().copied().collect(),
            (_, None) => (0..self.rows.len() as RowId).collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        let wanted = |row: &Row<T>| namespace.is_none_or(|own| *row.namespace == *own) && selector.matches(&row.labels);
        ids.into_iter().filter_map(|id| Some((id, self.row(id).filter(|row| wanted(row))?))).collect()
    }

    fn lists<'a>(&'a self, requirement: &'a Requirement) -> impl Iterator<Item = &'a [RowId]> {
        requirement.values.iter().map(|value| self.by_label.get((&requirement.key, value)))
    }

    /// Adds or replaces a row. A replaced row keeps its id, and its value is returned.
    pub fn put(&mut self, namespace: &str, name: &str, labels: Arc<Labels>, value: T) -> (RowId, Option<T>) {
        if let Some(id) = self.id(namespace, name)
            && let Some(row) = &mut self.rows[id as usize]
        {
            if row.labels != labels {
                row.labels.iter().for_each(|label| self.by_label.remove(label, id));
                labels.iter().for_each(|label| self.by_label.add(label, id));
                row.labels = labels;
            }
            return (id, Some(std::mem::replace(&mut row.value, value)));
        }
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.rows.push(None);
            self.rows.len() as RowId - 1
        });
        let namespace =
            self.names.get_key_value(namespace).map_or_else(|| namespace.into(), |(key, _)| Arc::clone(key));
        let name: Arc<str> = name.into();
        self.names.entry(Arc::clone(&namespace)).or_default().insert(Arc::clone(&name), id);
        labels.iter().for_each(|label| self.by_label.add(label, id));
        self.rows[id as usize] = Some(Box::new(Row { namespace, name, labels, value }));
        (id, None)
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<(RowId, T)> {
        let names = self.names.get_mut(namespace)?;
        let id = names.remove(name)?;
        if names.is_empty() {
            self.names.remove(namespace);
        }
        let row = self.rows[id as usize].take()?;
        row.labels.iter().for_each(|label| self.by_label.remove(label, id));
        self.vacant.push(id);
        Some((id, row.value))
    }
}
