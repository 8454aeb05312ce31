//! Turns a conflict into a clause that prevents it, cut at the first unique implication point.

use super::Solver;
use super::literal::Literal;
use super::trail::{Conflict, Reason};

const UNNEEDED: i32 = i32::MIN;
/// How far back a literal's reasons are followed to show that the clause does not need it.
const MAX_DEPTH: u32 = 16;

/// What is known of an event's part in the clause being built.
#[derive(Clone, Copy)]
struct Mark {
    /// The weakest bound of the event that the conflict needs.
    needed: i32,
    /// The rest of the clause implies the event up to this bound.
    implied: i32,
    /// From this bound on it is known not to.
    not_implied: i32,
}

const UNMARKED: Mark = Mark { needed: UNNEEDED, implied: i32::MIN, not_implied: i32::MAX };

/// Scratch space.
#[derive(Default)]
pub struct Analysis {
    marks: Vec<Mark>,
    marked: Vec<usize>,
    /// Needed events from before the conflict's level.
    earlier: Vec<usize>,
    premises: Vec<Literal>,
    /// Whether each side has a literal in the clause.
    is_present: Vec<bool>,
    pub clause: Vec<Literal>,
}

/// A clause, left in [`Analysis::clause`], whose first literal is forced at `level`.
pub struct Learnt {
    pub level: u32,
    pub glue: u32,
}

impl Solver<'_> {
    /// `None` if the conflict rests on no decision.
    pub(super) fn analyse(&mut self, conflict: Conflict) -> Option<Learnt> {
        self.analysis.marks.resize(self.trail.events.len().max(self.analysis.marks.len()), UNMARKED);
        self.analysis.premises.clear();
        self.explain_conflict(conflict);
        let unsettled = self.analysis.premises.iter().filter(|&&literal| !self.trail.is_settled(literal));
        let mut index = unsettled.map(|&literal| self.trail.cause(literal)).max()?;
        let level = self.trail.events[index].level;
        let mut open = self.need_premises(level);
        loop {
            let needed = self.analysis.marks[index].needed;
            if needed != UNNEEDED {
                open -= 1;
                if open == 0 {
                    break;
                }
                let event = self.trail.events[index];
                self.explain(Literal { side: event.side, bound: needed }, event.reason);
                open += self.need_premises(level);
            }
            index -= 1;
        }
        Some(self.build_clause(index))
    }

    fn explain_conflict(&mut self, Conflict { literal, reason }: Conflict) {
        // A link is only needed to cross the other end of the window, however much further it would go.
        let literal = literal.map(|literal| match reason {
            Reason::Link { .. } => Literal { bound: 1 - self.trail.bound(literal.side.opposite()), ..literal },
            _ => literal,
        });
        self.analysis.premises.extend(literal.map(|literal| !literal));
        self.explain(literal.unwrap_or_default(), reason);
    }

    /// Appends the literals from which `reason` derives `literal` to the premises.
    fn explain(&mut self, literal: Literal, reason: Reason) {
        let out = &mut self.analysis.premises;
        match reason {
            Reason::Decision => {}
            Reason::Link { from, gap } => out.push(Literal { side: from, bound: literal.bound - gap }),
            Reason::Clause(clause) => out.extend(self.clauses.premises(clause)),
            Reason::Noted { start, end } => out.extend_from_slice(&self.trail.notes[start as usize..end as usize]),
            Reason::Table { request, guard, reserved } => {
                self.work += u64::from(reserved) + 3 * self.table_work;
                self.timetable.explain(literal, (request, guard, reserved), out);
            }
        }
    }

    /// Marks the causes of the premises, and counts those that are new at `level`.
    fn need_premises(&mut self, level: u32) -> usize {
        let Self { analysis: Analysis { marks, marked, earlier, premises, .. }, trail, activity, .. } = self;
        let mut opened = 0;
        self.work += 12 * premises.len() as u64;
        for literal in premises.drain(..).filter(|&literal| !trail.is_settled(literal)) {
            let index = trail.cause(literal);
            if marks[index].needed == UNNEEDED {
                marked.push(index);
                if trail.events[index].level == level { opened += 1 } else { earlier.push(index) }
            }
            if literal.bound > marks[index].needed {
                marks[index].needed = literal.bound;
                activity.bump(literal, trail);
            }
        }
        opened
    }

    fn build_clause(&mut self, point: usize) -> Learnt {
        let mut earlier = std::mem::take(&mut self.analysis.earlier);
        earlier.sort_unstable();
        self.analysis.is_present.resize(2 * self.phases.len(), false);
        let needed = |solver: &Self, index: usize| Literal {
            side: solver.trail.events[index].side,
            bound: solver.analysis.marks[index].needed,
        };
        let asserted = needed(self, point);
        self.analysis.clause.clear();
        self.analysis.clause.push(!asserted);
        self.analysis.is_present[asserted.side.index()] = true;
        let (mut learnt, mut previous_level) = (Learnt { level: 0, glue: 0 }, 0);
        for &index in earlier.iter().rev() {
            let (literal, level) = (needed(self, index), self.trail.events[index].level);
            // A later literal of the same side implies this one, but only counts if it has stayed in the clause.
            if !self.analysis.is_present[literal.side.index()] && !self.follows(literal, index, 0) {
                self.analysis.is_present[literal.side.index()] = true;
                self.analysis.clause.push(!literal);
                learnt.level = learnt.level.max(level);
                learnt.glue += u32::from(std::mem::replace(&mut previous_level, level) != level);
            }
        }
        self.analysis.clause.iter().for_each(|&literal| self.analysis.is_present[(!literal).side.index()] = false);
        earlier.clear();
        self.analysis.earlier = earlier;
        self.analysis.marked.drain(..).for_each(|index| self.analysis.marks[index] = UNMARKED);
        learnt
    }

    /// Whether the reasons of event `index` derive `literal` from earlier literals of the clause.
    fn follows(&mut self, literal: Literal, index: usize, depth: u32) -> bool {
        let reason = self.trail.events[index].reason;
        if matches!(reason, Reason::Decision) || depth == MAX_DEPTH {
            return false;
        }
        let start = self.analysis.premises.len();
        self.explain(literal, reason);
        let follows =
            (start..self.analysis.premises.len()).all(|at| self.is_implied(self.analysis.premises[at], depth));
        self.analysis.premises.truncate(start);
        follows
    }

    fn is_implied(&mut self, literal: Literal, depth: u32) -> bool {
        if self.trail.is_settled(literal) {
            return true;
        }
        self.work += 6;
        let index = self.trail.cause(literal);
        let mark = self.analysis.marks[index];
        if literal.bound <= mark.needed.max(mark.implied) || literal.bound >= mark.not_implied {
            return literal.bound <= mark.needed.max(mark.implied);
        }
        let is_implied = self.follows(literal, index, depth + 1);
        self.analysis.marked.push(index);
        let mark = &mut self.analysis.marks[index];
        *if is_implied { &mut mark.implied } else { &mut mark.not_implied } = literal.bound;
        is_implied
    }
}
