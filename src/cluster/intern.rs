//! One shared copy of each distinct value.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashSet;

pub struct Interner<T> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), sweep_at: 0 }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn share(&mut self, value: T) -> Arc<T> {
        if let Some(shared) = self.values.get(&value) {
            return Arc::clone(shared);
        }
        // Sweeping each time the set has grown by half keeps the cost per value constant.
        if self.values.len() >= self.sweep_at {
            self.values.retain(|shared| Arc::strong_count(shared) > 1);
            self.sweep_at = self.values.len() * 3 / 2 + 1024;
        }
        let shared = Arc::new(value);
        self.values.insert(Arc::clone(&shared));
        shared
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn forgets_values_that_nobody_holds() {
        let mut interner = super::Interner::default();
        let kept = interner.share(0);
        (1..100_000).for_each(|value| drop(interner.share(value)));
        assert!(interner.values.len() < 2000);
        assert!(std::sync::Arc::ptr_eq(&kept, &interner.share(0)));
    }
}
