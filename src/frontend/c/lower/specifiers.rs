//! The type, storage class and attributes at the start of a declaration.

use lang_c::ast::{
    AlignmentSpecifier, DeclarationSpecifier, EnumType, Expression, Extension, SpecifierQualifier,
    StorageClassSpecifier, TS18661FloatFormat, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::scopes::tag_name;
use super::{Lowered, Lowerer, Symbol, invalid};
use crate::frontend::c::ctype::{CType, Int, Kind, Qualifiers};
use crate::frontend::c::respell::INITIALIZER;
use crate::ir::Type;

/// The type of a variable that takes its initializer's.
pub(super) const INFERRED: Kind = Kind::Unsupported("this use of `__auto_type`");
/// The largest alignment that GCC takes, in bytes.
const MAX_ALIGNMENT: i128 = 1 << 28;

/// The GNU attributes that change what a declaration means.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub packed: bool,
    pub align: Option<u64>,
    pub may_alias: bool,
    /// Another byte order, or Microsoft's layout.
    pub foreign_layout: bool,
    /// See [`Dialect::rebindable`](crate::frontend::c::dialect::Dialect::rebindable).
    pub rebindable: bool,
    /// The width that `mode` gives an integer.
    bits: Option<u32>,
    unsupported: Option<&'static str>,
}

impl Attributes {
    pub fn apply(&self, mut ty: CType) -> CType {
        match (&mut ty.kind, self.unsupported) {
            (Kind::Function(_), _) => {}
            (kind, Some(name)) => *kind = Kind::Unsupported(name),
            (Kind::Int(int), None) => int.bits = self.bits.unwrap_or(int.bits),
            _ => {}
        }
        ty.qualified(if self.may_alias { Qualifiers::MAY_ALIAS } else { Qualifiers::empty() })
    }
}

pub(super) struct Specifiers {
    pub ty: CType,
    pub storage: Option<StorageClassSpecifier>,
    pub attributes: Attributes,
}

/// Specifiers as they are collected.
#[derive(Default)]
struct Parts<'a> {
    types: Vec<&'a TypeSpecifier>,
    qualifiers: Vec<&'a Node<TypeQualifier>>,
    storage: Option<StorageClassSpecifier>,
    /// Those of what is declared.
    attributes: Attributes,
    /// Those that come straight after the body of a structure, union or enumeration, and belong to it.
    of_body: Attributes,
    follows_body: bool,
}

impl<'a> Parts<'a> {
    fn add_type(&mut self, ty: &'a TypeSpecifier) {
        self.follows_body = match ty {
            TypeSpecifier::Struct(record) => record.node.declarations.is_some(),
            TypeSpecifier::Enum(enumeration) => !enumeration.node.enumerators.is_empty(),
            _ => false,
        };
        self.types.push(ty);
    }

    fn add_qualifier(&mut self, qualifier: &'a Node<TypeQualifier>) {
        self.follows_body = false;
        self.qualifiers.push(qualifier);
    }

    /// Where the next attribute goes.
    fn next_attributes(&mut self) -> &mut Attributes {
        if self.follows_body { &mut self.of_body } else { &mut self.attributes }
    }
}

