//! A plan, and the IR on the way to it, as text.

use std::fmt::{self, Display, Formatter};

use super::trial::TOLERANCE;
use super::{Candidate, Plan, Policy, Stage, Standing, plan};
use crate::ir::Module;
use crate::loops::Prepared;
use crate::resources::Machine;

impl Display for Standing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Standing::Chosen => "chosen",
            Standing::Slower => "slower",
            Standing::Larger => return write!(f, "larger, and within {:.0}%", 100.0 * (TOLERANCE - 1.0)),
            Standing::Bounded => "its lower bound cannot win",
            Standing::Unscheduled => "no schedule found that would win",
            Standing::TooLarge => "over the limit on code size",
            Standing::TooManyOps => "too many ops to try",
            Standing::Spills => "the values that it keeps would spill",
            Standing::TooDeep => "too few trips to fill the pipeline",
            Standing::NeedlessGuard => "its guard does not lower the II",
            Standing::NotAskedFor => "not what was asked for",
        })
    }
}

impl Candidate {
    /// Such as `jam 4, unroll 2, guarded`.
    fn label(&self) -> String {
        let parts = [
            match self.jam {
                [1, 1] => None,
                [1, factor] => Some(format!("jam {factor}")),
                [outer, middle] => Some(format!("jam {outer}x{middle}")),
            },
            (self.unroll > 1).then(|| format!("unroll {}", self.unroll)),
            self.splits.then(|| "split".into()),
            (self.branches > 0)
                .then(|| format!("{} {}", self.branches, if self.branches == 1 { "branch" } else { "branches" })),
            self.guarded.then(|| "guarded".into()),
            self.reloads.then(|| "reloading".into()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "as written".into() } else { parts.join(", ") }
    }
}

/// The candidates if there were several, the form of each condition, and the remarks.
impl Display for Plan<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.candidates.len() > 1 {
            let width = self.candidates.iter().map(|candidate| candidate.label().len()).max().unwrap_or(0).max(9);
            writeln!(f, "{:width$}  {:>5}  {:>8}  {:>5}  outcome", "candidate", "II", "cycles", "size")?;
            for candidate in &self.candidates {
                let (bound, size) = candidate.instructions.map_or((">=", "-".into()), |size| ("", size.to_string()));
                let (ii, cycles) = (format!("{bound}{}", candidate.ii), format!("{bound}{:.2}", candidate.cycles));
                writeln!(f, "{:width$}  {ii:>5}  {cycles:>8}  {size:>5}  {}", candidate.label(), candidate.verdict)?;
            }
        }
        for select in &self.selects {
            write!(f, "condition at line {}: {}", select.line, select.form)?;
            match select.flips_at {
                Some(rate) if rate <= 0.0 => writeln!(f, "; a branch is slower at any mispredict rate")?,
                Some(rate) if rate >= 0.5 => writeln!(f, "; a branch is faster at any mispredict rate")?,
                Some(rate) => writeln!(f, "; a branch is faster below a mispredict rate of {:.1}%", 100.0 * rate)?,
                None => writeln!(f)?,
            }
        }
        self.remarks.iter().try_for_each(|remark| writeln!(f, "remark: {remark}"))
    }
}

/// The functions of `module` that have loops, as they are after `stage`.
pub fn ir_text(module: &Module, stage: Stage, machine: &Machine, policy: &Policy) -> String {
    let mut sections = Vec::new();
    for function in &module.functions {
        let prepared = Prepared::new(module, function.clone());
        let loops: Vec<_> = prepared.flow.loops.innermost_loops().collect();
        match stage {
            _ if loops.is_empty() => {}
            Stage::Input => sections.push(function.to_string()),
            Stage::Hoist | Stage::Analysis | Stage::Body => sections.push(prepared.function.to_string()),
            Stage::Jam => {}
        }
        for id in loops {
            let name = format!("{}:{}", function.name, prepared.line(id));
            sections.extend(match stage {
                Stage::Input | Stage::Hoist => None,
                Stage::Analysis => Some(prepared.findings(id).to_string()),
                Stage::Jam | Stage::Body => Some(match plan(&prepared, id, &name, machine, policy) {
                    Err(refusal) => format!("{name} is skipped: {refusal}\n"),
                    Ok(plan) if stage == Stage::Jam => format!("{name}, jammed by {}:\n{}", plan.jam, plan.function()),
                    Ok(plan) if plan.jam > 1 => {
                        format!("{name}, jammed by {}:\n{}\n{}", plan.jam, plan.function(), plan.body)
                    }
                    Ok(plan) => format!("{name}:\n{}", plan.body),
                }),
            });
        }
    }
    sections.join("\n")
}
