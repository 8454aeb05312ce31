//! The rewriting itself: the outer loop is unrolled, and then the copies of each stretch are chained together.

use super::appender::Appender;
use super::scalars::sole_input;
use super::shape::NestShape;
use super::{Jammed, Nest};
use crate::ir::{BlockId, CloneMap, Flags, Function, Inst, Opcode, Terminator, Type, ValueId, passes};
use crate::loops::Prepared;
use crate::loops::reduction::{Reduction, identity};
use crate::scev::{Emit, Expander};

impl Nest<'_> {
    /// Jams the outermost loop by `factor`, which the nest must [allow](Nest::allows), in a copy of the function.
    pub fn jam<'m>(&self, original: &Prepared<'m>, factor: u32) -> Jammed<'m> {
        let mut jammer =
            Jammer { nest: self, shape: &self.shape, function: self.prepared.function.clone(), copies: Vec::new() };
        (0..factor).for_each(|_| jammer.add_copy());
        jammer.chain_stretches();
        jammer.connect();
        let Jammer { mut function, copies, shape, .. } = jammer;
        let header = copies[0].block(shape.stretches[shape.stretches.len() / 2][0]);
        // What is promised or measured of the iterations of one row says nothing of several rows together.
        if let Some(source) = &mut function[header].source_loop {
            source.hints.ivdep = false;
            source.outcomes.clear();
        }
        passes::canonicalize(&mut function);
        Jammed { prepared: Prepared::new(original.module, function), header }
    }
}

struct Jammer<'a> {
    nest: &'a Nest<'a>,
    shape: &'a NestShape,
    function: Function,
    copies: Vec<CloneMap>,
}

