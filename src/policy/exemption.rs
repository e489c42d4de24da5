//! Writes that are warned about, but never denied or patched: no person would see the denial, or
//! something would keep writing the object back.

use super::Request;
use crate::workload::Body;

pub const ADD_ON: &str = "addonmanager.kubernetes.io/mode";

pub fn is_exempt(request: Request<'_>) -> bool {
    let subject = request.subject;
    let is_restore = request.old.is_none() && !request.is_audit && subject.label("velero.io/restore-name").is_some();
    let is_add_on = matches!(subject.body, Body::Class(_)) && subject.label(ADD_ON).is_some();
    subject.has_controller() || is_kubernetes_itself(request.user) || is_restore || is_add_on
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
