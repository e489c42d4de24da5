//! Which records carry a label.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

/// Keyed by a hash of the label, so a list may hold strangers: callers check what they get.
#[derive(Default)]
pub struct Postings {
    hasher: RandomState,
    lists: HashMap<u64, Vec<u32>>,
}

impl Postings {
    pub fn get(&self, label: (&str, &str)) -> &[u32] {
        self.lists.get(&self.hasher.hash_one(label)).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, label: (&str, &str), id: u32) {
        insert_sorted(self.lists.entry(self.hasher.hash_one(label)).or_default(), id);
    }

    pub fn remove(&mut self, label: (&str, &str), id: u32) {
        let hash = self.hasher.hash_one(label);
        if self.lists.get_mut(&hash).is_some_and(|list| remove_sorted(list, id).is_empty()) {
            self.lists.remove(&hash);
        }
    }
}

pub fn insert_sorted(list: &mut Vec<u32>, id: u32) {
    // While a cluster loads, ids only rise, and a search would miss the cache at every step.
    if list.last() < Some(&id) {
        list.push(id);
    } else if let Err(index) = list.binary_search(&id) {
        list.insert(index, id);
    }
}

/// Returns what is left.
pub fn remove_sorted(list: &mut Vec<u32>, id: u32) -> &[u32] {
    if let Ok(index) = list.binary_search(&id) {
        list.remove(index);
    }
    list
}
