//! Turning selectors into sets of nodes.

use super::nodes::{NodeSet, Nodes};
use crate::api::{NodeSelector, NodeTerm, Requirement};

impl Nodes {
    pub fn satisfying<'a>(&self, requirements: impl IntoIterator<Item = &'a Requirement>) -> NodeSet {
        let all = self.all();
        let mut set = all.clone();
        for requirement in requirements {
            if set.is_clear() {
                break;
            }
            set.intersect_with(&self.domains(&requirement.key).satisfying(requirement, all));
        }
        set
    }

    pub fn selected_by(&self, selector: &NodeSelector) -> NodeSet {
        let mut set = self.none();
        for term in selector.0.iter().filter(|term| !term.is_empty()) {
            set.union_with(&self.matching_term(term));
        }
        set
    }

    fn matching_term(&self, term: &NodeTerm) -> NodeSet {
        let mut set = self.satisfying(&term.labels.0);
        for requirement in &term.fields {
            set.intersect_with(&self.by_name().satisfying(requirement, self.all()));
        }
        set
    }
}
