//! The type, storage class and attributes at the start of a declaration.

use lang_c::ast::{
    AlignmentSpecifier, DeclarationSpecifier, EnumType, Expression, Extension, SpecifierQualifier,
    StorageClassSpecifier, TS18661FloatFormat, TypeName, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::{Lowered, Lowerer, Symbol, invalid};
use crate::frontend::c::ctype::{CType, Int, Kind, Qualifiers};
use crate::ir::Type;

/// The GNU attributes that change a type or a layout.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub packed: bool,
    pub align: Option<u64>,
    may_alias: bool,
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
    attributes: Attributes,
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
                DeclarationSpecifier::TypeSpecifier(ty) => parts.types.push(&ty.node),
                DeclarationSpecifier::TypeQualifier(qualifier) => parts.qualifiers.push(qualifier),
                DeclarationSpecifier::Extension(list) => self.attributes(list, &mut parts.attributes)?,
                DeclarationSpecifier::StorageClass(class) if class.node != StorageClassSpecifier::ThreadLocal => {
                    parts.storage = Some(class.node.clone());
                }
                DeclarationSpecifier::Alignment(alignment) => {
                    parts.attributes.align = Some(match &alignment.node {
                        AlignmentSpecifier::Type(name) => self.type_name(name)?.layout()?.1,
                        AlignmentSpecifier::Constant(bytes) => self.constant_int(bytes)? as u64,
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
                SpecifierQualifier::TypeSpecifier(ty) => parts.types.push(&ty.node),
                SpecifierQualifier::TypeQualifier(qualifier) => parts.qualifiers.push(qualifier),
                SpecifierQualifier::Extension(list) => self.attributes(list, &mut parts.attributes)?,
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
            let Extension::Attribute(attribute) = &extension.node else { continue };
            match (attribute.name.node.trim_matches('_'), attribute.arguments.first()) {
                ("packed", _) => found.packed = true,
                ("may_alias", _) => found.may_alias = true,
                ("aligned", None) => found.align = Some(16),
                ("aligned", Some(bytes)) => found.align = Some(self.constant_int(bytes)? as u64),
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

    fn assemble(&mut self, parts: Parts<'a>) -> Lowered<Specifiers> {
        let Parts { types, qualifiers, storage, attributes } = parts;
        let ty = match types[..] {
            [TypeSpecifier::Struct(record)] => self.record(record, &attributes)?,
            [TypeSpecifier::Enum(enumeration)] => self.enumeration(&enumeration.node, &attributes)?,
            [TypeSpecifier::TypedefName(name)] => match self.scopes.get(&name.node.name) {
                Some(Symbol::Type(ty)) => ty.clone(),
                _ if name.node.name == "__builtin_va_list" => Kind::Unsupported("`va_list`").into(),
                _ => return invalid(format!("`{}` is not a type", name.node.name)),
            },
            [TypeSpecifier::TypeOf(operand)] => match &operand.node {
                TypeOf::Type(name) => self.type_name(name)?,
                TypeOf::Expression(expression) => self.type_of(expression)?,
            },
            _ => basic_type(&types).into(),
        };
        Ok(Specifiers { ty: attributes.apply(qualify(ty, qualifiers)), storage, attributes })
    }

    fn enumeration(&mut self, enumeration: &'a EnumType, attributes: &Attributes) -> Lowered<CType> {
        let tag = enumeration.identifier.as_ref().map(|name| format!("tag {}", name.node.name));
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
        for enumerator in &enumeration.enumerators {
            let value = enumerator.node.expression.as_ref().map_or(Ok(next), |given| self.constant_int(given))?;
            let int = fitting(value, value, 32, value <= i32::MAX.into());
            self.scopes.declare(&enumerator.node.identifier.node.name, Symbol::Enumerator(value, int));
            (next, least, greatest) = (value.wrapping_add(1), least.min(value), greatest.max(value));
        }
        let ty = CType::from(fitting(least, greatest, if attributes.packed { 8 } else { 32 }, least < 0));
        tag.into_iter().for_each(|tag| self.scopes.declare(&tag, Symbol::Type(ty.clone())));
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
