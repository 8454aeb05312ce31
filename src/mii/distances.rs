//! Longest-path distances among chosen nodes of one strongly connected component, at one II.

use crate::problem::{Cycle, Direction, Groups};

/// `t[to] - t[from] >= gap`, between nodes numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub from: u32,
    pub to: u32,
    pub gap: Cycle,
}

/// The distance where there is no path. A schedule that exists fits in a span far smaller than this.
const FAR: i32 = -(1 << 29);
/// The widest span that the 32-bit distances can describe.
const MAX_SPAN: Cycle = 1 << 27;
/// The most distances held at once.
const MAX_CELLS: usize = 1 << 24;

/// Why there is no table of distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoDistances {
    /// The links form a cycle of positive length.
    PositiveCycle,
    /// The table, the numbers in it, or the work would be too large.
    TooLarge,
}

/// Takes `steps` from `budget`. If it has fewer, it is emptied, and the job is too large.
pub fn spend(budget: &mut u64, steps: usize) -> Result<(), NoDistances> {
    let left = budget.checked_sub(steps as u64);
    *budget = left.unwrap_or(0);
    left.map(drop).ok_or(NoDistances::TooLarge)
}

/// For each pair of kept nodes, the least `t[to] - t[from]`.
#[derive(Clone, Debug)]
pub struct Distances {
    size: usize,
    rows: Vec<i32>,
    /// If the component has a schedule, it has one whose times differ by no more than this.
    pub span: i32,
    /// Elementary steps taken by whoever raises them further.
    pub work: u64,
}

impl Distances {
    /// Distances among `kept`. `links` are grouped by source, and it is quickest if most lead to later nodes.
    /// The steps are taken from `budget`, and nothing is begun that plainly could not be made and read within it.
    pub fn new(links: &Groups<Link>, kept: &[u32], ii: u32, budget: &mut u64) -> Result<Self, NoDistances> {
        let (nodes, size) = (links.count(), kept.len());
        // Wherever sorted times leave a wider hole, all that follows it can move up by an II.
        let hole = |links: &[Link]| Cycle::from(ii) + links.iter().fold(0, |gap, link| link.gap.max(gap));
        let span: Cycle = links.iter().map(hole).sum();
        let least_work = size as u64 * (4 * size + links.items().len() / 4) as u64;
        if span > MAX_SPAN || nodes * size > MAX_CELLS || least_work > *budget {
            return Err(NoDistances::TooLarge);
        }
        let mut rows = vec![FAR; nodes * size];
        for (column, &node) in kept.iter().enumerate() {
            rows[node as usize * size + column] = 0;
        }
        relax_all(links, &mut rows, size, span as i32, budget)?;
        for (row, &node) in kept.iter().enumerate() {
            rows.copy_within(node as usize * size..(node as usize + 1) * size, row * size);
        }
        rows.truncate(size * size);
        Ok(Self { size, rows, span: span as i32, work: 0 })
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The least `t[to] - t[from]`.
    #[inline]
    pub fn get(&self, from: usize, to: usize) -> i32 {
        self.rows[from * self.size + to]
    }

    /// The distances from one node.
    #[inline]
    pub fn row(&self, from: usize) -> &[i32] {
        &self.rows[from * self.size..][..self.size]
    }

    /// Raises each of `lengths` to that of the path that reaches `via` after `gap` and goes on to that node.
    pub fn cover(&self, lengths: &mut [i32], via: usize, gap: i32) {
        lengths.iter_mut().zip(self.row(via)).for_each(|(length, &rest)| *length = (gap + rest).max(*length));
    }

    /// Adds nodes that have no path to or from any other.
    pub fn grow(&mut self, more: usize) {
        let size = self.size + more;
        let mut rows = vec![FAR; size * size];
        rows.chunks_mut(size)
            .zip(self.rows.chunks(self.size))
            .for_each(|(new, old)| new[..old.len()].copy_from_slice(old));
        (self.size..size).for_each(|node| rows[node * size + node] = 0);
        (self.size, self.rows) = (size, rows);
    }

    /// Overwrites one distance.
    pub fn set(&mut self, from: usize, to: usize, gap: i32) {
        self.rows[from * self.size + to] = gap;
    }

    /// Raises the distances from `from` to those of the paths that go through `via`, `gap` after it.
    pub fn extend_through(&mut self, from: usize, via: usize, gap: i32) {
        relax(&mut self.rows, self.size, from, via, gap);
        self.work += 4 + self.size as u64 / 4;
    }
}

/// Passes, at first backward, each a vector operation for every link whose target has changed since it was last used.
fn relax_all(
    links: &Groups<Link>,
    rows: &mut [i32],
    size: usize,
    span: i32,
    budget: &mut u64,
) -> Result<(), NoDistances> {
    let nodes = links.count();
    // When each row last changed and was last visited, counted in visits.
    let (mut changed_at, mut visited_at, mut clock) = (vec![1_u64; nodes], vec![0; nodes], 1);
    for pass in 0..=nodes {
        let mut is_settled = true;
        spend(budget, links.items().len())?;
        for node in Direction::Backward.in_pass(pass).indices(nodes) {
            clock += 1;
            let last_visit = std::mem::replace(&mut visited_at[node], clock);
            for link in &links[node] {
                let (to, gap) = (link.to as usize, link.gap.max(FAR.into()) as i32);
                if to == node && gap > 0 {
                    return Err(NoDistances::PositiveCycle);
                }
                if to != node && changed_at[to] > last_visit {
                    spend(budget, 4 + size / 8)?;
                    if relax(rows, size, node, to, gap) {
                        (changed_at[node], is_settled) = (clock, false);
                    }
                }
            }
            // No simple path is longer than the span.
            if changed_at[node] == clock && rows[node * size..][..size].iter().fold(0, |a, &b| b.max(a)) > span {
                return Err(NoDistances::PositiveCycle);
            }
        }
        if is_settled {
            return Ok(());
        }
    }
    Err(NoDistances::PositiveCycle)
}

/// Raises row `from` to row `via` plus `gap`, and says whether that changed it.
#[inline]
fn relax(rows: &mut [i32], size: usize, from: usize, via: usize, gap: i32) -> bool {
    let Ok([row, source]) = rows.get_disjoint_mut([from * size..(from + 1) * size, via * size..(via + 1) * size])
    else {
        return false;
    };
    let mut changes = 0;
    for (distance, &rest) in row.iter_mut().zip(&*source) {
        let raised = (*distance).max(if rest > FAR { rest + gap } else { FAR });
        changes |= raised ^ *distance;
        *distance = raised;
    }
    changes != 0
}
