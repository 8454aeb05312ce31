//! Register limits: counts the cycles in which each value is alive wherever its ends fall.

use super::literal::Literal;
use super::trail::{Conflict, Trail};
use crate::modulo::model::Pressure;

/// Fails if some slot certainly holds too many values. `changes` is scratch space.
pub fn check(pressure: &Pressure, ii: i32, trail: &mut Trail, changes: &mut Vec<i32>) -> Result<(), Conflict> {
    let certain = pressure.values.iter().map(|span| (span, trail.window(span.start).1, trail.window(span.end).0));
    let certain = certain.filter(|(_, start, end)| start < end);
    changes.clear();
    changes.resize(ii as usize, 0);
    let mut live = 0_i64;
    for (_, start, end) in certain.clone() {
        live += i64::from(end.div_euclid(ii) - start.div_euclid(ii));
        changes[start.rem_euclid(ii) as usize] += 1;
        changes[end.rem_euclid(ii) as usize] -= 1;
    }
    let is_over = |&change: &i32| {
        live += i64::from(change);
        live > pressure.limit.into()
    };
    let Some(slot) = changes.iter().position(is_over) else { return Ok(()) };
    let (mut wanted, mut literals) = (i64::from(pressure.limit) + 1, Vec::new());
    for (span, start, end) in certain {
        let first = start + (slot as i32 - start).rem_euclid(ii);
        let copies = i64::from((end - first + ii - 1).div_euclid(ii)).min(wanted);
        if copies > 0 {
            wanted -= copies;
            let last = first + (copies as i32 - 1) * ii;
            literals.extend([Literal::at_most(span.start, first), Literal::at_least(span.end, last + 1)]);
        }
    }
    Err(Conflict { literal: None, reason: trail.note(literals.into_iter()) })
}
