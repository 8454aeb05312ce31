//! A sweep's rows in little memory: texts are stored once, and rows that share a problem are linked.

use std::path::Path;

use index_vec::{IndexVec, define_index_type};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::xxh3_64;

use crate::driver::{Row, Status};
use crate::input::InputError;
use crate::sweep::read_results;

define_index_type! {
    /// Names a text. Texts are numbered as they first appear, which is the experiment's order.
    pub struct Text = u32;
}
define_index_type! {
    /// Names a [`Case`].
    pub struct CaseId = u32;
}

/// Which loop a case is of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop {
    pub name: Text,
    pub file: Text,
    pub line: u32,
    /// Part of its input's hash, which tells apart problems that share all else.
    input: u32,
}

/// One problem that the schedulers were given: a loop under one setting and seed.
pub struct Case {
    pub subject: Loop,
    pub machine: Text,
    /// The transformation and register settings that differ within the sweep.
    pub policy: Text,
    pub mispredict_rate: Option<f32>,
    pub seed: Option<u32>,
    pub machine_cost: Option<f32>,
    pub untransformed_cost: Option<f32>,
    /// `None` if the loop was skipped or unreadable, so that no scheduler saw it.
    pub ops: Option<u32>,
    pub bottleneck: Text,
    /// The best bound that any scheduler proved without spills.
    plain_bound: Option<u32>,
    /// The weakest of those with spills.
    spilled_bound: Option<u32>,
    /// The least II that any scheduler found.
    pub best_ii: Option<u32>,
}

impl Case {
    /// The best bound that holds for every row. Spills make another problem, whose bound may be higher or lower.
    pub fn lower_bound(&self) -> u32 {
        [self.plain_bound, self.spilled_bound, self.best_ii].into_iter().flatten().min().unwrap_or(1)
    }
}

/// One row.
pub struct Sample {
    pub case: CaseId,
    pub scheduler: Text,
    pub status: Status,
    pub reason: Text,
    pub ii: Option<u32>,
    pub stages: u32,
    pub max_live: u32,
    pub time_us: f32,
    pub cost: Option<f32>,
    pub view: Option<u32>,
}

impl Sample {
    /// Whether the II is the least possible, as far as any scheduler has shown.
    pub fn is_at_bound(&self, case: &Case) -> bool {
        self.ii == Some(case.lower_bound())
    }

    /// Whether this row's own scheduler showed that.
    pub fn is_proved(&self, case: &Case) -> bool {
        self.status == Status::Optimal && self.is_at_bound(case)
    }
}

#[derive(Default)]
pub struct Samples {
    pub texts: IndexSet<Box<str>, FxBuildHasher>,
    pub cases: IndexVec<CaseId, Case>,
    pub rows: Vec<Sample>,
}

type CaseKey = (Loop, Text, Text, Option<u32>, Option<u32>);

