//! Changes to an object, as a JSON Patch that touches nothing else.

use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation};
use serde_json::Value;

use crate::json::{Doc, Json, Path, Shape, Step};

pub struct Edits<'a> {
    object: Json<'a>,
    /// The parent of each path exists. Null removes the field.
    changes: Vec<(Path, Value)>,
}

impl<'a> Edits<'a> {
    pub fn new(object: Json<'a>) -> Self {
        Self { object, changes: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Sets the field of a map, creating its parents, or removes it if `value` is null.
    pub fn set(&mut self, mut path: Path, value: Value) {
        let found = self.object.along(&path).take_while(|value| value.exists());
        let (present, deepest) = found.fold((0, self.object), |(present, _), value| (present + 1, value));
        // A patch that does not apply would fail the write with a message that hides the object's own fault.
        if present < path.0.len() && (value.is_null() || deepest.shape() != Shape::Map) {
            return;
        }
        let missing = path.0.split_off(path.0.len().min(present + 1));
        let index = self.changes.iter().position(|(known, _)| *known == path).unwrap_or_else(|| {
            self.changes.push((path, Value::Null));
            self.changes.len() - 1
        });
        let keys = missing.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
        *keys.fold(&mut self.changes[index].1, child) = value;
    }

    pub fn into_patch(self) -> Patch {
        let operation = |(path, value): (Path, Value)| match value {
            Value::Null => PatchOperation::Remove(RemoveOperation { path: path.pointer() }),
            value => PatchOperation::Add(AddOperation { path: path.pointer(), value }),
        };
        Patch(self.changes.into_iter().map(operation).collect())
    }

    /// The object with the changes made, if there are any and they apply.
    pub fn applied(self) -> Option<Doc> {
        let mut object = (!self.is_empty()).then(|| self.object.to_value())?;
        let doc = self.object.doc();
        json_patch::patch(&mut object, &self.into_patch()).ok()?;
        doc.successor(&object).ok()
    }
}

/// An entry of a map. Whatever is there that is no map becomes one.
pub(super) fn child<'v>(parent: &'v mut Value, key: &str) -> &'v mut Value {
    if !parent.is_object() {
        *parent = Value::Object(serde_json::Map::new());
    }
    &mut parent[key]
}
