//! Finds room in a long table without looking at the same full slots again and again.

use index_vec::IndexVec;

use super::ModuloTable;
use crate::problem::{ClassId, Cycle, Direction};

/// Below this II, looking at every slot is quicker.
const LONG_II: u32 = 128;
/// How many slots are simply tried before the search turns to what it remembers.
const NEARBY: Cycle = 8;
/// The most distinct tables that are remembered for.
const MAX_SHAPES: usize = 256;

/// What is known of all the classes that have the same requests.
struct Shape {
    class: ClassId,
    /// The guard bits of all its requests, and their greatest offset.
    guards: u64,
    reach: u32,
    /// A bit for each slot in which it is known not to fit.
    full: Vec<u64>,
}

/// The slots of one table in which ops have been seen not to fit. It must hear of every release.
#[derive(Default)]
pub struct FullSlots {
    shapes: Vec<Shape>,
    shape_of: IndexVec<ClassId, Option<u8>>,
}

impl FullSlots {
    /// The same as [`ModuloTable::first_fit`].
    #[inline(always)]
    pub fn first_fit(
        &mut self,
        table: &ModuloTable,
        class: ClassId,
        from: Cycle,
        to: Cycle,
        direction: Direction,
    ) -> Option<Cycle> {
        if table.ii() < LONG_II {
            return table.first_fit(class, from, to, direction);
        }
        let last_step = to.saturating_sub(from).saturating_mul(direction.sign()).min(Cycle::from(table.ii()) - 1);
        self.search(table, class, from, last_step, direction)
    }

    fn search(
        &mut self,
        table: &ModuloTable,
        class: ClassId,
        from: Cycle,
        last_step: Cycle,
        direction: Direction,
    ) -> Option<Cycle> {
        let (time, requests) = (|step: Cycle| from + direction.sign() * step, table.requests(class));
        let nearby = table.first_fit(class, from, time(last_step.clamp(-1, NEARBY)), direction);
        if nearby.is_some() || last_step <= NEARBY {
            return nearby;
        }
        let Some(Shape { full, .. }) = self.shape(table, class) else {
            return table.first_fit(class, from, time(last_step), direction);
        };
        let (mut step, mut obstacle) = (NEARBY + 1, 0_usize);
        while step <= last_step {
            let slot = table.slot(time(step));
            let (word, bit) = (&mut full[slot as usize / 64], slot % 64);
            // What was in the way of a long use is still so one slot on, at the next request.
            let (known, suspect) = match direction {
                Direction::Forward => ((*word >> bit).trailing_ones(), obstacle.saturating_sub(1)),
                Direction::Backward => ((*word << (63 - bit)).leading_ones(), (obstacle + 1).min(requests.len() - 1)),
            };
            if known == 0 {
                let mut indices = [suspect].into_iter().chain(direction.reversed().indices(requests.len()));
                let Some(index) = indices.find(|&index| table.overuse(&requests[index], slot) != 0) else {
                    return Some(time(step));
                };
                (obstacle, *word) = (index, *word | 1 << bit);
            }
            step += Cycle::from(known.max(1));
        }
        None
    }

    fn shape(&mut self, table: &ModuloTable, class: ClassId) -> Option<&mut Shape> {
        self.shape_of.resize(self.shape_of.len().max(class.index() + 1), None);
        if self.shape_of[class].is_none() {
            let requests = table.requests(class);
            let known = self.shapes.iter().position(|shape| table.requests(shape.class) == requests);
            if known.is_none() && self.shapes.len() < MAX_SHAPES {
                let (guards, reach) = extent(table, class);
                self.shapes.push(Shape { class, guards, reach, full: vec![0; table.ii().div_ceil(64) as usize] });
                self.shape_of[class] = Some((self.shapes.len() - 1) as u8);
            } else {
                self.shape_of[class] = known.map(|index| index as u8);
            }
        }
        self.shapes.get_mut(usize::from(self.shape_of[class]?))
    }

    /// Forgets whatever the op of this class in `slot`, which has been released, may have been the cause of.
    #[inline]
    pub fn on_release(&mut self, table: &ModuloTable, class: ClassId, slot: u32) {
        if self.shapes.is_empty() {
            return;
        }
        let (guards, reach) = extent(table, class);
        for shape in self.shapes.iter_mut().filter(|shape| shape.guards & guards != 0) {
            for time in Cycle::from(slot) - Cycle::from(shape.reach)..=Cycle::from(slot + reach) {
                let slot = table.slot(time);
                shape.full[slot as usize / 64] &= !(1 << (slot % 64));
            }
        }
    }

    /// Forgets everything, for a table that has been cleared.
    pub fn clear(&mut self) {
        self.shapes.iter_mut().for_each(|shape| shape.full.fill(0));
    }
}

/// The guard bits of all a class's requests, in whichever word, and their greatest offset.
fn extent(table: &ModuloTable, class: ClassId) -> (u64, u32) {
    table
        .requests(class)
        .iter()
        .fold((0, 0), |(guards, reach), request| (guards | request.guards, reach.max(request.offset)))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::modulo::Instance;
    use crate::problem::Problem;
    use crate::resources::Use;

    #[test]
    fn it_finds_what_a_plain_scan_finds() {
        for seed in 0..20 {
            let (mut random, mut problem) = (Rng::with_seed(seed), Problem::new("long"));
            let units = [problem.add_resource("a", 1), problem.add_resource("b", 1)];
            for name in 0..6 {
                let uses =
                    units.map(|resource| Use { resource, start: random.u32(..9), cycles: random.u32(1..5), units: 1 });
                let class = problem.add_class("", 1, uses.into_iter().skip(name % 2));
                problem.add_op(name.to_string(), class);
            }
            let instance = Instance::new(&problem).unwrap();
            let (mut table, mut full) = (ModuloTable::new(&instance, random.u32(LONG_II..300)), FullSlots::default());
            let mut placed = Vec::new();
            for _ in 0..600 {
                let (class, from) = (ClassId::new(random.usize(..6)), random.i64(-400..400));
                let direction = if random.bool() { Direction::Forward } else { Direction::Backward };
                let to = from + direction.sign() * random.i64(-2..500);
                let time = full.first_fit(&table, class, from, to, direction);
                assert_eq!(time, table.first_fit(class, from, to, direction), "seed {seed}");
                if let Some(time) = time {
                    table.reserve(class, table.slot(time));
                    placed.push((class, table.slot(time)));
                } else if !placed.is_empty() {
                    let (class, slot) = placed.swap_remove(random.usize(..placed.len()));
                    table.release(class, slot);
                    full.on_release(&table, class, slot);
                }
            }
            assert!(!full.shapes.is_empty());
        }
    }
}
