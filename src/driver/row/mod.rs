//! One result, as JSON and CSV show it.

mod cell;
mod fill;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use super::Solved;
use cell::Cell;

/// What came of one loop.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Every smaller II is proved impossible.
    Optimal,
    /// There is a schedule, and a smaller II may exist.
    Feasible,
    /// No schedule was found within the budget.
    Failed,
    /// The loop cannot be pipelined.
    Skipped,
    /// The input or a scheduler is at fault.
    #[default]
    Error,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Status {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

/// How one group of selects was compiled.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct Select {
    /// Its source line.
    pub line: u32,
    /// `cmov` or `branch`.
    pub form: String,
}

/// Declares the fields once, for the struct, the JSON members and the CSV columns.
macro_rules! row {
    ($(#[$doc:meta] $field:ident: $type:ty,)*) => {
        /// One loop under one setting and one scheduler. What does not apply is `None` or empty.
        #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
        #[serde(default)]
        pub struct Row {
            $(#[$doc] #[serde(skip_serializing_if = "Cell::is_blank")] pub $field: $type,)*
        }

        impl Row {
            /// The CSV header.
            pub const COLUMNS: &[&str] = &[$(stringify!($field)),*];

            /// The row as one CSV record, with its line end.
            pub fn to_csv(&self) -> String {
                let mut line = String::new();
                $(cell::append(&self.$field, &mut line);)*
                line.pop();
                line + "\n"
            }

            /// Reads a row from one cell for each of [`Self::COLUMNS`]. Fractions may follow `decimal_mark`.
            pub fn from_cells<'a>(mut cells: impl Iterator<Item = &'a str>, decimal_mark: char) -> Result<Self, String> {
                let mut next = || cells.next().unwrap_or_default();
                Ok(Self { $($field: read_cell(stringify!($field), next(), decimal_mark)?,)* })
            }
        }
    };
}

fn read_cell<T: Cell>(column: &str, cell: &str, decimal_mark: char) -> Result<T, String> {
    T::read(cell)
        .or_else(|| T::read(&cell.replace(decimal_mark, ".")))
        .ok_or_else(|| format!("`{cell}` is not a valid `{column}`"))
}

row! {
    /// The problem's name, or `function:line`.
    name: String,
    /// The input file.
    file: String,
    /// The line on which the loop or problem starts.
    line: Option<u32>,
    /// The machine of a source loop.
    machine: String,
    /// The scheduler, with its parameters.
    scheduler: String,
    /// What came of it.
    status: Status,
    /// Why there is no schedule.
    reason: String,
    /// The number of ops; present whenever a scheduler was asked.
    ops: Option<u64>,
    /// The bound from resources.
    res_mii: Option<u64>,
    /// The bound from recurrences.
    rec_mii: Option<u64>,
    /// The best proved bound.
    lower_bound: Option<u32>,
    /// The II achieved.
    ii: Option<u32>,
    /// Cycles from the first issue to the last completion.
    length: Option<u64>,
    /// How many iterations are in flight.
    stages: Option<u64>,
    /// The most values alive at once.
    max_live: Option<u64>,
    /// Microseconds from the problem to its schedule.
    time_us: Option<f64>,
    /// What sets the MII: `recurrence`, or a resource.
    bottleneck: String,
    /// Under an objective, whether its value is proved least.
    objective_proved: Option<bool>,
    /// Under a time limit, whether that cut the search short.
    timed_out: Option<bool>,
    /// The jam factor used.
    jam: Option<u32>,
    /// The unroll factor used.
    unroll: Option<u32>,
    /// What a source iteration costs on average once the pipeline is full.
    cycles_per_iteration: Option<f64>,
    /// Expected cycles for one iteration of the original loop, with all overheads.
    cost: Option<f64>,
    /// The part of the cost spent in the kernel.
    cost_kernel: Option<f64>,
    /// The part spent leaving and refilling the pipeline.
    cost_side_exits: Option<f64>,
    /// The part spent on guards, prologue and epilogue.
    cost_overhead: Option<f64>,
    /// The part spent in remainder loops.
    cost_remainder: Option<f64>,
    /// The cost with no transformation.
    untransformed_cost: Option<f64>,
    /// The form of each group of selects.
    selects: Option<Vec<Select>>,
    /// For each group that was costed, its line and the mispredict rate below which a branch is faster.
    flips_at: String,
    /// The registers used, over all files.
    registers_used: Option<u32>,
    /// The ops in a pass that spill or reload.
    spill_ops: Option<u64>,
    /// The copies of the kernel that renaming needs.
    kernel_unroll: Option<u32>,
    /// The instructions in the pipelined code.
    code_size: Option<u64>,
    /// The least trip count for which the pipeline is entered.
    min_trip_count: Option<u64>,
    /// The least trip count at which it gains.
    break_even: Option<u64>,
    /// The `--jam` setting.
    jam_policy: String,
    /// The `--unroll` setting.
    unroll_policy: String,
    /// The `--select` setting.
    select_policy: String,
    /// The `--mispredict-rate` setting.
    mispredict_rate: Option<f64>,
    /// The `--registers` setting.
    register_limit: String,
    /// The seed that the scheduler was given.
    seed: Option<u64>,
    /// In a sweep, the price of the machine.
    machine_cost: Option<f64>,
    /// A hash of the loop's input.
    input_hash: String,
    /// In a sweep, the number under which the report finds the schedule.
    view: Option<u64>,
}

impl Row {
    /// The row as one JSON object, with the issue cycles if there is a schedule.
    pub fn to_json(&self, solved: Option<&Solved>) -> String {
        #[derive(Serialize)]
        struct WithTimes<'a> {
            #[serde(flatten)]
            row: &'a Row,
            #[serde(skip_serializing_if = "Option::is_none")]
            times: Option<Times<'a>>,
        }
        let times = solved.filter(|solved| solved.outcome().schedule.is_some()).map(Times);
        serde_json::to_string(&WithTimes { row: self, times }).expect("a row has only string keys")
    }
}

struct Times<'a>(&'a Solved<'a>);

impl Serialize for Times<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let times = self.0.outcome().schedule.iter().flat_map(|schedule| &schedule.times);
        serializer.collect_map(self.0.problem().ops.iter().map(|op| &op.name).zip(times))
    }
}
