//! Learnt clauses, each watched at two of its literals.

use super::literal::Literal;
use super::trail::{Conflict, Reason, Trail};

#[derive(Clone, Copy)]
struct Clause {
    start: u32,
    end: u32,
    /// How many decision levels it joined when it was learnt; low is good.
    glue: u32,
    is_used: bool,
}

#[derive(Clone, Copy)]
struct Watch {
    clause: u32,
    /// A literal of the clause; while it holds, the clause needs no visit.
    blocker: Literal,
}

#[derive(Default)]
pub struct Clauses {
    literals: Vec<Literal>,
    clauses: Vec<Clause>,
    /// By literal number, the clauses to visit when that literal comes to hold.
    watches: Vec<Vec<Watch>>,
    pub work: u64,
}

impl Clauses {
    pub fn len(&self) -> usize {
        self.clauses.len()
    }

    /// The literals of a clause that is the reason for the first of them.
    pub fn premises(&mut self, clause: u32) -> impl Iterator<Item = Literal> {
        let clause = &mut self.clauses[clause as usize];
        clause.is_used = true;
        self.literals[clause.start as usize + 1..clause.end as usize].iter().map(|&literal| !literal)
    }

    /// Adds a clause of two or more literals, watched at the first two.
    pub fn add(&mut self, literals: &[Literal], glue: u32, trail: &Trail) -> u32 {
        self.watches.resize_with(trail.literal_count, Vec::new);
        let (clause, start) = (self.clauses.len() as u32, self.literals.len() as u32);
        self.literals.extend_from_slice(literals);
        self.clauses.push(Clause { start, end: self.literals.len() as u32, glue, is_used: true });
        self.watches[trail.number(!literals[0])].push(Watch { clause, blocker: literals[1] });
        self.watches[trail.number(!literals[1])].push(Watch { clause, blocker: literals[0] });
        clause
    }

    /// Visits the clauses that watch the opposite of a literal that has just come to hold.
    #[inline]
    pub fn propagate(&mut self, literal: Literal, trail: &mut Trail) -> Result<(), Conflict> {
        let number = trail.number(literal);
        if self.watches.get(number).is_none_or(Vec::is_empty) {
            return Ok(());
        }
        let (mut watches, mut result) = (std::mem::take(&mut self.watches[number]), Ok(()));
        self.work += watches.len() as u64;
        watches.retain_mut(|watch| {
            if trail.holds(watch.blocker) || result.is_err() {
                return true;
            }
            let Clause { start, end, .. } = self.clauses[watch.clause as usize];
            let literals = &mut self.literals[start as usize..end as usize];
            if literals[0] == !literal {
                literals.swap(0, 1);
            }
            watch.blocker = literals[0];
            self.work += 8;
            if trail.holds(literals[0]) {
                return true;
            }
            if let Some(open) = literals[2..].iter().position(|&other| !trail.holds(!other)) {
                self.work += open as u64;
                literals.swap(1, 2 + open);
                self.watches[trail.number(!literals[1])].push(*watch);
                return false;
            }
            result = trail.assert(literals[0], Reason::Clause(watch.clause));
            true
        });
        self.watches[number] = watches;
        result
    }

    /// Forgets the less useful half. No decision may be in force, and nothing left to propagate.
    pub fn reduce(&mut self, trail: &Trail) {
        let (literals, mut clauses) = (std::mem::take(&mut self.literals), std::mem::take(&mut self.clauses));
        clauses.sort_by_key(|clause| (clause.glue > 2 && !clause.is_used, clause.glue));
        clauses.truncate(clauses.len() / 2);
        self.watches.iter_mut().for_each(Vec::clear);
        self.work += (self.watches.len() + literals.len()) as u64;
        let mut open = Vec::new();
        for Clause { start, end, glue, .. } in clauses {
            let literals = &literals[start as usize..end as usize];
            if !literals.iter().any(|&literal| trail.holds(literal)) {
                open.clear();
                open.extend(literals.iter().filter(|&&literal| !trail.holds(!literal)));
                let clause = self.add(&open, glue, trail);
                self.clauses[clause as usize].is_used = false;
            }
        }
    }
}
