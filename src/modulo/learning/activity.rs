//! Which literal to decide next: the one that has been in the most conflicts lately.

use super::literal::Literal;
use super::trail::Trail;

const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    score: f32,
    /// Where it stands in the heap.
    place: u32,
}

/// A heap of the lower-bound literals that have been in a conflict. Scores rise in place, which
/// `BinaryHeap` cannot do.
#[derive(Default)]
pub struct Activity {
    entries: Vec<Entry>,
    heap: Vec<(u32, Literal)>,
    /// Literals taken out because they were decided, with the level at which they were.
    taken: Vec<(u32, Literal)>,
    increment: f32,
}

impl Activity {
    pub fn bump(&mut self, literal: Literal, trail: &Trail) {
        if self.entries.is_empty() {
            self.entries.resize(trail.literal_count, Entry { score: 0.0, place: ABSENT });
            self.increment = 1.0;
        }
        let literal = if literal.side.is_lower() { literal } else { !literal };
        let entry = &mut self.entries[trail.number(literal)];
        entry.score += self.increment;
        self.float_up(literal, trail);
    }

    /// Makes later conflicts count for more.
    pub fn decay(&mut self) {
        self.increment *= 1.05;
        if self.increment > 1e30 {
            self.entries.iter_mut().for_each(|entry| entry.score *= 1e-30);
            self.increment *= 1e-30;
        }
    }

    /// The most active literal that is still open.
    pub fn next(&mut self, trail: &Trail) -> Option<Literal> {
        loop {
            let &(number, literal) = self.heap.first()?;
            if !trail.holds(literal) && !trail.holds(!literal) {
                return Some(literal);
            }
            self.entries[number as usize].place = ABSENT;
            self.taken.push((trail.level(), literal));
            self.heap.swap_remove(0);
            self.sink_first();
        }
    }

    pub fn undo_to(&mut self, level: u32, trail: &Trail) {
        while let Some((_, literal)) = self.taken.pop_if(|taken| taken.0 > level) {
            self.float_up(literal, trail);
        }
    }

    /// Puts a literal in the heap if it is not there, and moves it up to its score.
    fn float_up(&mut self, literal: Literal, trail: &Trail) {
        let item = (trail.number(literal) as u32, literal);
        let Entry { score, place } = self.entries[item.0 as usize];
        let mut place = if place == ABSENT { self.heap.len() } else { place as usize };
        if place == self.heap.len() {
            self.heap.push(item);
        }
        while place > 0 && self.score((place - 1) / 2) < score {
            self.put(place, self.heap[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        self.put(place, item);
    }

    fn sink_first(&mut self) {
        let Some(&item) = self.heap.first() else { return };
        let (score, mut place) = (self.score(0), 0);
        while 2 * place + 1 < self.heap.len() {
            let left = 2 * place + 1;
            let child = left + usize::from(left + 1 < self.heap.len() && self.score(left + 1) > self.score(left));
            if self.score(child) <= score {
                break;
            }
            self.put(place, self.heap[child]);
            place = child;
        }
        self.put(place, item);
    }

    fn score(&self, place: usize) -> f32 {
        self.entries[self.heap[place].0 as usize].score
    }

    fn put(&mut self, place: usize, item: (u32, Literal)) {
        self.heap[place] = item;
        self.entries[item.0 as usize].place = place as u32;
    }
}