impl Samples {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let (mut samples, mut known) = (Self::default(), FxHashMap::default());
        read_results(path, |row| samples.add(&row, &mut known))?;
        samples.shorten_policies();
        Ok(samples)
    }

    /// Drops from each policy's label the settings that all source loops share.
    fn shorten_policies(&mut self) {
        let sources = self.cases.iter().filter(|case| !self.text(case.machine).is_empty());
        let labels: Vec<_> =
            sources.map(|case| case.policy).unique().map(|text| (text, self.text(text).to_owned())).collect();
        let counts = labels.iter().flat_map(|(_, label)| label.split(", ")).counts();
        let shorten = |(text, label): &(Text, String)| {
            (*text, self.intern(&label.split(", ").filter(|part| counts[part] < labels.len()).join(", ")))
        };
        let short: FxHashMap<_, _> = labels.iter().map(shorten).collect();
        self.cases.iter_mut().for_each(|case| case.policy = *short.get(&case.policy).unwrap_or(&case.policy));
    }

    fn add(&mut self, row: &Row, known: &mut FxHashMap<CaseKey, CaseId>) {
        let case = self.case(row);
        let key = (case.subject, case.machine, case.policy, case.mispredict_rate.map(f32::to_bits), case.seed);
        let id = *known.entry(key).or_insert_with(|| self.cases.push(case));
        if !row.bottleneck.is_empty() {
            self.cases[id].bottleneck = self.intern(&row.bottleneck);
        }
        let case = &mut self.cases[id];
        case.untransformed_cost = case.untransformed_cost.or(row.untransformed_cost.map(|cost| cost as f32));
        match row.spill_ops {
            None | Some(0) => case.plain_bound = row.lower_bound.max(case.plain_bound),
            Some(_) => case.spilled_bound = case.spilled_bound.into_iter().chain(row.lower_bound).min(),
        }
        case.best_ii = case.best_ii.into_iter().chain(row.ii).min();
        let sample = Sample {
            case: id,
            scheduler: self.intern(&row.scheduler),
            status: row.status,
            reason: self.intern(&row.reason),
            ii: row.ii,
            stages: narrow(row.stages.unwrap_or(0)),
            max_live: narrow(row.max_live.unwrap_or(0)),
            time_us: row.time_us.unwrap_or(0.0) as f32,
            cost: row.cost.map(|cost| cost as f32),
            view: row.view.map(narrow),
        };
        self.rows.push(sample);
    }

    fn case(&mut self, row: &Row) -> Case {
        let input = xxh3_64(row.input_hash.as_bytes()) as u32;
        Case {
            subject: Loop {
                name: self.intern(&row.name),
                file: self.intern(&row.file),
                line: row.line.unwrap_or(0),
                input,
            },
            machine: self.intern(&row.machine),
            policy: self.intern(&policy(row)),
            mispredict_rate: row.mispredict_rate.map(|rate| rate as f32),
            seed: row.seed.map(narrow),
            machine_cost: row.machine_cost.map(|cost| cost as f32),
            untransformed_cost: None,
            ops: row.ops.map(narrow),
            bottleneck: self.intern(""),
            plain_bound: None,
            spilled_bound: None,
            best_ii: None,
        }
    }

    fn intern(&mut self, text: &str) -> Text {
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0).into()
    }

    pub fn text(&self, text: Text) -> &str {
        &self.texts[text.index()]
    }

    /// The rows for which a scheduler was asked, with their cases.
    pub fn runs(&self) -> impl Iterator<Item = (&Sample, &Case)> + Clone {
        self.rows.iter().map(|row| (row, &self.cases[row.case])).filter(|(_, case)| case.ops.is_some())
    }

    /// Each scheduler's name and runs, in the experiment's order.
    pub fn by_scheduler(&self) -> Vec<(&str, Vec<(&Sample, &Case)>)> {
        let mut groups = self.runs().into_group_map_by(|run| run.0.scheduler);
        let order = self.runs().map(|run| run.0.scheduler).unique();
        order.map(|scheduler| (self.text(scheduler), groups.remove(&scheduler).unwrap_or_default())).collect()
    }

    /// The messages of the error rows. A scheduler's fault is named for the first loop that it hit.
    pub fn errors(&self) -> Vec<String> {
        let errors = self.rows.iter().filter(|row| row.status == Status::Error);
        let counts = errors.clone().counts_by(|row| row.reason);
        let describe = |row: &Sample| {
            let (case, reason) = (&self.cases[row.case], self.text(row.reason));
            let (name, scheduler) = (self.text(case.subject.name), self.text(row.scheduler));
            match (case.ops, counts[&row.reason] - 1) {
                (None, _) => reason.into(),
                (Some(_), 0) => format!("{name} with {scheduler}: {reason}"),
                (Some(_), more) => format!("{name} with {scheduler}, and {more} more: {reason}"),
            }
        };
        errors.unique_by(|row| row.reason).map(describe).collect()
    }
}

/// The settings of a row's transformations and registers.
pub fn policy(row: &Row) -> String {
    let settings = [
        ("jam", &row.jam_policy),
        ("unroll", &row.unroll_policy),
        ("select", &row.select_policy),
        ("registers", &row.register_limit),
    ];
    settings.iter().filter(|(_, value)| !value.is_empty()).map(|(flag, value)| format!("{flag} {value}")).join(", ")
}

fn narrow(value: u64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}
