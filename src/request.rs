//! An object to judge or patch, what it replaces, and who writes it.

use crate::forecast::Demand;
use crate::workload::{Body, Subject};

pub const ADD_ON: &str = "addonmanager.kubernetes.io/mode";

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub subject: &'a Subject<'a>,
    /// What an update replaces.
    pub old: Option<&'a Subject<'a>>,
    pub user: &'a str,
    /// Groups of the same database in other objects that arrive with this one.
    pub companions: &'a [Demand<'a>],
    pub is_audit: bool,
}

impl<'a> Request<'a> {
    pub fn new(subject: &'a Subject<'a>, old: Option<&'a Subject<'a>>) -> Self {
        Self { subject, old, user: "", companions: &[], is_audit: false }
    }

    /// For an object that is stored already.
    pub fn audit(subject: &'a Subject<'a>) -> Self {
        Self { is_audit: true, ..Self::new(subject, None) }
    }

    pub fn demands(&self) -> Vec<Demand<'a>> {
        let own = self.subject.workload().map(|workload| Demand::all(workload, self.old.and_then(Subject::workload)));
        let mut demands = own.unwrap_or_default();
        demands.extend(self.companions);
        demands
    }

    /// Whether it is warned about, but never denied or patched: no person would see the denial, or
    /// something would keep writing the object back.
    pub fn is_exempt(&self) -> bool {
        let subject = self.subject;
        let is_restore = self.old.is_none() && !self.is_audit && subject.label("velero.io/restore-name").is_some();
        let is_add_on = matches!(subject.body, Body::Class(_)) && subject.label(ADD_ON).is_some();
        subject.has_controller() || is_kubernetes_itself(self.user) || is_restore || is_add_on
    }
}

/// People's service accounts live in kube-system too, so the namespace alone is not enough.
fn is_kubernetes_itself(user: &str) -> bool {
    match user.strip_prefix("system:serviceaccount:kube-system:") {
        Some(account) => {
            account.ends_with("-controller")
                || ["persistent-volume-binder", "generic-garbage-collector", "horizontal-pod-autoscaler"]
                    .contains(&account)
        }
        None => ["system:kube-controller-manager", "system:kube-scheduler", "system:addon-manager", "system:apiserver"]
            .contains(&user),
    }
}
