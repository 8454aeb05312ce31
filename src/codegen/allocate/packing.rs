//! Lays lifetimes end to end: round a rotating file, or round the copies of the kernel in each register.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::lifetime::{Lifetime, Span};

/// Things that start at the same point of every period.
struct Wheel<T> {
    period: i64,
    waiting: BTreeSet<(i64, T)>,
}

impl<T: Copy + Default + Ord> Wheel<T> {
    fn new(period: i64, starts: impl Iterator<Item = (i64, T)>) -> Self {
        Self { period, waiting: starts.map(|(time, item)| (time.rem_euclid(period), item)).collect() }
    }

    /// Each item with its next start from `time` on, in that order.
    fn upcoming(&self, time: i64) -> impl Iterator<Item = (i64, T)> {
        let (first, period) = ((time.rem_euclid(self.period), T::default()), self.period);
        let items = self.waiting.range(first..).chain(self.waiting.range(..first));
        items.map(move |&(at, item)| (time + at - first.0 + if at < first.0 { period } else { 0 }, item))
    }

    /// Returns whether the item was still there.
    fn remove(&mut self, time: i64, item: T) -> bool {
        self.waiting.remove(&(time.rem_euclid(self.period), item))
    }
}

/// Each time takes the lifetime that leaves the least hole. Returns the offset of each, and the size of the file.
pub(super) fn rotate(lives: &[Lifetime], ii: i64) -> (Vec<i64>, u32) {
    let mut offsets = vec![0; lives.len()];
    let latest_preloaded = |&index: &usize| lives[index].is_preloaded.then(|| lives[index].span.issued());
    let Some(first) = (0..lives.len()).max_by_key(latest_preloaded) else { return (offsets, 0) };
    let others = (0..lives.len()).filter(|&index| index != first);
    let (mut wheel, mut placed) =
        (Wheel::new(ii, others.map(|index| (lives[index].span.issued(), index))), lives[first].span);
    while let Some((start, index)) = soonest_after(&placed, &wheel, lives) {
        let span = &lives[index].span;
        wheel.remove(start, index);
        offsets[index] = (start - span.issued()) / ii;
        placed = placed.hull(&span.delayed(start - span.issued()));
    }
    (offsets, placed.passes_before(&placed, ii) as u32)
}

/// The lifetime that can start first after `placed`, and when. On a tie, one that is preloaded goes first.
fn soonest_after(placed: &Span, wheel: &Wheel<usize>, lives: &[Lifetime]) -> Option<(i64, usize)> {
    let mut best: Option<(i64, bool, usize)> = None;
    for (earliest, index) in wheel.upcoming(placed.last_issue()) {
        if best.is_some_and(|(start, ..)| start < earliest) {
            break;
        }
        let Lifetime { span, is_preloaded, .. } = &lives[index];
        let own = (span.issued() + placed.passes_before(span, wheel.period) * wheel.period, !is_preloaded, index);
        best = Some(best.map_or(own, |best| best.min(own)));
    }
    best.map(|(start, _, index)| (start, index))
}

/// Fills one register at a time with the lifetimes of `copies` iterations: the longest that is left, and then each
/// that fits, going round the unrolled kernel. Returns the registers of each lifetime in turn, and their number.
pub(super) fn expand(lives: &[Lifetime], copies: u32, ii: i64) -> (Vec<u32>, u32) {
    let (period, copies) = (i64::from(copies) * ii, copies as usize);
    let mut longest_first: Vec<usize> = (0..lives.len()).collect();
    longest_first.sort_by_key(|&life| Reverse(lives[life].span.last_issue() - lives[life].span.issued()));
    // An arc is one copy of a lifetime. They are numbered from the longest.
    let (arcs, span) = (0..lives.len() * copies, |arc: usize| &lives[longest_first[arc / copies]].span);
    let start = |arc: usize| span(arc).issued() + (arc % copies) as i64 * ii;
    let starting_at = |time: i64, arc: usize| span(arc).delayed(time - span(arc).issued());
    let mut wheel = Wheel::new(period, arcs.clone().map(|arc| (start(arc), arc)));
    let (mut registers, mut count) = (vec![0; arcs.len()], 0);
    for longest in arcs {
        let (mut held, mut next) = (starting_at(start(longest), longest), Some((start(longest), longest)));
        let before = wheel.waiting.len();
        while let Some((time, arc)) = next.filter(|&(time, arc)| wheel.remove(time, arc)) {
            registers[longest_first[arc / copies] * copies + arc % copies] = count;
            held = held.hull(&starting_at(time, arc));
            let fits = |own: Span| held.cycles_before(&own) <= 0 && own.cycles_before(&held) <= period;
            let mut within = wheel.upcoming(held.last_issue()).take_while(|&(time, _)| time < held.issued() + period);
            next = within.find(|&(time, arc)| fits(starting_at(time, arc)));
        }
        count += u32::from(wheel.waiting.len() < before);
    }
    (registers, count)
}
