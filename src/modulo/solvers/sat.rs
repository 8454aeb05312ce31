//! The model as clauses for CaDiCaL: an order encoding of each window, and totalizers for the counts.

use cadical_sys::{CaDiCal, Status};
use rustsat::instances::SatInstance;
use rustsat::types::Lit;
use rustsat::types::constraints::PbConstraint;

use super::ascend::ascend;
use super::size::{contended, term_count};
use crate::modulo::model::{Answer, Model, Pressure, Span};
use crate::modulo::{Scheduler, Search};

/// The most clauses, each of which takes some 400 bytes in all, and the most for each conflict of the budget, which
/// would otherwise not count the encoding.
const MAX_SIZE: u64 = 1 << 20;
const MAX_SIZE_PER_CONFLICT: u64 = 1 << 11;
/// A conflict in a formula of more clauses than this counts as several.
const CONFLICT_SIZE: u64 = 1 << 18;

/// Decides each II with a SAT solver. It does not shorten lifetimes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sat {
    /// Conflicts allowed. An II may take half of what earlier undecided IIs have left.
    pub conflicts: u32,
}

impl Default for Sat {
    fn default() -> Self {
        Self { conflicts: 20_000 }
    }
}

impl Scheduler for Sat {
    fn run(&self, search: &mut Search) {
        ascend(search, "the SAT solver", search.budget(self.conflicts.into()), solve);
    }
}

/// About how many clauses the encoding has. A totalizer's grow with the number of sums that it tells apart.
fn clauses(model: &Model) -> usize {
    let uses = model.uses_by_resource();
    let by_resources = contended(model, &uses).into_iter().map(|(count, uses)| {
        let least = uses.iter().map(|(_, held)| held.units).min().unwrap_or(1).max(1);
        let step = if uses.iter().all(|(_, held)| held.units == least) { least } else { 1 };
        term_count(model, uses).saturating_mul(1 + (count / step) as usize)
    });
    let by_registers = model.pressures.iter().map(|pressure| {
        let cycles =
            |span: &Span| model.variables[span.end as usize].latest - model.variables[span.start as usize].earliest;
        let (terms, ii) =
            (pressure.values.iter().map(|span| cycles(span).max(0) as usize).sum::<usize>(), model.ii() as usize);
        (terms + ii).saturating_mul(1 + (pressure.limit as usize).min(terms / ii))
    });
    let by_links = model.links.iter().chain(&model.orderings).map(|link| model.variables[link.from as usize].width());
    by_resources
        .chain(by_registers)
        .chain(by_links)
        .fold(2 * model.size() + model.variables.len() * model.ii() as usize / 8, usize::saturating_add)
}

fn solve(model: &Model, conflicts: u64) -> Option<Answer> {
    let size = clauses(model) as u64;
    if size > MAX_SIZE.min(conflicts.saturating_mul(MAX_SIZE_PER_CONFLICT)) {
        return None;
    }
    let mut encoding = Encoding::new(model);
    encoding.add_links();
    encoding.add_resources();
    model.pressures.iter().for_each(|pressure| encoding.add_pressure(pressure));
    let mut solver = CaDiCal::new();
    solver.set("quiet", 1);
    // Every variable is the encoding's own, so the solver may not introduce any.
    solver.set("factor", 0);
    for clause in std::mem::take(&mut encoding.formula).into_cnf().0 {
        clause.iter().map(|literal| literal.to_ipasir()).chain([0]).for_each(|literal| solver.add(literal));
    }
    let conflicts = conflicts.div_ceil(size.div_ceil(CONFLICT_SIZE).max(1));
    solver.limit("conflicts", conflicts.try_into().unwrap_or(i32::MAX));
    Some(match solver.solve() {
        Status::SATISFIABLE => {
            let times = model.variables.iter().zip(&encoding.order).map(|(variable, literals)| {
                variable.earliest + literals.iter().filter(|literal| solver.val(literal.to_ipasir()) > 0).count() as i32
            });
            Answer::Solved(times.collect())
        }
        Status::UNSATISFIABLE => Answer::Impossible,
        Status::UNKNOWN => Answer::Unknown,
    })
}

