//! Declarations of types, globals and local variables.

use lang_c::ast::{Declaration, Initializer, StorageClassSpecifier};
use lang_c::span::{Node, Span};

use super::initializers::Piece;
use super::specifiers::INFERRED;
use super::{Fault, Lowered, Lowerer, Place, Symbol, invalid, unsupported};
use crate::frontend::c::ctype::{CType, Kind, LAYOUT, Length, Qualifiers};
use crate::ir::{Datum, Global, GlobalId, Op, Opcode, Relocation, Type, ValueId};

impl<'a> Lowerer<'a> {
    pub(super) fn declaration(&mut self, declaration: &'a Node<Declaration>) -> Lowered<()> {
        use StorageClassSpecifier::{Extern, Static, Typedef};
        let specifiers = self.specifiers(&declaration.node.specifiers)?;
        for Node { node: item, span } in &declaration.node.declarators {
            self.locate(*span);
            let declared = self.declarator(&specifiers, Some(&item.declarator))?;
            let (name, ty, initializer) = (declared.name.unwrap_or_default(), declared.ty, item.initializer.as_ref());
            let is_linked =
                self.scopes.depth() == 0 || specifiers.storage == Some(Extern) || matches!(ty.kind, Kind::Function(_));
            if declared.attributes.rebindable && is_linked {
                self.dialect.rebindable.insert(name.into());
            }
            match &specifiers.storage {
                // An alignment on a type name would change the layout of every structure that uses it.
                Some(Typedef)
                    if declared
                        .attributes
                        .align
                        .is_some_and(|bytes| ty.extent().is_ok_and(|own| own.align != bytes)) =>
                {
                    self.scopes.declare(name, Symbol::Type(Kind::Unsupported("a type with its own alignment").into()));
                }
                Some(Typedef) => self.scopes.declare(name, Symbol::Type(ty)),
                _ if matches!(ty.kind, Kind::Function(_)) => self.scopes.declare(name, Symbol::Function(ty)),
                Some(Extern) if initializer.is_none() => self.declare_global(name, ty, 0).map(drop)?,
                storage if self.scopes.depth() == 0 || *storage == Some(Static) => {
                    self.define_global(name, ty, initializer)?
                }
                _ if ty.kind == INFERRED => self.define_inferred(name, initializer)?,
                _ => self.define_local(name, ty, initializer)?,
            }
        }
        Ok(())
    }

    /// Declares `name` as the global of that name if `depth` is that of the file, or else as a block's own.
    fn declare_global(&mut self, name: &str, mut ty: CType, depth: usize) -> Lowered<GlobalId> {
        let earlier = self.scopes.get_at(name, depth);
        let id = match earlier {
            Some(Symbol::Global(id, earlier)) => {
                ty = if ty.extent().is_ok() { ty } else { earlier.clone() };
                *id
            }
            _ if depth == 0 => self.linked_global(name),
            _ => self.source.module.globals.push(Global { name: name.into(), ..Global::default() }),
        };
        if self.scopes.depth() == 0 {
            self.declared_at.entry(id).or_insert(self.offset);
        }
        let global = &mut self.source.module.globals[id];
        global.size = ty.extent().ok().map(|extent| extent.size);
        global.constant = ty.is(Qualifiers::CONST) && !ty.is(Qualifiers::VOLATILE);
        self.scopes.declare(name, Symbol::Global(id, ty));
        Ok(id)
    }

    /// The one global that has this name for the linker.
    pub(super) fn linked_global(&mut self, name: &str) -> GlobalId {
        let new = || self.source.module.globals.push(Global { name: name.into(), ..Global::default() });
        *self.linked.entry(name.into()).or_insert_with(new)
    }

