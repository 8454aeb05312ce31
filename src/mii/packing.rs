//! The packing bound: with multi-cycle tables, the ops may not fit in an II even with no edge at all.
//!
//! An exhaustive search fills the slots of a few resources in order, choosing how many ops of each shape
//! start in each. It abandons a branch that idles more units than the totals allow, and remembers dead ends.

use rustc_hash::FxHashSet;

use super::Demand;
use crate::problem::Problem;
use crate::resources::{ResourceId, Use};

/// The most slots times resources, and the most ops, of one search. Together they bound its recursion.
const MAX_CELLS: usize = 1024;
const MAX_OPS: u32 = 1024;
/// The most resources considered, the busiest first.
const MAX_RESOURCES: usize = 6;

/// The uses of `resources` alone cannot be packed into `ii` slots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackingWitness {
    /// The II that is refuted. Smaller ones are not.
    pub ii: u32,
    /// The resources that suffice to refute it.
    pub resources: Vec<ResourceId>,
}

impl PackingWitness {
    /// The argument in words.
    pub fn describe(&self, problem: &Problem) -> String {
        let names: Vec<_> = self.resources.iter().map(|&id| format!("`{}`", problem.resources[id].name)).collect();
        format!("the ops' uses of {} cannot be packed into {} slots, whatever the edges", names.join(" and "), self.ii)
    }

    /// Whether a search of these resources, with no budget, again finds no packing.
    pub fn holds(&self, problem: &Problem) -> bool {
        let packer = Packer::new(problem, &Demand::new(problem), &self.resources, self.ii);
        packer.and_then(|mut packer| packer.fits(&mut { u64::MAX })) == Some(false)
    }
}

/// Tries the busiest resources singly, in pairs and in threes, and takes the steps from `budget`.
pub fn packing_refutes(problem: &Problem, demand: &Demand, ii: u32, budget: &mut u64) -> Option<PackingWitness> {
    let utilisation = |id: ResourceId| demand.utilisation(problem, id, ii);
    let mut busy: Vec<ResourceId> = demand.totals.indices().filter(|&id| utilisation(id) > 0.5).collect();
    busy.sort_by(|&a, &b| utilisation(b).total_cmp(&utilisation(a)));
    busy.truncate(MAX_RESOURCES);
    let mut subsets: Vec<u32> = (1..1 << busy.len()).filter(|set: &u32| set.count_ones() <= 3).collect();
    subsets.sort_by_key(|set| set.count_ones());
    for set in subsets {
        let resources: Vec<_> = (0..busy.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| busy[bit]).collect();
        let share = *budget / 2;
        let mut left = share;
        let fits = Packer::new(problem, demand, &resources, ii).and_then(|mut packer| packer.fits(&mut left));
        *budget -= share - left;
        if fits == Some(false) {
            return Some(PackingWitness { ii, resources });
        }
    }
    None
}

/// What an op holds of one resource in one cycle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    /// Counted from the op's first use.
    cycle: usize,
    /// An index among the chosen resources.
    resource: usize,
    units: u32,
}

/// Ops that look alike on the chosen resources.
struct Shape {
    cells: Vec<Cell>,
    left: u32,
}

struct Packer {
    ii: usize,
    shapes: Vec<Shape>,
    /// Free units, by slot and then resource.
    free: Vec<u32>,
    /// For each resource, how many more unit-cycles may stay idle.
    spare: Vec<i64>,
    /// Slots below this can still be reached by ops that wrap around.
    overhang: usize,
    dead_ends: FxHashSet<Box<[u32]>>,
    key: Vec<u32>,
}

impl Packer {
    /// `None` if the search would be too large.
    fn new(problem: &Problem, demand: &Demand, resources: &[ResourceId], ii: u32) -> Option<Self> {
        if resources.len() * ii as usize > MAX_CELLS {
            return None;
        }
        let (mut shapes, mut ops) = (Vec::<Shape>::new(), 0);
        for (class, &left) in problem.classes.iter().zip(&demand.ops).filter(|(_, ops)| **ops > 0) {
            let cells = cells(&class.table.uses, resources);
            // An op that holds one unit for one cycle fits in any hole, and the totals leave enough holes.
            if matches!(cells[..], [] | [Cell { units: 1, .. }]) {
                continue;
            }
            ops += left;
            if ops > MAX_OPS {
                return None;
            }
            match shapes.iter_mut().find(|shape| shape.cells == cells) {
                Some(shape) => shape.left += left,
                None => shapes.push(Shape { cells, left }),
            }
        }
        shapes.sort_by_key(|shape| std::cmp::Reverse(shape.cells.len()));
        let counts: Vec<u32> = resources.iter().map(|&id| problem.resources[id].count).collect();
        let mut spare: Vec<i64> = counts.iter().map(|&count| i64::from(count) * i64::from(ii)).collect();
        for shape in &shapes {
            shape.cells.iter().for_each(|cell| spare[cell.resource] -= i64::from(cell.units) * i64::from(shape.left));
        }
        let overhang = shapes.iter().flat_map(|shape| &shape.cells).map(|cell| cell.cycle).max().unwrap_or(0);
        let (ii, free) = (ii as usize, counts.repeat(ii as usize));
        Some(Self { ii, shapes, free, spare, overhang, dead_ends: FxHashSet::default(), key: Vec::new() })
    }

