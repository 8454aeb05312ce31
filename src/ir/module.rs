//! A translation unit: functions, globals and facts about the target.

use index_vec::IndexVec;

use super::{Datum, Function, Type};

index_vec::define_index_type! {
    /// A function of a [`Module`].
    pub struct FunctionId = u32;
}

index_vec::define_index_type! {
    /// A global of a [`Module`].
    pub struct GlobalId = u32;
}

index_vec::define_index_type! {
    /// A source type, as type-based alias analysis sees it.
    pub struct TypeTag = u32;
}

/// One input file.
#[derive(Clone, Debug, Default, Hash)]
pub struct Module {
    /// How the target lays out data.
    pub layout: Layout,
    /// The functions that have a body.
    pub functions: IndexVec<FunctionId, Function>,
    /// The objects with static storage.
    pub globals: IndexVec<GlobalId, Global>,
    /// For each type tag, the more general one that may also access its objects.
    pub tag_parents: IndexVec<TypeTag, Option<TypeTag>>,
}

impl Module {
    /// The function called `name`.
    pub fn function_named(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// Whether the source language lets accesses with these tags touch the same byte.
    pub fn tags_may_alias(&self, a: Option<TypeTag>, b: Option<TypeTag>) -> bool {
        let (Some(a), Some(b)) = (a, b) else { return true };
        let ancestors = |tag| std::iter::successors(Some(tag), |&tag: &TypeTag| self.tag_parents[tag]);
        // Tags with different roots come from different type systems, which say nothing of each other.
        ancestors(a).any(|tag| tag == b)
            || ancestors(b).any(|tag| tag == a)
            || ancestors(a).last() != ancestors(b).last()
    }
}

/// How the target lays out data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The width of an address.
    pub pointer_bits: u32,
    /// Whether a number's most significant byte comes first.
    pub big_endian: bool,
}

impl Layout {
    /// The type of a pointer.
    pub fn pointer(self) -> Type {
        Type::ptr(self.pointer_bits)
    }

    /// The integer type of a pointer's width.
    pub fn offset(self) -> Type {
        Type::int(self.pointer_bits)
    }

    /// The value that `bytes` hold. There are [`Type::bytes`] of them, and a vector's lanes are whole bytes.
    pub fn decode(self, ty: Type, bytes: &[u8]) -> Datum {
        let size = bytes.len() / usize::from(ty.lanes);
        let push = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
        Datum::from_lanes(ty, |lane| {
            let bytes = bytes[lane * size..][..size].iter();
            if self.big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) }
        })
    }

    /// The inverse of [`Layout::decode`].
    pub fn encode(self, ty: Type, value: &Datum, bytes: &mut [u8]) {
        let size = bytes.len() / usize::from(ty.lanes);
        for (lane, bytes) in bytes.chunks_mut(size.max(1)).enumerate() {
            bytes.copy_from_slice(&value.lane(lane).to_le_bytes()[..size]);
            if self.big_endian {
                bytes.reverse();
            }
        }
    }
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { pointer_bits: 64, big_endian: false }
    }
}

/// An object with static storage.
#[derive(Clone, Debug, Default, Hash)]
pub struct Global {
    /// Its name in the source.
    pub name: String,
    /// Its size in bytes, unless the input leaves that open.
    pub size: Option<u64>,
    /// Whether it is never written.
    pub constant: bool,
    /// Its first bytes when the program starts, the rest being zero; `None` if the input does not give them.
    pub initializer: Option<Vec<u8>>,
    /// The addresses within the initializer.
    pub relocations: Vec<Relocation>,
}

/// An address stored in a global's initializer.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Relocation {
    /// Where in the initializer it is stored.
    pub offset: u64,
    /// The global that it points into.
    pub target: GlobalId,
    /// How far into that global it points.
    pub addend: i64,
}
