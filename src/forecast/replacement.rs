//! Operators that make a new replica in place of each old one.

use super::{Cause, Demand, Doubt, Forecast, Scene, Verdict};

impl<'a> Forecast<'a> {
    pub(super) fn allow_for_replacement(&mut self, scene: Scene<'a>, namespace: &'a str) {
        for (index, member) in self.members.iter().enumerate().filter(|(_, member)| member.is_replaced) {
            let (group, name) = (member.group, &member.group.name);
            // A provisioner may offer each old volume again once it is released.
            let lacks_volumes = self
                .obstacles
                .extract_if(.., |obstacle| obstacle.member == index && matches!(obstacle.cause, Cause::Volumes(_)))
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
