//! Distance vectors of two accesses into one object, by splitting the difference of their addresses into strides.

use smallvec::{SmallVec, smallvec};

use super::Site;
use crate::scev::{Conditional, Interval, Linear, Poly, Predicate, Scev, Sign};

/// A constant stride of at least this many accesses is taken for a row, which a guard may keep subscripts within.
const LEAST_ROW: i128 = 3;

/// For each loop of a nest from the outermost in, the iteration of one access less that of another when they meet.
pub type Distances = SmallVec<[Interval; 3]>;

/// Whether accesses that move alike may be apart by more than whole strides and a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Offset {
    /// No.
    Constant,
    /// Yes, if that is less than a stride, as between the two ends of a butterfly.
    Interleaved,
}

/// The distances from `a` to `b`, or none if they never meet. It gives up on accesses that share no stride.
/// Strides are taken not to carry an access round the address space.
pub(super) fn distances(
    scev: &mut Scev,
    a: &Site,
    b: &Site,
    lasts: &[Option<Poly>],
    bits: u32,
    offset: Offset,
) -> Option<Conditional<Option<Distances>>> {
    let (from, to) = (a.linear.as_ref()?, b.linear.as_ref()?);
    // They meet when the address of `b` less that of `a` is within these bounds.
    let touching =
        Interval::new(1 - b.bytes() - b.scatter.hi + a.scatter.lo, a.bytes() - 1 + a.scatter.hi - b.scatter.lo);
    let mut shared: Vec<usize> =
        (0..lasts.len()).filter(|&l| from.steps[l] == to.steps[l] && !from.steps[l].is_zero()).collect();
    shared.sort_by_key(|&level| std::cmp::Reverse(coarseness(&from.steps[level])));
    let mut rest = (&to.start - &from.start).reduced(bits);
    let mut strides = Vec::new();
    for &level in &shared {
        let (quotient, remainder) = rest.divide(&from.steps[level])?;
        strides.push(Stride { level, step: &from.steps[level], quotient, before: rest, after: remainder.clone() });
        rest = remainder;
    }
    let is_uniform = from.steps == to.steps;
    let is_variable = is_uniform && rest.as_constant().is_none();
    if is_variable != (offset == Offset::Interleaved) || shared.is_empty() && (is_variable || !is_uniform) {
        return None;
    }
    let mut solver = Solver { scev, from, to, lasts, bits, touching, predicates: Vec::new() };
    let mut vector: Distances = smallvec![Interval::ALL; lasts.len()];
    for (index, stride) in strides.iter().enumerate() {
        let is_finest = is_uniform && index + 1 == strides.len();
        if let (true, Some(step), Some(offset)) = (is_finest, stride.step.as_constant(), stride.before.as_constant()) {
            let meeting = multiples_within(step, touching + Interval::point(-offset));
            let value = meeting.map(|range| {
                vector[stride.level] = range;
                vector
            });
            return Some(Conditional { value, predicates: solver.predicates });
        }
        if solver.isolate(stride, &strides[index + 1..]).is_none() {
            return (index > 0).then_some(Conditional { value: Some(vector), predicates: solver.predicates });
        }
        vector[stride.level] = Interval::point(-stride.quotient);
    }
    let misses = match rest.as_constant() {
        Some(offset) => is_uniform && !touching.contains(Interval::point(offset)),
        None => is_uniform && solver.require_clear(&rest).is_some(),
    };
    Some(Conditional { value: (!misses).then_some(vector), predicates: solver.predicates })
}

/// Orders strides as rows before columns: by the number of variable factors, and then by size.
fn coarseness(step: &Poly) -> (usize, i128) {
    (step.terms().iter().map(|term| term.factors.len()).max().unwrap_or(0), step.content().max(step.constant().abs()))
}

/// The integers `k` for which `step * k` is in `range`.
pub(super) fn multiples_within(step: i128, range: Interval) -> Option<Interval> {
    let (least, greatest) = (-(-range.lo).div_euclid(step.abs()), range.hi.div_euclid(step.abs()));
    (least <= greatest).then(|| Interval::new(least, greatest) * Interval::point(step.signum()))
}

/// A loop in which both accesses move alike, and how much of their offset its step accounts for.
struct Stride<'a> {
    level: usize,
    step: &'a Poly,
    quotient: i128,
    /// The offset that coarser strides leave, and what this one leaves of it.
    before: Poly,
    after: Poly,
}

struct Solver<'a, 's> {
    scev: &'a mut Scev<'s>,
    from: &'a Linear,
    to: &'a Linear,
    lasts: &'a [Option<Poly>],
    bits: u32,
    touching: Interval,
    predicates: Vec<Predicate>,
}

impl Solver<'_, '_> {
    /// Requires that accesses which are `offset` apart do not touch.
    fn require_clear(&mut self, offset: &Poly) -> Option<()> {
        let mut predicates = Vec::new();
        let distance = self.scev.magnitude(offset, &mut predicates)?;
        self.scev.require(&(self.touching.hi.max(-self.touching.lo) + 1).into(), &distance, &mut predicates)?;
        self.predicates.append(&mut predicates);
        Some(())
    }

    /// Requires that all finer movement stays within one step of `stride`, so that only one distance can meet.
    fn isolate(&mut self, stride: &Stride, finer: &[Stride]) -> Option<()> {
        let mut predicates = Vec::new();
        let moves =
            |level: usize| self.from.steps[level] != self.to.steps[level] || finer.iter().any(|it| it.level == level);
        let [from, to] = [self.from, self.to].map(|linear| {
            let steps =
                linear.steps.iter().enumerate().map(|(level, step)| if moves(level) { step.clone() } else { 0.into() });
            Linear { start: Poly::default(), steps: steps.collect() }
        });
        let [from_least, from_greatest] = self.scev.extent(&from, self.lasts, &mut predicates)?;
        let [to_least, to_greatest] = self.scev.extent(&to, self.lasts, &mut predicates)?;
        let above = &(&stride.after + &to_greatest) - &from_least - self.touching.lo;
        let below = &(&from_greatest - &stride.after) - &to_least + self.touching.hi;
        let step = match self.scev.has_narrow_variables(stride.step, self.bits) {
            true => stride.step.clone(),
            false => self.scev.wrap(Sign::Signed, self.bits, stride.step),
        };
        let size = self.scev.magnitude(&step, &mut predicates)?;
        for reach in [above, below] {
            self.scev.require(&(reach + 1), &size, &mut predicates)?;
        }
        let is_row = size.as_constant().is_none_or(|size| size >= LEAST_ROW * (self.touching.hi - self.touching.lo));
        (is_row || predicates.is_empty()).then(|| self.predicates.append(&mut predicates))
    }
}
