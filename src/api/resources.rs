//! Amounts of CPU, memory and other resources.

use std::fmt;

use super::{Bytes, Name, Quantity};
use crate::json::Json;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Cpu,
    Memory,
    Pods,
    Other(Name),
}

impl Resource {
    pub fn named(name: &str) -> Self {
        match name {
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            "pods" => Self::Pods,
            other => Self::Other(other.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Pods => "pods",
            Self::Other(name) => name,
        }
    }

    /// In the scheduler's unit: thousandths of a CPU, otherwise whole units.
    pub fn amount(&self, quantity: Quantity) -> i64 {
        if *self == Self::Cpu { quantity.milli() } else { quantity.units() }
    }

    pub fn show(&self, amount: i64) -> String {
        let name = self.name();
        match self {
            Self::Cpu if amount % 1000 == 0 => (amount / 1000).to_string(),
            Self::Cpu => format!("{amount}m"),
            _ if *self == Self::Memory || name.ends_with("storage") || name.starts_with("hugepages-") => {
                Bytes(amount).to_string()
            }
            _ => amount.to_string(),
        }
    }
}

/// Sorted by resource. An explicit zero is kept: it stops a default from applying.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(Vec<(Resource, i64)>);

impl Resources {
    pub fn read(map: Json<'_>) -> Self {
        Self::from_entries(map.entries())
    }

    pub fn from_entries<'d>(entries: impl Iterator<Item = Json<'d>>) -> Self {
        let mut resources = Self::default();
        for entry in entries {
            if let Some(quantity) = Quantity::read(entry) {
                let resource = Resource::named(entry.key());
                *resources.entry(&resource) = resource.amount(quantity);
            }
        }
        resources
    }

    pub fn get(&self, resource: &Resource) -> Option<i64> {
        self.0.iter().find(|(known, _)| known == resource).map(|&(_, amount)| amount)
    }

    pub fn of(&self, resource: &Resource) -> i64 {
        self.get(resource).unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Resource, i64)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entry(&mut self, resource: &Resource) -> &mut i64 {
        let index = self.0.binary_search_by(|(known, _)| known.cmp(resource)).unwrap_or_else(|index| {
            self.0.insert(index, (resource.clone(), 0));
            index
        });
        &mut self.0[index].1
    }

    pub fn combine(&mut self, other: &Self, with: impl Fn(i64, i64) -> i64) {
        for (resource, amount) in other.iter() {
            let own = self.entry(resource);
            *own = with(*own, amount);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, i64::saturating_add);
    }

    /// Takes from `defaults` the resources that are not set here.
    pub fn fill_from(&mut self, defaults: &Self) {
        for (resource, amount) in defaults.iter() {
            if self.get(resource).is_none() {
                *self.entry(resource) = amount;
            }
        }
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked = self.iter().filter(|&(resource, amount)| amount > 0 && *resource != Resource::Pods);
        for (index, (resource, amount)) in asked.enumerate() {
            write!(out, "{}{} {}", if index > 0 { ", " } else { "" }, resource.name(), resource.show(amount))?;
        }
        Ok(())
    }
}