    /// Whether the shapes can be packed; `None` if the budget runs out.
    fn fits(&mut self, budget: &mut u64) -> Option<bool> {
        if self.shapes.is_empty() {
            return Some(true);
        }
        // Any packing can be turned until one op of the first shape starts in slot 0.
        if self.take(0, 0) { self.fill(0, 0, budget) } else { Some(false) }
    }

    /// Decides the ops of `shape` and later shapes that start in `slot`, and then the later slots.
    fn fill(&mut self, slot: usize, shape: usize, budget: &mut u64) -> Option<bool> {
        *budget = budget.checked_sub(16)?;
        for next in shape..self.shapes.len() {
            if self.take(next, slot) {
                let fits = self.fill(slot, next, budget);
                self.give_back(next, slot, self.shapes[next].cells.len());
                self.shapes[next].left += 1;
                if fits != Some(false) {
                    return fits;
                }
            }
        }
        self.close(slot, budget)
    }

    fn close(&mut self, slot: usize, budget: &mut u64) -> Option<bool> {
        let is_done = self.shapes.iter().all(|shape| shape.left == 0);
        if is_done || slot + 1 == self.ii {
            return Some(is_done);
        }
        self.charge_idle(slot, -1);
        let fits = if self.spare.iter().all(|&spare| spare >= 0) { self.enter(slot + 1, budget) } else { Some(false) };
        self.charge_idle(slot, 1);
        fits
    }

    fn enter(&mut self, slot: usize, budget: &mut u64) -> Option<bool> {
        let (width, wrapped) = (self.spare.len(), self.overhang.min(slot));
        self.key.clear();
        self.key.push(slot as u32);
        self.key.extend(self.shapes.iter().map(|shape| shape.left));
        self.key.extend_from_slice(&self.free[..wrapped * width]);
        self.key.extend_from_slice(&self.free[slot * width..(slot + self.overhang).min(self.ii) * width]);
        *budget = budget.checked_sub(20 + self.key.len() as u64)?;
        if self.dead_ends.contains(&self.key[..]) {
            return Some(false);
        }
        let key = self.key[..].into();
        let fits = self.fill(slot, 0, budget);
        if fits == Some(false) {
            self.dead_ends.insert(key);
        }
        fits
    }

    /// Adds `sign` times the units that nothing can take any more once `slot` is closed.
    fn charge_idle(&mut self, slot: usize, sign: i64) {
        let width = self.spare.len();
        for (resource, spare) in self.spare.iter_mut().enumerate() {
            let cycles = self
                .shapes
                .iter()
                .flat_map(|shape| &shape.cells)
                .filter(|cell| cell.resource == resource)
                .map(|cell| cell.cycle);
            let (first, last) =
                cycles.fold((usize::MAX, 0), |(first, last), cycle| (cycle.min(first), cycle.max(last)));
            // The cell that only ops starting from slot 0 to this one can reach.
            if let Some(cell) = slot.checked_add(first).filter(|&cell| cell >= last && cell < self.ii) {
                *spare += sign * i64::from(self.free[cell * width + resource]);
            }
        }
    }

    fn take(&mut self, shape: usize, slot: usize) -> bool {
        let Shape { cells, left } = &mut self.shapes[shape];
        if *left == 0 {
            return false;
        }
        for (taken, &Cell { cycle, resource, units }) in cells.iter().enumerate() {
            let free = &mut self.free[(slot + cycle) % self.ii * self.spare.len() + resource];
            let Some(rest) = free.checked_sub(units) else {
                self.give_back(shape, slot, taken);
                return false;
            };
            *free = rest;
        }
        *left -= 1;
        true
    }

    fn give_back(&mut self, shape: usize, slot: usize, cells: usize) {
        for &Cell { cycle, resource, units } in &self.shapes[shape].cells[..cells] {
            self.free[(slot + cycle) % self.ii * self.spare.len() + resource] += units;
        }
    }
}

/// The cells of `uses` on `resources`, sorted, with cycles counted from the first.
fn cells(uses: &[Use], resources: &[ResourceId]) -> Vec<Cell> {
    let mut cells = Vec::new();
    for held in uses.iter().filter(|held| held.units > 0) {
        let Some(index) = resources.iter().position(|&id| id == held.resource) else { continue };
        cells.extend((held.start..held.end()).map(|cycle| Cell {
            cycle: cycle as usize,
            resource: index,
            units: held.units,
        }));
    }
    cells.sort_unstable();
    let first = cells.first().map_or(0, |cell| cell.cycle);
    cells.iter_mut().for_each(|cell| cell.cycle -= first);
    cells
}
