//! Byte memory made of separate objects, with unmapped gaps between them.

use std::ops::Range;

use index_vec::IndexVec;

use super::{Environment, Trap};
use crate::ir::{Access, Datum, GlobalId, Layout, Module, Type};

/// The most that all objects may hold together.
const CAPACITY: u64 = 1 << 28;
/// What each object counts for beyond its bytes, so that empty ones cannot be made without end.
const OVERHEAD: u64 = 64;

/// Memory in which any access outside an object traps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    layout: Layout,
    /// Each object's address and bytes, in order of address.
    objects: Vec<(u64, Vec<u8>)>,
    globals: IndexVec<GlobalId, u64>,
    used: u64,
}

impl Memory {
    /// Memory that holds the globals of `module`, initialised. One of unknown size is empty.
    pub fn new(module: &Module) -> Result<Memory, Trap> {
        let mut memory = Memory { layout: module.layout, objects: Vec::new(), globals: IndexVec::new(), used: 0 };
        for global in &module.globals {
            let address = memory.allocate(global.size.unwrap_or(0))?;
            let initial = global.initializer.as_deref().unwrap_or_default();
            memory.bytes_mut(address, initial.len() as u64)?.copy_from_slice(initial);
            memory.globals.push(address);
        }
        let pointer = module.layout.pointer();
        for (id, global) in module.globals.iter_enumerated() {
            for relocation in &global.relocations {
                let target =
                    Datum::int(pointer, i128::from(memory.globals[relocation.target]) + i128::from(relocation.addend));
                memory.store(memory.globals[id] + relocation.offset, pointer, &target, Access::default())?;
            }
        }
        Ok(memory)
    }

    /// The `count` bytes at `address`.
    pub fn bytes(&self, address: u64, count: u64) -> Result<&[u8], Trap> {
        let (object, range) = self.locate(address, count)?;
        Ok(&self.objects[object].1[range])
    }

    /// The `count` bytes at `address`, for writing.
    pub fn bytes_mut(&mut self, address: u64, count: u64) -> Result<&mut [u8], Trap> {
        let (object, range) = self.locate(address, count)?;
        Ok(&mut self.objects[object].1[range])
    }

    fn locate(&self, address: u64, bytes: u64) -> Result<(usize, Range<usize>), Trap> {
        let found = self.objects.partition_point(|&(base, _)| base <= address).checked_sub(1).and_then(|object| {
            let (base, contents) = &self.objects[object];
            let end = (address - base).checked_add(bytes).filter(|&end| end <= contents.len() as u64)?;
            Some((object, (address - base) as usize..end as usize))
        });
        found.ok_or(Trap::OutOfBounds { address, bytes })
    }
}

impl Environment for Memory {
    fn load(&mut self, address: u64, ty: Type, _: Access) -> Result<Datum, Trap> {
        Ok(self.layout.decode(ty, self.bytes(address, ty.bytes())?))
    }

    fn store(&mut self, address: u64, ty: Type, value: &Datum, _: Access) -> Result<(), Trap> {
        let layout = self.layout;
        layout.encode(ty, value, self.bytes_mut(address, ty.bytes())?);
        Ok(())
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64, Trap> {
        self.used = bytes.checked_add(self.used + OVERHEAD).filter(|&used| used <= CAPACITY).ok_or(Trap::Exhausted)?;
        let end = self.objects.last().map_or(0, |(base, contents)| base + contents.len() as u64);
        // So wide that no likely subscript reaches another object, yet leaving room for thousands of them.
        let gap = 1 << (self.layout.pointer_bits / 2);
        let address = end.next_multiple_of(gap) + gap;
        if self.layout.pointer().wrap((address + bytes).into()) != (address + bytes).into() {
            return Err(Trap::Exhausted);
        }
        self.objects.push((address, vec![0; bytes as usize]));
        Ok(address)
    }

    fn global_address(&mut self, global: GlobalId) -> u64 {
        self.globals[global]
    }
}
