//! A check: a mapping whose `type` decides which other keys it takes.
//!
//! Serde's own `tag` and `flatten` copy the values first, which loses their lines and lets unknown keys through.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, EnumAccess, VariantAccess, Visitor};

use super::Node;
use super::deserialize::{Entries, Fault};

type Names = &'static [&'static str];

/// Read as a struct whose field `type` is an enum, and takes the keys that are not `common`.
#[derive(Clone, Copy)]
pub(super) struct TypedMap<'a> {
    pub node: &'a Node,
    pub what: &'a str,
    pub common: Names,
}

impl TypedMap<'_> {
    pub fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let given = self.common.iter().filter_map(|key| Some((*key, self.node.get(key)?)));
        let mut entries = Entries::new([("type", self.node)].into_iter().chain(given));
        entries.typed = Some(self);
        visitor.visit_map(entries)
    }
}

impl<'de> Deserializer<'de> for TypedMap<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.node.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, types: Names, visitor: V) -> Result<V::Value, Fault> {
        let given = self.node.get("type").ok_or_else(|| {
            self.node
                .error(format!("this {} has no `type`", self.what))
                .detail(format!("{} types: {}", self.what, types.join(", ")))
                .hint("write a check like `- { type: tests_pass, command: npm test }`")
        })?;
        visitor.visit_enum(Variant { map: self, name: given.variant(&format!("{} type", self.what), types)? })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Variant<'a> {
    map: TypedMap<'a>,
    name: &'static str,
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        Ok((seed.deserialize(StrDeserializer::<Fault>::new(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Fault;

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        let TypedMap { node, what, common } = self.map;
        node.allow(&[&["type"], fields, common].concat())?;
        node.visit_fields(&format!("{} {what}", self.name), fields, visitor)
    }

    fn unit_variant(self) -> Result<(), Fault> {
        Ok(self.map.node.allow(&[&["type"], self.map.common].concat())?)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self.map.node)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Fault> {
        self.map.node.deserialize_seq(visitor)
    }
}
