//! PriorityClass.

use crate::json::Json;

#[derive(Clone, Copy, Debug)]
pub struct Priority {
    pub value: i32,
    pub preempts: bool,
    pub is_default: bool,
}

impl Priority {
    pub fn read(class: Json<'_>) -> Self {
        Self {
            value: class.get("value").int().unwrap_or(0) as i32,
            preempts: class.get("preemptionPolicy").text() != "Never",
            is_default: class.get("globalDefault").is_true(),
        }
    }
}
