//! Operators that decide by themselves which replicas stay: they replace them, or pick who leaves.

use super::{Cause, Demand, Doubt, Forecast, Scene, Verdict};
use crate::workload::Naming;

impl<'a> Forecast<'a> {
    /// The replica that lacks room may be the one that a scale-in removes.
    pub(super) fn allow_for_other_leavers(&mut self) {
        for (index, member) in self.members.iter().enumerate() {
            let is_guessed = matches!(member.group.naming, Naming::Labelled { .. })
                && !member.is_replaced
                && member.census.leaving.iter().any(|replica| replica.node.is_some());
            let leavers = member.census.leaving.len() as u32;
            self.obstacles.retain(|obstacle| match &obstacle.cause {
                Cause::Crowded(words) if is_guessed && obstacle.member == index && obstacle.missing <= leavers => {
                    let why = format!("it depends on which replica the operator removes; at worst, {}", words.why);
                    self.doubts.push(Doubt::new(index, words.field, why, words.fix.clone()));
                    false
                }
                _ => true,
            });
        }
    }

    pub(super) fn allow_for_replacement(&mut self, scene: Scene<'a>, namespace: &'a str) {
        for (index, member) in self.members.iter().enumerate().filter(|(_, member)| member.is_replaced) {
            let (group, name) = (member.group, &member.group.name);
            // A provisioner may offer each old volume again once it is released.
            let lacks_volumes = self
                .obstacles
                .extract_if(.., |obstacle| match &obstacle.cause {
                    Cause::Volumes(shortage) => obstacle.member == index || shortage.shared_with.contains(&index),
                    _ => false,
                })
                .count();
            if lacks_volumes > 0 {
                let why = format!("each {name} replica is replaced with new claims, and too few volumes are free");
                self.doubts.push(Doubt::new(index, group.replicas.field, why, "add volumes first"));
            } else if group.traits.surges && self.obstacles.is_empty() {
                let mut larger = group.clone();
                larger.replicas.value = larger.replicas.value.saturating_add(1);
                let demand = Demand { group: &larger, old: None, restarts: false };
                if Forecast::trial(scene, namespace, &[demand]) == Verdict::Stuck {
                    let why = format!("the operator starts a new {name} pod before it stops an old one, and none fits");
                    let fix = "make room for one more replica, or the update will wait for it";
                    self.doubts.push(Doubt::new(index, group.replicas.field, why, fix));
                }
            }
        }
    }
}