struct Encoding<'m> {
    model: &'m Model<'m>,
    formula: SatInstance,
    truth: Lit,
    /// For each variable, whether it is at least one, two and so on cycles after its earliest time.
    order: Vec<Vec<Lit>>,
}

impl<'m> Encoding<'m> {
    fn new(model: &'m Model<'m>) -> Self {
        let mut formula = SatInstance::new();
        let truth = formula.new_lit();
        formula.add_unit(truth);
        let order = model.variables.iter().map(|variable| {
            let literals: Vec<Lit> = (variable.earliest..variable.latest).map(|_| formula.new_lit()).collect();
            let chain = std::iter::once(&truth).chain(&literals).zip(&literals);
            chain.for_each(|(&weaker, &stronger)| formula.add_binary(weaker, !stronger));
            literals
        });
        Self { order: order.collect(), model, formula, truth }
    }

    fn window(&self, variable: u32) -> std::ops::RangeInclusive<i32> {
        let variable = &self.model.variables[variable as usize];
        variable.earliest..=variable.latest
    }

    fn at_least(&self, variable: u32, time: i32) -> Lit {
        let Ok(index) = usize::try_from(time - self.window(variable).start() - 1) else { return self.truth };
        self.order[variable as usize].get(index).copied().unwrap_or(!self.truth)
    }

    fn add_links(&mut self) {
        for link in self.model.links.iter().chain(&self.model.orderings) {
            for time in self.window(link.from) {
                self.formula
                    .add_binary(!self.at_least(link.from, time), self.at_least(link.to, time + link.gap as i32));
            }
        }
    }

    fn add_resources(&mut self) {
        let (ii, uses) = (self.model.ii(), self.model.uses_by_resource());
        let slots: Vec<_> = (0..self.order.len() as u32).map(|variable| self.slot_literals(variable)).collect();
        for (count, uses) in contended(self.model, &uses) {
            let mut held = vec![Vec::new(); ii as usize];
            for &(variable, used) in uses {
                for (slot, literal) in (0..).zip(&slots[variable as usize]).filter_map(|(slot, l)| Some((slot, (*l)?)))
                {
                    (used.start..used.end())
                        .for_each(|cycle| held[((slot + cycle) % ii) as usize].push((literal, used.units)));
                }
            }
            held.into_iter().for_each(|terms| self.at_most(terms, count));
        }
    }

    /// For each slot that an op with resources can issue in, a literal that holds if it does.
    fn slot_literals(&mut self, variable: u32) -> Vec<Option<Lit>> {
        if self.model.variables[variable as usize].class.is_none() {
            return Vec::new();
        }
        let mut slots = vec![None; self.model.ii() as usize];
        for time in self.window(variable) {
            let literal =
                *slots[self.model.table.slot(time.into()) as usize].get_or_insert_with(|| self.formula.new_lit());
            self.formula.add_ternary(!self.at_least(variable, time), self.at_least(variable, time + 1), literal);
        }
        self.formula.add_clause(slots.iter().flatten().copied().collect());
        slots
    }

    fn add_pressure(&mut self, pressure: &Pressure) {
        let mut live = vec![Vec::new(); self.model.ii() as usize];
        for span in &pressure.values {
            for time in *self.window(span.start).start()..*self.window(span.end).end() {
                let literal = self.formula.new_lit();
                self.formula.add_ternary(
                    self.at_least(span.start, time + 1),
                    !self.at_least(span.end, time + 1),
                    literal,
                );
                live[self.model.table.slot(time.into()) as usize].push((literal, 1));
            }
        }
        live.into_iter().for_each(|terms| self.at_most(terms, pressure.limit));
    }

    fn at_most(&mut self, mut terms: Vec<(Lit, u32)>, limit: u32) {
        if terms.iter().map(|&(_, weight)| u64::from(weight)).sum::<u64>() <= limit.into() {
            return;
        }
        terms.sort_unstable();
        let weight = |same: &[(Lit, u32)]| (same[0].0, same.iter().map(|term| term.1 as usize).sum());
        let terms = terms.chunk_by(|a, b| a.0 == b.0).map(weight).filter(|term: &(Lit, usize)| term.1 > 0);
        self.formula.add_pb_constr(PbConstraint::new_ub_unsigned(terms, limit as isize));
    }
}
