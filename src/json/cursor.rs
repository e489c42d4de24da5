//! Reading a [`Doc`] the way Go does: null and absent are the same, and both give the zero value.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::quality::FixedState;
use serde_json::Value;

use super::{Doc, Node, Path, Place, Shape, Slice, Step};

/// A value, or the place where one would be.
#[derive(Clone, Copy)]
pub struct Json<'d> {
    doc: &'d Doc,
    /// The value's node or, if it is absent, that of its nearest ancestor.
    at: u32,
    /// The first key below `at` that is not there.
    absent: Option<&'d str>,
}

const NULL: Node =
    Node { key: Slice { start: 0, len: 0 }, text: Slice { start: 0, len: 0 }, end: 0, shape: Shape::Null };

impl<'d> Json<'d> {
    pub(super) fn root(doc: &'d Doc) -> Self {
        Self::at(doc, 0)
    }

    pub(super) fn at(doc: &'d Doc, at: u32) -> Self {
        Self { doc, at, absent: None }
    }

    pub fn doc(self) -> &'d Doc {
        self.doc
    }

    fn node(self) -> &'d Node {
        match self.absent {
            None => self.doc.nodes.get(self.at as usize).unwrap_or(&NULL),
            Some(_) => &NULL,
        }
    }

    pub fn shape(self) -> Shape {
        self.node().shape
    }

    pub fn exists(self) -> bool {
        self.shape() != Shape::Null
    }

    /// Whether the key is there, even with a null.
    pub fn is_written(self) -> bool {
        self.absent.is_none()
    }

    /// No item and no entry.
    pub fn is_empty(self) -> bool {
        self.node().end <= self.at + 1
    }

    pub fn key(self) -> &'d str {
        self.absent.unwrap_or_else(|| self.doc.slice(self.node().key))
    }

    pub fn or(self, inherited: Self) -> Self {
        if self.exists() || !inherited.exists() { self } else { inherited }
    }

    pub fn or_if_empty(self, inherited: Self) -> Self {
        if !self.is_empty() || inherited.is_empty() { self } else { inherited }
    }

    /// Notes that this field is odd; see [`Doc::misread`].
    pub fn reject<T>(self, expected: &'static str) -> Option<T> {
        if self.exists() { self.reject_key(expected) } else { None }
    }

    /// As [`reject`](Self::reject), even if the value is null.
    pub fn reject_key<T>(self, expected: &'static str) -> Option<T> {
        self.doc.misread.get_or_init(|| (self.at, expected));
        None
    }

    fn children(self) -> impl Iterator<Item = Self> + Clone {
        let (doc, end) = (self.doc, self.node().end);
        let mut next = self.at + 1;
        std::iter::from_fn(move || {
            let at = next;
            next = doc.nodes.get(at as usize).filter(|_| at < end)?.end;
            Some(Self::at(doc, at))
        })
    }

    fn children_of(self, shape: Shape, expected: &'static str) -> impl Iterator<Item = Self> + Clone {
        let parent = if self.shape() == shape {
            self
        } else {
            self.reject::<()>(expected);
            Self { absent: Some(""), ..self }
        };
        parent.children()
    }

    fn consult(self) -> Self {
        if let Some(flag) = self.doc.consulted.as_ref().and_then(|all| all.get(self.at as usize)) {
            flag.store(true, Relaxed);
        }
        self
    }

    pub fn get(self, key: &'d str) -> Self {
        let node = self.node();
        if node.shape != Shape::Map {
            self.reject::<()>("a map");
            return Self { absent: self.absent.or(Some(key)), ..self };
        }
        // The hottest loop of a review: most keys are told apart by their length or first byte.
        let (text, wanted, mut at) = (self.doc.text.as_bytes(), key.as_bytes(), self.at + 1);
        while let Some(entry) = self.doc.nodes.get(at as usize).filter(|_| at < node.end) {
            let start = entry.key.start as usize;
            if entry.key.len as usize == wanted.len()
                && text
                    .get(start..start + wanted.len())
                    .is_some_and(|found| found.first() == wanted.first() && found == wanted)
            {
                return Self::at(self.doc, at).consult();
            }
            at = entry.end;
        }
        Self { absent: Some(key), ..self }
    }

    /// A scalar entry, read without becoming part of [`consulted_part`](Self::consulted_part).
    pub fn unrecorded(self, key: &str) -> &'d str {
        self.children().find(|entry| entry.key() == key).map_or("", Self::scalar)
    }

    pub fn dig(self, keys: &[&'d str]) -> Self {
        keys.iter().fold(self, |value, key| value.get(key))
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children_of(Shape::List, "a list").map(Self::consult)
    }

    /// The values of a map; each knows its [`key`](Self::key).
    pub fn entries(self) -> impl Iterator<Item = Self> + Clone {
        self.entries_where(|_| true)
    }

    pub fn entries_where(self, wanted: impl Fn(&str) -> bool + Clone) -> impl Iterator<Item = Self> + Clone {
        self.children_of(Shape::Map, "a map").filter(move |entry| wanted(entry.key())).map(Self::consult)
    }

    /// Any scalar as text.
    pub fn scalar(self) -> &'d str {
        self.doc.slice(self.node().text)
    }

    pub fn str(self) -> Option<&'d str> {
        match self.shape() {
            Shape::Text => Some(self.scalar()),
            Shape::Bool | Shape::Number => self.reject("a string (put it in quotes)"),
            _ => self.reject("a string"),
        }
    }

    pub fn text(self) -> &'d str {
        self.str().unwrap_or_default()
    }

    /// A string that is there and not empty.
    pub fn filled(self) -> Option<&'d str> {
        self.str().filter(|text| !text.is_empty())
    }

    pub fn int(self) -> Option<i64> {
        let digits = Some(self.scalar().trim_end_matches(".0")).filter(|_| self.shape() == Shape::Number);
        digits.and_then(|digits| digits.parse().ok()).or_else(|| self.reject("a whole number"))
    }

    pub fn count(self) -> Option<u32> {
        let fits = |number: i64| u32::try_from(i32::try_from(number).ok()?).ok();
        fits(self.int()?).or_else(|| self.reject("a number from 0 to 2147483647"))
    }

    pub fn bool(self) -> Option<bool> {
        match self.shape() {
            Shape::Bool => Some(self.scalar() == "true"),
            _ => self.reject("true or false"),
        }
    }

    pub fn is_true(self) -> bool {
        self.bool() == Some(true)
    }

    pub fn place(self) -> Option<&'d Place> {
        self.doc.places.get(self.at as usize)
    }

    /// The value at `path`, or its nearest ancestor.
    pub fn nearest(self, path: &Path) -> Self {
        self.along(path).last().unwrap_or(self)
    }

    /// The value after each step of `path`, for as long as there is one.
    pub fn along(self, path: &Path) -> impl Iterator<Item = Self> {
        path.0.iter().scan(self, |value, step| {
            *value = match step {
                Step::Key(key) => value.children().find(|child| child.key() == key)?,
                Step::Index(index) => value.children().nth(*index)?,
            };
            Some(*value)
        })
    }

    pub fn path_from(self, ancestor: Self) -> Path {
        let mut steps = Vec::with_capacity(6);
        let mut parent = ancestor;
        let holds_self = |(_, child): &(usize, Self)| (child.at..child.node().end).contains(&self.at);
        while let Some((index, child)) = parent.children().enumerate().find(holds_self) {
            steps.push(match parent.shape() {
                Shape::List => Step::Index(index),
                _ => Step::Key(child.key().into()),
            });
            parent = child;
        }
        steps.extend(self.absent.map(|key| Step::Key(key.into())));
        Path(steps)
    }

    /// Equal for values that differ only in key order or in empty parts, which Go drops.
    pub fn fingerprint(self) -> u64 {
        let is_list = self.shape() == Shape::List;
        let of_child = |(index, child): (usize, Self)| match child.consult().fingerprint() {
            0 => 0,
            inner => FixedState::default().hash_one((is_list.then_some(index), child.key(), inner)),
        };
        match self.scalar() {
            "" => self.children().enumerate().map(of_child).fold(0, u64::wrapping_add),
            text => FixedState::default().hash_one(text),
        }
    }

    pub fn to_value(self) -> Value {
        self.value_where(&|_| true)
    }

    /// Only what was read since [`Doc::record_reads`].
    pub fn consulted_part(self) -> Value {
        let flags = self.doc.consulted.as_deref().unwrap_or_default();
        self.value_where(&|at| flags.get(at as usize).is_some_and(|flag| flag.load(Relaxed)))
    }

    fn value_where(self, keep: &dyn Fn(u32) -> bool) -> Value {
        let kept = self.children().filter(|child| keep(child.at));
        match self.shape() {
            Shape::Null => Value::Null,
            Shape::Bool => Value::Bool(self.is_true()),
            Shape::Number => self.scalar().parse().map_or(Value::Null, Value::Number),
            Shape::Text => Value::from(self.scalar()),
            Shape::List => kept.map(|item| item.value_where(keep)).collect(),
            Shape::Map => kept.map(|entry| (entry.key(), entry.value_where(keep))).collect(),
        }
    }

    pub(super) fn describe(self) -> String {
        match self.shape() {
            Shape::List => "a list".to_owned(),
            Shape::Map => "a map".to_owned(),
            Shape::Text => format!("{:?}", self.scalar().chars().take(40).collect::<String>()),
            _ => self.scalar().to_owned(),
        }
    }
}
