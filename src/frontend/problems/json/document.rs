//! A problem as JSON spells it, with names in place of ids. Names borrow from the text where they can.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::whole::{Whole, whole};
use crate::problem::limits::{MAX_EDGES, MAX_KINDS, MAX_OPS, MAX_USES};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a problem object")]
pub struct Document<'a> {
    #[serde(rename = "$schema", skip_serializing)]
    pub _schema: Option<String>,
    pub version: Option<Whole<u64>>,
    #[serde(borrow)]
    pub name: Option<Name<'a>>,
    #[serde(borrow, default)]
    pub resources: Entries<'a, Whole<u32>>,
    #[serde(borrow, default, skip_serializing_if = "Entries::is_empty")]
    pub register_files: Entries<'a, Option<Whole<u32>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_stages: Option<Whole<u32>>,
    #[serde(borrow)]
    pub classes: Entries<'a, Class<'a>>,
    #[serde(borrow, deserialize_with = "ops", skip_serializing)]
    pub ops: Vec<Op<'a>>,
    #[serde(borrow, default, deserialize_with = "edges", skip_serializing)]
    pub edges: Vec<Edge<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a class object")]
pub struct Class<'a> {
    #[serde(default = "one", deserialize_with = "whole")]
    pub latency: u32,
    #[serde(borrow, default, deserialize_with = "uses")]
    pub uses: Vec<Use<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bad_iis: Vec<Whole<u32>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub register_file: Option<Name<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `resource`")]
pub struct Use<'a> {
    #[serde(borrow)]
    pub resource: Name<'a>,
    #[serde(default, deserialize_with = "whole", skip_serializing_if = "is::<0>")]
    pub start: u32,
    #[serde(default = "one", deserialize_with = "whole", skip_serializing_if = "is::<1>")]
    pub cycles: u32,
    #[serde(default = "one", deserialize_with = "whole", skip_serializing_if = "is::<1>")]
    pub units: u32,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an op object")]
pub struct Op<'a> {
    #[serde(borrow)]
    pub name: Name<'a>,
    #[serde(borrow)]
    pub class: Name<'a>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an edge object")]
pub struct Edge<'a> {
    #[serde(borrow)]
    pub from: Name<'a>,
    #[serde(borrow)]
    pub to: Name<'a>,
    #[serde(deserialize_with = "whole")]
    pub latency: i32,
    #[serde(default, deserialize_with = "whole")]
    pub distance: u32,
    #[serde(default, with = "EdgeKind")]
    pub kind: crate::problem::EdgeKind,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "crate::problem::EdgeKind", rename_all = "lowercase")]
enum EdgeKind {
    #[serde(alias = "Data", alias = "DATA")]
    Data,
    #[serde(alias = "Order", alias = "ORDER")]
    Order,
}

fn one() -> u32 {
    1
}

fn is<const DEFAULT: u32>(value: &u32) -> bool {
    *value == DEFAULT
}

fn ops<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Op<'de>>, D::Error> {
    deserializer.deserialize_seq(Bounded { what: "ops", limit: MAX_OPS, items: Vec::new() })
}

fn edges<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Edge<'de>>, D::Error> {
    deserializer.deserialize_seq(Bounded { what: "edges", limit: MAX_EDGES, items: Vec::new() })
}

fn uses<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Use<'de>>, D::Error> {
    deserializer.deserialize_seq(Bounded { what: "uses", limit: MAX_USES, items: Vec::new() })
}

/// Reads an array, and stops as soon as it passes its limit.
struct Bounded<T> {
    what: &'static str,
    limit: usize,
    items: Vec<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an array of {}", self.what)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Self::Value, A::Error> {
        while let Some(item) = array.next_element()? {
            if self.items.len() == self.limit {
                return Err(A::Error::custom(format!("there are more than the limit of {} {}", self.limit, self.what)));
            }
            self.items.try_reserve(1).map_err(A::Error::custom)?;
            self.items.push(item);
        }
        Ok(self.items)
    }
}

#[derive(Deserialize, Serialize)]
#[serde(transparent)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> From<&'a String> for Name<'a> {
    fn from(name: &'a String) -> Self {
        Self(Cow::Borrowed(name))
    }
}

impl std::ops::Deref for Name<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// An object's members in order. Unlike a map it keeps repeated keys, so that they can be refused.
pub struct Entries<'a, V>(pub Vec<(Name<'a>, V)>);

impl<V> Entries<'_, V> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<V> Default for Entries<'_, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V: Serialize> Serialize for Entries<'_, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de: 'a, 'a, V: Deserialize<'de>> Deserialize<'de> for Entries<'a, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<'a, V>(PhantomData<Entries<'a, V>>);

impl<'de: 'a, 'a, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<'a, V> {
    type Value = Entries<'a, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object keyed by name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose()).take(MAX_KINDS + 1);
        match entries.collect::<Result<Vec<_>, _>>()? {
            entries if entries.len() <= MAX_KINDS => Ok(Entries(entries)),
            _ => Err(A::Error::custom(format!("an object has more than the limit of {MAX_KINDS} members"))),
        }
    }
}
