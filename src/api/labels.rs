//! Labels.

use std::sync::Arc;

use super::Name;
use crate::json::Json;

/// Shared, because most labels of a cluster are the same few.
type Label = Arc<(Name, Name)>;

/// Sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Vec<Label>);

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        let mut labels = Vec::from_iter(labels);
        labels.sort_unstable();
        Self(labels)
    }
}

impl Labels {
    pub fn read(map: Json<'_>) -> Self {
        map.entries().map(|entry| Arc::new((entry.key().into(), entry.text().into()))).collect()
    }

    pub fn of(pairs: &[(&str, &str)]) -> Self {
        let mut labels = Self(Vec::with_capacity(pairs.len()));
        for (key, value) in pairs {
            labels.set(key, value);
        }
        labels
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|label| label.0.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|label| label.0 == key).map(|label| label.1.as_str())
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let label = Arc::new((key.into(), value.into()));
        match self.position(key) {
            Ok(index) => self.0[index] = label,
            Err(index) => self.0.insert(index, label),
        }
    }

    /// These labels, with those of `winner` laid over them.
    pub fn under(mut self, winner: &Self) -> Self {
        self.0.retain(|label| winner.position(&label.0).is_err());
        self.0.extend(winner.0.iter().cloned());
        self.0.sort_unstable();
        self
    }

    /// Those that `other` lacks, or has with another value.
    pub fn not_in<'l>(&'l self, other: &'l Self) -> impl Iterator<Item = (&'l str, &'l str)> {
        self.0.iter().filter(|label| other.0.binary_search(label).is_err()).map(|label| (&*label.0, &*label.1))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|label| (label.0.as_str(), label.1.as_str()))
    }
}