impl Jammer<'_> {
    fn original(&self) -> &Function {
        &self.nest.prepared.function
    }

    fn next_of(&self, phi: ValueId) -> ValueId {
        self.original()[phi].incoming_from(self.shape.latch()).expect("a header phi has an input from the latch")
    }

    /// Adds one outer iteration, without the ways round its inner loops.
    fn add_copy(&mut self) {
        let (shape, original) = (self.shape, &self.nest.prepared.function);
        let mut map = self.carried_into_next_copy();
        let blocks = shape.stretches.concat();
        self.function.clone_blocks(&blocks, &mut map);
        for bypass in &shape.bypasses {
            let target = original.successors(bypass.block)[usize::from(!bypass.enters)];
            self.function[map.block(bypass.block)].terminator = Terminator::Jump(map.block(target));
        }
        for &block in &blocks[1..] {
            for &phi in original.phis(block) {
                for (from, _) in original[phi].incoming().filter(|&(from, _)| !shape.keeps_edge(from, block)) {
                    self.function[map.value(phi)].remove_incoming(map.block(from));
                }
            }
        }
        if !self.copies.is_empty() {
            blocks.iter().for_each(|&block| self.function[map.block(block)].source_loop = None);
            self.nest.scalars.reductions.iter().for_each(|(outer, reduction)| self.split(*outer, reduction, &map));
        }
        self.copies.push(map);
    }

    /// The values of the outer phis after the latest copy, the early ones being computed before its inner loop.
    fn carried_into_next_copy(&mut self) -> CloneMap {
        let (original, mut map) = (&self.nest.prepared.function, CloneMap::default());
        let Some(latest) = self.copies.last() else { return map };
        let (mut ahead, before) = (latest.clone(), latest.block(self.shape.end_of(0)));
        for &value in &self.nest.scalars.ahead {
            match sole_input(original, self.shape, value) {
                Some(input) => _ = ahead.values.insert(value, ahead.value(input)),
                None => _ = self.function.clone_inst(value, before, &mut ahead),
            }
        }
        for &phi in original.phis(self.shape.header()) {
            let source = if self.nest.scalars.early.contains(&phi) { &ahead } else { latest };
            map.values.insert(phi, source.value(self.next_of(phi)));
        }
        map
    }

    /// Starts a copy's reduction from its identity, and adds what the earlier copies reached after the inner loop.
    fn split(&mut self, outer: ValueId, reduction: &Reduction, map: &CloneMap) {
        let (original, shape) = (&self.nest.prepared.function, self.shape);
        let ty = original[outer].ty;
        let neutral = self.function.constant(ty, identity(reduction.opcode, ty).expect("a reduction has an identity"));
        self.function[map.value(reduction.phi)].set_incoming(map.block(shape.end_of(0)), neutral);
        for &value in &reduction.chain {
            self.function[map.value(value)].flags &= Flags::REASSOCIATE | Flags::CONTRACT;
        }
        let (exit, from) = (shape.stretches[2][0], map.block(shape.end_of(1)));
        for &result in original.phis(exit).iter().filter(|&&phi| original[phi].args[0] == reduction.next) {
            let (result, exit) = (map.value(result), map.block(exit));
            self.function[exit].insts.retain(|&value| value != result);
            let partial = self.function.add_phi(exit, ty, &[(from, map.value(reduction.next))]);
            let position = self.function.phis(exit).len();
            self.function[result] =
                Inst { block: Some(exit), ..Inst::pure(reduction.opcode, ty, &[map.value(outer), partial]) };
            self.function[exit].insts.insert(position, result);
        }
    }

    /// Runs each stretch of every copy before the next stretch of any. The first copy's blocks get all the phis.
    fn chain_stretches(&mut self) {
        let (first, last) = (&self.copies[0], &self.copies[self.copies.len() - 1]);
        for (index, stretch) in self.shape.stretches.iter().enumerate() {
            let (entry, end) = (stretch[0], self.shape.end_of(index));
            for pair in self.copies.windows(2) {
                self.function[pair[0].block(end)].terminator = Terminator::Jump(pair[1].block(entry));
            }
            let targets = self.nest.prepared.function.successors(end).iter().map(|&target| first.block(target));
            self.function[last.block(end)]
                .terminator
                .successors_mut()
                .iter_mut()
                .zip(targets)
                .for_each(|(to, target)| *to = target);
            let mut phis = Vec::new();
            for copy in self.copies.iter().filter(|_| index > 0) {
                for &from in self.nest.prepared.flow.cfg.predecessors(entry) {
                    self.function.rename_predecessor(copy.block(entry), copy.block(from), last.block(from));
                }
                let count = self.function.phis(copy.block(entry)).len();
                phis.extend(self.function[copy.block(entry)].insts.drain(..count));
            }
            phis.append(&mut self.function[first.block(entry)].insts);
            self.function.adopt(first.block(entry), phis);
        }
    }

    /// Puts the jammed nest before the original, which takes what is left over, or all of it if a guard fails.
    fn connect(&mut self) {
        let (shape, original, factor) = (self.shape, &self.nest.prepared.function, self.copies.len() as i128);
        let [refused, after, rest] = [(); 3].map(|()| self.function.add_block());
        let (entry, groups) = self.add_guards(refused);
        let (first, last) = (&self.copies[0], &self.copies[self.copies.len() - 1]);
        let (header, latch) = (first.block(shape.header()), last.block(shape.latch()));
        self.function[entry].terminator = Terminator::Jump(header);
        self.function[refused].terminator = Terminator::Jump(rest);
        self.function[rest].terminator = Terminator::Jump(shape.header());
        let trips = self.nest.lasts[0].clone() + 1;
        let has_remainder = trips.divisor() % factor != 0;
        self.function[after].terminator =
            if has_remainder { self.function[latch].terminator.clone() } else { Terminator::Jump(shape.exit) };
        self.function.redirect_edge(after, header, rest);
        for &phi in original.phis(shape.header()) {
            let start = self.function[phi].remove_incoming(shape.preheader).expect("a header phi has a start");
            let next = last.value(self.next_of(phi));
            let resumed = self.function.add_phi(
                rest,
                original[phi].ty,
                &[(refused, start), (after, next)][..1 + usize::from(has_remainder)],
            );
            self.function[phi].set_incoming(rest, resumed);
            let own = &mut self.function[first.value(phi)];
            [shape.preheader, first.block(shape.latch())].into_iter().for_each(|from| _ = own.remove_incoming(from));
            [(entry, start), (latch, next)].into_iter().for_each(|(from, input)| own.set_incoming(from, input));
        }
        for &phi in original.phis(shape.exit) {
            self.function[phi].set_incoming(after, last.value(original[phi].args[0]));
        }
        let left = self.function.add_phi(header, Type::I64, &[(entry, groups)]);
        let mut out = Appender { function: &mut self.function, block: latch };
        let one = out.int(Type::I64, 1);
        let fewer = out.apply(Opcode::Sub, Type::I64, &[left, one]);
        let goes_on = out.is_nonzero(fewer);
        self.function[left].set_incoming(latch, fewer);
        self.function[latch].terminator = Terminator::branch(goes_on, header, after);
    }

    /// Tests all that the jammed nest assumes. Returns the block where it holds, and the number of whole groups.
    fn add_guards(&mut self, refused: BlockId) -> (BlockId, ValueId) {
        let (nest, factor) = (self.nest, self.copies.len() as i128);
        let mut out = Appender { function: &mut self.function, block: self.shape.preheader };
        // These come first, since the analysis took them for granted.
        for bypass in &self.shape.bypasses {
            out.require(bypass.condition, bypass.enters, refused);
        }
        let trips = Expander::new(&nest.scev, &mut out).expand(&(nest.lasts[0].clone() + 1), Type::I64);
        let groups = out.divide(trips, factor);
        let any = out.is_nonzero(groups);
        let holds = Expander::new(&nest.scev, &mut out).all(&nest.predicates);
        let all = holds.map_or(any, |holds| out.apply(Opcode::And, Type::BOOL, &[any, holds]));
        out.require(all, true, refused);
        (out.block, groups)
    }
}
