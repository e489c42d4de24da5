//! What a PersistentVolumeClaim asks for.

use std::fmt;

use super::{Name, Quantity, Selector, Sourced};
use crate::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessModes(u8);

impl AccessModes {
    const NAMES: [&str; 4] = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    pub const ONCE: Self = Self(1);
    pub const WRITE_MANY: Self = Self(4);
    pub const ONCE_POD: Self = Self(8);

    pub fn read(list: Json<'_>) -> Self {
        let bit = |mode: Json<'_>| {
            let index = Self::NAMES.iter().position(|name| *name == mode.text());
            index.map(|index| 1 << index).or_else(|| mode.reject("an access mode such as ReadWriteOnce"))
        };
        Self(list.items().filter_map(bit).fold(0, |modes, bit: u8| modes | bit)).or(Self::ONCE)
    }

    fn or(self, default: Self) -> Self {
        if self.0 == 0 { default } else { self }
    }

    pub fn covers(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}

impl fmt::Display for AccessModes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = (0..).zip(Self::NAMES).filter(|(index, _)| self.0 & (1 << index) != 0);
        out.write_str(&set.map(|(_, name)| name).collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, PartialEq)]
pub struct ClaimSpec<'d> {
    /// `None` asks for the default class, and the empty name for no class.
    pub class: Sourced<'d, Option<Name>>,
    /// In bytes; zero if not given.
    pub size: Sourced<'d, i64>,
    pub modes: Sourced<'d, AccessModes>,
    pub block: bool,
    pub selector: Option<Sourced<'d, Selector>>,
    pub volume_name: Option<Sourced<'d, Name>>,
    pub attributes_class: Name,
}

impl<'d> ClaimSpec<'d> {
    /// The `ReadWriteOnce` file system that operators ask for.
    pub fn plain(class: Json<'d>, size: Json<'d>) -> Self {
        Self {
            class: Sourced::new(class.str().map(Name::from), class),
            size: Sourced::new(Quantity::read(size).map_or(0, Quantity::units), size),
            modes: Sourced::new(AccessModes::ONCE, size),
            block: false,
            selector: None,
            volume_name: None,
            attributes_class: Name::default(),
        }
    }

    /// Reads a claim, or a template of one.
    pub fn read(claim: Json<'d>) -> Self {
        let spec = claim.get("spec");
        Self::read_spec(spec, class_field(claim), spec.dig(&["resources", "requests", "storage"]))
    }

    pub fn read_spec(spec: Json<'d>, class: Json<'d>, size: Json<'d>) -> Self {
        let (modes, selector, volume) = (spec.get("accessModes"), spec.get("selector"), spec.get("volumeName"));
        Self {
            modes: Sourced::new(AccessModes::read(modes), modes),
            block: spec.get("volumeMode").text() == "Block",
            selector: Selector::read(selector).map(|value| Sourced::new(value, selector)),
            volume_name: volume.filled().map(|name| Sourced::new(name.into(), volume)),
            attributes_class: spec.get("volumeAttributesClassName").text().into(),
            ..Self::plain(class, size)
        }
    }
}

/// The class of a claim or a volume. The old annotation still wins over the field.
pub fn class_field(object: Json<'_>) -> Json<'_> {
    let annotation = object.dig(&["metadata", "annotations", "volume.beta.kubernetes.io/storage-class"]);
    if annotation.exists() { annotation } else { object.dig(&["spec", "storageClassName"]) }
}
