//! Edges that keep any schedule within the registers that program order needs.

use std::cmp::Ordering;

use super::Read;
use crate::lower::{File, Lowered, Source};
use crate::problem::{Edge, EdgeKind, OpId};

impl Lowered {
    /// The same loop with edges under which no schedule keeps more results alive in a file than its limit less
    /// `margin(file)`: each result waits for the readers of an earlier one. `None` if program order keeps more.
    pub fn throttled(&self, margin: impl Fn(File) -> u32) -> Option<Self> {
        let mut next = self.clone();
        for (file, limit) in self.files.iter().zip(&self.problem.register_files) {
            if let Some(limit) = limit.limit {
                next.problem.edges.extend(self.reuse_edges(file, limit.saturating_sub(margin(file)))?);
            }
        }
        Some(next)
    }

    /// Whether the values alive would fit the limits if the ops ran in program order.
    pub fn fits_in_order(&self) -> bool {
        let mut files = self.files.iter().zip(&self.problem.register_files);
        files.all(|(file, size)| size.limit.is_none_or(|limit| self.reuse_edges(file, limit).is_some()))
    }

    /// With `registers` handed on first in, first out, each result takes the one that the result so many deaths
    /// earlier has left.
    fn reuse_edges(&self, file: File, registers: u32) -> Option<Vec<Edge>> {
        let ops = self.ops.len();
        let results = self.reads(file).into_iter().filter_map(|(value, reads)| match value {
            Source::Result { op, .. } => Some((op, reads[reads.len() - 1].time, reads)),
            _ => None,
        });
        let births: Vec<(OpId, usize, Vec<Read>)> = results.collect();
        let mut deaths: Vec<_> = births.iter().collect();
        deaths.sort_by_key(|(_, end, _)| end % ops);
        let carried_in: usize = births.iter().map(|(_, end, _)| end / ops).sum();
        let mut edges = Vec::new();
        for (rank, &(to, ..)) in births.iter().enumerate() {
            let (death, values) = ((rank + carried_in) as i64 - i64::from(registers), births.len() as i64);
            let (_, end, reads) = deaths[death.rem_euclid(values) as usize];
            let made_before = (end / ops) as i64 - death.div_euclid(values);
            for read in reads {
                let distance = u32::try_from(made_before - (read.time / ops) as i64).ok()?;
                match (distance, read.reader.cmp(&to)) {
                    (0, Ordering::Greater) => return None,
                    (_, Ordering::Equal) => {}
                    _ => edges.push(Edge { from: read.reader, to, latency: 0, distance, kind: EdgeKind::Order }),
                }
            }
        }
        Some(edges)
    }
}
