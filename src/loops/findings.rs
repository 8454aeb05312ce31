//! What the analyses find in a loop, as text.

use std::fmt::{self, Display, Formatter};

use super::memory::{Dependences, Guarding, SiteId};
use super::{Prepared, Survey};
use crate::ir::LoopId;
use crate::scev::{Level, Poly, Predicate, Scev, Sign, View};

/// Distance vectors cover at most this many loops.
const MAX_DEPTH: Level = 4;

/// The recurrences, trip counts and dependences of an innermost loop and the loops around it.
pub struct Findings<'a> {
    prepared: &'a Prepared<'a>,
    id: LoopId,
}

impl Prepared<'_> {
    /// What the analyses find in an innermost loop.
    pub fn findings(&self, id: LoopId) -> Findings<'_> {
        Findings { prepared: self, id }
    }
}

impl Display for Findings<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (prepared, loops) = (self.prepared, &self.prepared.flow.loops);
        let mut scev = Scev::new(&prepared.function, &prepared.flow, self.id, MAX_DEPTH);
        let mut lasts = Vec::new();
        for level in 1..=scev.depth() {
            let id = scev.loop_at(level);
            writeln!(f, "loop {id} at {}, line {}:", loops[id].header, prepared.line(id))?;
            lasts.push(write_trip_count(f, &mut scev, level)?.filter(|last| scev.level_of(last) == 0));
            write_recurrences(f, prepared, &mut scev, level)?;
        }
        match Survey::new(prepared, self.id, Guarding::Freely) {
            Ok(survey) => {
                writeln!(f, "memory in {}:", self.id)?;
                write_addresses(f, &survey.scev, &survey.dependences)?;
                write_dependences(f, &survey.scev, &survey.dependences)?;
                if survey.is_guarded()
                    && let Ok(plain) = Survey::new(prepared, self.id, Guarding::Never)
                {
                    writeln!(f, "memory in {} without guards:", self.id)?;
                    write_dependences(f, &plain.scev, &plain.dependences)?;
                }
            }
            Err(skip) => return writeln!(f, "{} is skipped: it {skip}", self.id),
        }
        if scev.depth() > 1
            && prepared.check_movable(scev.loop_at(1)).is_ok()
            && let Ok(mut dependences) = Dependences::new(prepared, &mut scev, &lasts, Guarding::Freely)
        {
            let nest: Vec<String> = (1..=scev.depth()).map(|level| scev.loop_at(level).to_string()).collect();
            writeln!(f, "memory of {} across ({}):", self.id, nest.join(","))?;
            let is_inside = |id: SiteId| loops.contains(self.id, dependences.sites[id].block);
            dependences.pairs.retain(|pair| is_inside(pair.first) && is_inside(pair.second));
            write_dependences(f, &scev, &dependences)?;
        }
        Ok(())
    }
}

/// Returns the last iteration, if that is proved.
fn write_trip_count(f: &mut Formatter<'_>, scev: &mut Scev, level: Level) -> Result<Option<Poly>, fmt::Error> {
    let count = scev.backedge_count(level);
    match &count {
        Some(count) => {
            write!(f, "  trip count {}{}", scev.show(&(count.value.clone() + 1)), condition(scev, &count.predicates))?
        }
        None => write!(f, "  trip count unknown")?,
    }
    if count.as_ref().is_none_or(|count| count.value.as_constant().is_none()) {
        if let Some(most) = scev.max_trip_count(level) {
            write!(f, ", at most {most}")?;
        }
        if let multiple @ 2.. = scev.trip_multiple(level) {
            write!(f, ", a multiple of {multiple}")?;
        }
    }
    writeln!(f)?;
    Ok(count.filter(|count| count.predicates.is_empty()).map(|count| count.value))
}

fn write_recurrences(f: &mut Formatter<'_>, prepared: &Prepared, scev: &mut Scev, level: Level) -> fmt::Result {
    let function = &prepared.function;
    for &phi in function.phis(prepared.flow.loops[scev.loop_at(level)].header) {
        let ty = function[phi].ty;
        let Some(residue) = Scev::models(ty).then(|| scev.view(phi, View::Residue)) else { continue };
        write!(f, "  {}: {ty}", function.operand(phi))?;
        if scev.is_recurrence(&residue, level) {
            write!(f, " = {}", scev.show(&residue))?;
        } else {
            write!(f, " is no recurrence")?;
        }
        for (sign, flag) in [(Sign::Signed, "nsw"), (Sign::Unsigned, "nuw")] {
            if scev.never_wraps(phi, sign) {
                write!(f, " {flag}")?;
            }
        }
        let range = scev.range_of(phi, Sign::Signed);
        if range.hi - range.lo < (1 << ty.bits()) - 1 {
            write!(f, ", in {}..{}", range.lo, range.hi)?;
        }
        let next = prepared.flow.loops[scev.loop_at(level)].latch.and_then(|latch| function[phi].incoming_from(latch));
        if let Some(last) = next.and_then(|next| scev.value_at_exit(next)) {
            write!(f, ", then {}", scev.show(&last))?;
        }
        writeln!(f)?;
    }
    Ok(())
}

fn write_addresses(f: &mut Formatter<'_>, scev: &Scev, dependences: &Dependences) -> fmt::Result {
    dependences.sites.iter_enumerated().try_for_each(|(id, site)| {
        let address = site.opened_address();
        let access = dependences.describe_site(scev.function(), id);
        writeln!(f, "  {access}: {} at {}{}", site.ty, scev.show(&address), condition(scev, &site.predicates))
    })
}

fn write_dependences(f: &mut Formatter<'_>, scev: &Scev, dependences: &Dependences) -> fmt::Result {
    for pair in &dependences.pairs {
        let (directed, guard) = (pair.directed(), condition(scev, &pair.guard));
        if directed.is_empty() {
            let [first, second] = [pair.first, pair.second].map(|id| dependences.describe_site(scev.function(), id));
            writeln!(f, "  no dependence between {first} and {second}{guard}")?;
        }
        directed.iter().try_for_each(|it| writeln!(f, "  {}{guard}", dependences.describe(scev.function(), it)))?;
    }
    if dependences.pairs.is_empty() { writeln!(f, "  no dependences") } else { Ok(()) }
}

fn condition(scev: &Scev, predicates: &[Predicate]) -> String {
    if predicates.is_empty() { String::new() } else { format!(" if {}", scev.show_predicates(predicates)) }
}