/// `ty` with the qualifiers as written.
pub(super) fn qualify<'a>(ty: CType, written: impl IntoIterator<Item = &'a Node<TypeQualifier>>) -> CType {
    written.into_iter().fold(ty, |ty, qualifier| match qualifier.node {
        TypeQualifier::Const => ty.qualified(Qualifiers::CONST),
        TypeQualifier::Restrict => ty.qualified(Qualifiers::RESTRICT),
        TypeQualifier::Volatile => ty.qualified(Qualifiers::VOLATILE),
        TypeQualifier::Atomic => Kind::Unsupported("an atomic type").into(),
        _ => ty,
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn specifiers(&mut self, list: &'a [Node<DeclarationSpecifier>]) -> Lowered<Specifiers> {
        let mut parts = Parts::default();
        for specifier in list {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(ty) => parts.add_type(&ty.node),
                DeclarationSpecifier::TypeQualifier(qualifier) => parts.add_qualifier(qualifier),
                DeclarationSpecifier::Extension(list) => self.attributes(list, parts.next_attributes())?,
                DeclarationSpecifier::StorageClass(class) if class.node != StorageClassSpecifier::ThreadLocal => {
                    parts.storage = Some(class.node.clone());
                }
                DeclarationSpecifier::Alignment(alignment) => {
                    parts.attributes.align = parts.attributes.align.max(match &alignment.node {
                        AlignmentSpecifier::Type(name) => Some(self.type_name(name)?.extent()?.align),
                        AlignmentSpecifier::Constant(bytes) => self.alignment(bytes)?,
                    });
                }
                DeclarationSpecifier::StorageClass(_) | DeclarationSpecifier::Function(_) => {}
            }
        }
        self.assemble(parts)
    }

    pub(super) fn field_specifiers(&mut self, list: &'a [Node<SpecifierQualifier>]) -> Lowered<Specifiers> {
        let mut parts = Parts::default();
        for specifier in list {
            match &specifier.node {
                SpecifierQualifier::TypeSpecifier(ty) => parts.add_type(&ty.node),
                SpecifierQualifier::TypeQualifier(qualifier) => parts.add_qualifier(qualifier),
                SpecifierQualifier::Extension(list) => self.attributes(list, parts.next_attributes())?,
            }
        }
        self.assemble(parts)
    }

    pub(super) fn type_name(&mut self, name: &'a Node<TypeName>) -> Lowered<CType> {
        let specifiers = self.field_specifiers(&name.node.specifiers)?;
        Ok(self.declarator(&specifiers, name.node.declarator.as_ref())?.ty)
    }

    pub(super) fn attributes(&mut self, list: &'a [Node<Extension>], found: &mut Attributes) -> Lowered<()> {
        for extension in list {
            found.rebindable |= matches!(extension.node, Extension::AsmLabel(_));
            let Extension::Attribute(attribute) = &extension.node else { continue };
            match (attribute.name.node.trim_matches('_'), attribute.arguments.first()) {
                ("packed", _) => found.packed = true,
                ("may_alias", _) => found.may_alias = true,
                ("aligned", None) => found.align = found.align.max(Some(16)),
                ("aligned", Some(bytes)) => found.align = found.align.max(self.alignment(bytes)?),
                ("scalar_storage_order" | "ms_struct", _) => found.foreign_layout = true,
                ("weak" | "weakref" | "alias" | "ifunc", _) => found.rebindable = true,
                ("cleanup", _) => found.unsupported = Some("a variable with a `cleanup`"),
                ("vector_size" | "ext_vector_type", _) => found.unsupported = Some("a vector type"),
                ("mode", Some(Node { node: Expression::Identifier(mode), .. })) => {
                    let known =
                        ["QI", "HI", "SI", "DI", "TI"].iter().position(|&m| m == mode.node.name.trim_matches('_'));
                    found.bits = known.map(|log| 8 << log);
                    found.unsupported = known.is_none().then_some("this machine mode");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The alignment that `bytes` asks for. Zero asks for none.
    fn alignment(&mut self, bytes: &'a Node<Expression>) -> Lowered<Option<u64>> {
        match self.constant_int(bytes)? {
            0 => Ok(None),
            bytes @ 1..=MAX_ALIGNMENT if bytes.count_ones() == 1 => Ok(Some(bytes as u64)),
            _ => invalid(format!("an alignment must be a power of two, up to {MAX_ALIGNMENT}")),
        }
    }

    fn assemble(&mut self, parts: Parts<'a>) -> Lowered<Specifiers> {
        let Parts { types, qualifiers, storage, attributes, of_body, .. } = parts;
        let ty = match types[..] {
            [TypeSpecifier::Struct(record)] => self.record(record, &of_body)?,
            [TypeSpecifier::Enum(enumeration)] => self.enumeration(&enumeration.node, &of_body)?,
            [TypeSpecifier::TypedefName(name)] => match self.scopes.get(&name.node.name) {
                Some(Symbol::Type(ty)) => ty.clone(),
                _ if name.node.name == "__builtin_va_list" => Kind::Unsupported("`va_list`").into(),
                _ => return invalid(format!("`{}` is not a type", name.node.name)),
            },
            [TypeSpecifier::TypeOf(operand)] => match &operand.node {
                TypeOf::Type(name) => self.type_name(name)?,
                TypeOf::Expression(Node { node: Expression::Identifier(name), .. })
                    if name.node.name == INITIALIZER =>
                {
                    INFERRED.into()
                }
                TypeOf::Expression(expression) => self.type_of(expression)?,
            },
            _ => basic_type(&types).into(),
        };
        Ok(Specifiers { ty: attributes.apply(qualify(ty, qualifiers)), storage, attributes })
    }

    fn enumeration(&mut self, enumeration: &'a EnumType, attributes: &Attributes) -> Lowered<CType> {
        let tag = enumeration.identifier.as_ref().map(|name| tag_name(&name.node.name));
        if enumeration.enumerators.is_empty()
            && let Some(Symbol::Type(ty)) = tag.as_ref().and_then(|tag| self.scopes.get(tag))
        {
            return Ok(ty.clone());
        }
        let (mut next, mut least, mut greatest) = (0, 0, 0);
        let fitting = |least: i128, greatest: i128, narrowest: u32, signed: bool| {
            let candidates = [8, 16, 32, 64].map(|bits| Int { bits, signed });
            let fits = |int: &Int| int.bits >= narrowest && int.holds(greatest.max(!least) as u128);
            candidates.into_iter().find(fits).unwrap_or(candidates[3])
        };
        let mut wide = Vec::new();
        for enumerator in &enumeration.enumerators {
            let value = enumerator.node.expression.as_ref().map_or(Ok(next), |given| self.constant_int(given))?;
            let int = fitting(value, value, 32, value <= i32::MAX.into());
            self.scopes.declare(&enumerator.node.identifier.node.name, Symbol::Enumerator(value, int));
            wide.extend((int != Int::INT).then_some((&enumerator.node.identifier.node.name, value)));
            (next, least, greatest) = (value.wrapping_add(1), least.min(value), greatest.max(value));
        }
        let int = fitting(least, greatest, if attributes.packed { 8 } else { 32 }, least < 0);
        // Once the list is closed, an enumerator that is no `int` has the enumeration's type.
        wide.into_iter().for_each(|(name, value)| self.scopes.declare(name, Symbol::Enumerator(value, int)));
        let ty = attributes.apply(int.into());
        if let Some(tag) = tag {
            self.scopes.declare(&tag, Symbol::Type(ty.clone()));
        }
        Ok(ty)
    }
}

/// The type that a run of keywords names.
fn basic_type(words: &[&TypeSpecifier]) -> Kind {
    use TypeSpecifier as Word;
    let count = |word: Word| words.iter().filter(|&&other| *other == word).count();
    let has = |word: Word| count(word) > 0;
    let signed = !has(Word::Unsigned);
    match words {
        _ if has(Word::Complex) => Kind::Unsupported("a complex type"),
        [Word::Atomic(_)] => Kind::Unsupported("an atomic type"),
        [Word::TS18661Float(float)] => match (&float.format, float.width) {
            (TS18661FloatFormat::BinaryInterchange, 32) => Kind::Float(Type::F32),
            (TS18661FloatFormat::BinaryInterchange, 64) => Kind::Float(Type::F64),
            _ => Kind::Unsupported("this floating-point type"),
        },
        [Word::Void] => Kind::Void,
        [Word::Bool] => Kind::Bool,
        [Word::Float] => Kind::Float(Type::F32),
        [Word::Double] => Kind::Float(Type::F64),
        [Word::Char] => Kind::Int(Int::CHAR),
        _ if has(Word::Double) => Kind::Unsupported("`long double`"),
        _ if has(Word::Char) => Kind::Int(Int { bits: 8, signed }),
        _ if has(Word::Short) => Kind::Int(Int { bits: 16, signed }),
        _ => Kind::Int(Int { bits: [32, Int::LONG.bits, 64][count(Word::Long).min(2)], signed }),
    }
}