    fn define_global(&mut self, name: &str, mut ty: CType, initializer: Option<&'a Node<Initializer>>) -> Lowered<()> {
        let id = self.declare_global(name, ty.clone(), self.scopes.depth())?;
        let Some(initializer) = initializer else {
            self.source.module.globals[id].initializer.get_or_insert_default();
            return Ok(());
        };
        self.source.module.globals[id].initializer = None;
        let pieces = self.unevaluated(|this| this.initializer(&mut ty, initializer));
        self.declare_global(name, ty, self.scopes.depth())?;
        match pieces.and_then(|pieces| self.image(&pieces)) {
            Ok((bytes, relocations)) => {
                let global = &mut self.source.module.globals[id];
                (global.initializer, global.relocations) = (Some(bytes), relocations);
                Ok(())
            }
            // The contents stay unknown, like those of a global from another file.
            Err(Fault::Unsupported(_)) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    /// The bytes and addresses that constant pieces amount to.
    fn image(&mut self, pieces: &[Piece]) -> Lowered<(Vec<u8>, Vec<Relocation>)> {
        let (mut bytes, mut relocations) = (Vec::new(), Vec::new());
        for Piece { field, value } in pieces {
            let ty = field.ty.ir();
            if !field.ty.is_scalar() {
                return unsupported("this initializer");
            }
            let target = self.images.place(&mut bytes, field.offset, ty.bytes())?;
            match (self.frame.code.function.as_constant(value.id), field.bits) {
                (Some(datum), None) => LAYOUT.encode(ty, datum, target),
                (Some(datum), Some(bits)) => {
                    let placed = |value: u128| Type::int(bits.width).wrap(value) << bits.shift;
                    let merged = LAYOUT.decode(ty, target).bits() & !placed(u128::MAX) | placed(datum.bits());
                    LAYOUT.encode(ty, &Datum::Scalar(merged), target);
                }
                (None, _) => {
                    let (target, addend) = self.constant_address(value.id).ok_or("this initializer")?;
                    relocations.push(Relocation { offset: field.offset, target, addend });
                }
            }
        }
        Ok((bytes, relocations))
    }

    /// The global that `address` points into, and how far.
    pub(super) fn constant_address(&self, mut address: ValueId) -> Option<(GlobalId, i64)> {
        let function = &self.frame.code.function;
        let mut offset = 0_i64;
        loop {
            let inst = &function[address];
            match inst.op {
                Op::Global(global) => return Some((global, offset)),
                Op::Pure(Opcode::PtrAdd) => offset = offset.wrapping_add(function.as_int(inst.args[1])? as i64),
                _ => return None,
            }
            address = inst.args[0];
        }
    }

    fn define_local(&mut self, name: &str, mut ty: CType, initializer: Option<&'a Node<Initializer>>) -> Lowered<()> {
        let sized_by_initializer = matches!(ty.kind, Kind::Array(_, Length::Unknown));
        // An object of an unsupported type needs no size, since every use of it is unsupported too.
        let bytes = self.size_of(&ty).unwrap_or_else(|_| self.code().function.int(LAYOUT.offset(), 0));
        let address = self.allocate(bytes, Some(name));
        self.scopes.declare(name, Symbol::Local(Place::new(address, ty.clone())));
        let span = initializer.map_or(Span::span(self.offset, self.offset), |initializer| initializer.span);
        let failed = self.recover(span, Type::VOID, |this| {
            let initializer = match (initializer, &ty.kind) {
                (Some(initializer), _) => initializer,
                // One with a `cleanup` does something even if it is never used.
                (None, &Kind::Unsupported(what)) => return unsupported(what),
                (None, _) => return Ok(()),
            };
            let pieces = this.initializer(&mut ty, initializer)?;
            if sized_by_initializer {
                this.code().function[address].args[0] = this.size_of(&ty)?;
                this.scopes.declare(name, Symbol::Local(Place::new(address, ty.clone())));
            }
            this.initialize(&Place::new(address, ty), pieces)
        })?;
        if let Some(stand_in) = failed {
            self.code().function[stand_in].args.push(address);
        }
        Ok(())
    }

    /// Defines a variable of `__auto_type`.
    fn define_inferred(&mut self, name: &str, initializer: Option<&'a Node<Initializer>>) -> Lowered<()> {
        let Some(Node { node: Initializer::Expression(expression), span }) = initializer else {
            return invalid("`__auto_type` needs an expression to take its type from");
        };
        let failed = self.recover(*span, Type::VOID, |this| {
            let value = this.value(expression)?;
            let bytes = this.size_of(&value.ty)?;
            let place = Place::new(this.allocate(bytes, Some(name)), value.ty.kind.clone().into());
            this.store(&place, value)?;
            this.scopes.declare(name, Symbol::Local(place));
            Ok(())
        })?;
        failed.map_or(Ok(()), |_| self.define_local(name, INFERRED.into(), None))
    }
}
