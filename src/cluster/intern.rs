//! One shared copy of each distinct value.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::api::{Labels, Name};
use crate::json::Json;

pub struct Interner<T> {
    hasher: RandomState,
    values: HashTable<Arc<T>>,
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { hasher: RandomState::default(), values: HashTable::new(), sweep_at: 0 }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn share(&mut self, value: T) -> Arc<T> {
        self.find(&value, |known| *known == value).unwrap_or_else(|| self.insert(value))
    }

    /// Looks for a value without building it. `borrowed` must hash as the value does.
    fn find(&self, borrowed: impl Hash, is_same: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        self.values.find(self.hasher.hash_one(borrowed), |known| is_same(known)).cloned()
    }

    fn insert(&mut self, value: T) -> Arc<T> {
        // Sweeping each time the set has grown by half keeps the cost per value constant.
        if self.values.len() >= self.sweep_at {
            self.values.retain(|shared| Arc::strong_count(shared) > 1);
            self.sweep_at = self.values.len() * 3 / 2 + 1024;
        }
        let (shared, hash) = (Arc::new(value), |value: &Arc<T>| self.hasher.hash_one(value));
        Arc::clone(self.values.insert_unique(hash(&shared), shared, hash).get())
    }
}

/// The replicas of a workload share a whole set of labels, and different sets share most of theirs.
#[derive(Default)]
pub struct LabelPool {
    sets: Interner<Labels>,
    labels: Interner<(Name, Name)>,
}

impl LabelPool {
    pub fn read(&mut self, map: Json<'_>) -> Arc<Labels> {
        let mut pairs: Vec<(&str, &str)> = Vec::with_capacity(map.entries().count());
        pairs.extend(map.entries().map(|entry| (entry.key(), entry.text())));
        pairs.sort_unstable();
        let label = |&(key, value): &(&str, &str)| {
            let known = self.labels.find((key, value), |known| known.0 == key && known.1 == value);
            known.unwrap_or_else(|| self.labels.insert((key.into(), value.into())))
        };
        let known = self.sets.find(&pairs, |known| known.iter().eq(pairs.iter().copied()));
        known.unwrap_or_else(|| self.sets.insert(pairs.iter().map(label).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Doc;

    #[test]
    fn forgets_values_that_nobody_holds() {
        let mut interner = Interner::default();
        let kept = interner.share(0);
        (1..100_000).for_each(|value| drop(interner.share(value)));
        assert!(interner.values.len() < 2000);
        assert!(Arc::ptr_eq(&kept, &interner.share(0)));
    }

    #[test]
    fn equal_labels_are_stored_once_in_any_order() {
        let mut pool = LabelPool::default();
        let long = "app.kubernetes.io/managed-by";
        let [first, same, other] = [
            format!(r#"{{"{long}": "a", "b": "c"}}"#),
            format!(r#"{{"b": "c", "{long}": "a"}}"#),
            format!(r#"{{"{long}": "a", "b": "d"}}"#),
        ]
        .map(|map| pool.read(Doc::parse(map.as_bytes()).unwrap().root()));
        assert!(Arc::ptr_eq(&first, &same));
        assert_eq!((first.get("b"), other.get("b")), (Some("c"), Some("d")));
        assert_eq!((pool.sets.values.len(), pool.labels.values.len()), (2, 3));
    }
}
