//! Finding rows by their labels. Rows that share a set of labels are filed, and tested, as one.

use std::sync::Arc;

use foldhash::HashMap;
use slab::Slab;

use super::postings::{Postings, insert_sorted, remove_sorted};
use super::table::RowId;
use crate::api::{Labels, Operator, Requirement, Selector};

struct Peers {
    labels: Arc<Labels>,
    rows: Vec<RowId>,
}

#[derive(Default)]
pub struct ByLabel {
    peers: Slab<Peers>,
    /// Sets of labels are interned, so their addresses tell them apart.
    by_address: HashMap<usize, u32>,
    postings: Postings,
}

impl ByLabel {
    pub fn add(&mut self, labels: &Arc<Labels>, row: RowId) {
        let id = *self.by_address.entry(Arc::as_ptr(labels).addr()).or_insert_with(|| {
            let id = self.peers.insert(Peers { labels: Arc::clone(labels), rows: Vec::new() }) as u32;
            labels.iter().for_each(|label| self.postings.add(label, id));
            id
        });
        insert_sorted(&mut self.peers[id as usize].rows, row);
    }

    pub fn remove(&mut self, labels: &Arc<Labels>, row: RowId) {
        let address = Arc::as_ptr(labels).addr();
        let Some(&id) = self.by_address.get(&address) else { return };
        if remove_sorted(&mut self.peers[id as usize].rows, row).is_empty() {
            labels.iter().for_each(|label| self.postings.remove(label, id));
            self.by_address.remove(&address);
            self.peers.remove(id as usize);
        }
    }

    /// The rows that match, in no order. `None` if that takes more than `most` sets or rows.
    pub fn matching(&self, selector: &Selector, most: usize) -> Option<Vec<RowId>> {
        let listed = selector.0.iter().filter(|requirement| requirement.operator == Operator::In);
        let sized = listed.map(|requirement| (self.lists(requirement).map(<[_]>::len).sum(), Some(requirement)));
        let (size, rarest) = sized.min_by_key(|(size, _)| *size).unwrap_or((self.peers.len(), None));
        if size > most {
            return None;
        }
        let mut ids: Vec<u32> = match rarest {
            Some(requirement) => self.lists(requirement).flatten().copied().collect(),
            None => self.by_address.values().copied().collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        let mut rows = Vec::new();
        for peers in ids.into_iter().map(|id| &self.peers[id as usize]).filter(|peers| selector.matches(&peers.labels))
        {
            if rows.len() + peers.rows.len() > most {
                return None;
            }
            rows.extend(&peers.rows);
        }
        Some(rows)
    }

    fn lists<'a>(&'a self, requirement: &'a Requirement) -> impl Iterator<Item = &'a [u32]> {
        requirement.values.iter().map(|value| self.postings.get((&requirement.key, value)))
    }
}
