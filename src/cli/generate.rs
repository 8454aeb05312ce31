//! `modsched generate`.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use clap::{Args, ValueEnum, value_parser};

use super::{CommandError, Ending};
use crate::driver::for_each_in_order;
use crate::frontend::generate::{Shape, Tables};
use crate::frontend::json;
use crate::problem::limits::{MAX_DISTANCE, MAX_OPS};

const MAX_FAN_IN: f64 = 40.0;
/// The line of a problem with more edges would be too long to read back.
const MAX_EDGES: f64 = 1_700_000.0;

const EXAMPLES: &str = "\
Examples:
  modsched generate --count 100 --ops 10-200 --seed 7 > random.jsonl
  modsched generate --ops 40 --tables gapped --recurrences 0.3 > hard.jsonl";

/// Write seeded random problems as JSON lines
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// How many problems
    #[arg(long, default_value_t = 1, value_name = "N")]
    count: u32,
    /// The same seed and shape give the same problems
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// The ops in each problem
    #[arg(long, default_value = "20", value_name = "N|MIN-MAX", value_parser = sizes)]
    ops: RangeInclusive<usize>,
    /// The mean number of inputs of an op
    #[arg(long, default_value_t = 1.5, value_name = "MEAN", value_parser = |text: &str| up_to(text, MAX_FAN_IN))]
    fan_in: f64,
    /// How many ops back an op's inputs may lie: small for deep graphs, large for wide ones
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    reach: u32,
    /// The share of ops that close a recurrence
    #[arg(long, default_value_t = 0.1, value_name = "SHARE", value_parser = |text: &str| up_to(text, 1.0))]
    recurrences: f64,
    /// The most ops on the cycle that such an op closes
    #[arg(long, default_value_t = 4, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    cycle_ops: u32,
    /// The greatest distance of a recurrence
    #[arg(long, default_value_t = 2, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_DISTANCE)))]
    max_distance: u32,
    /// The kind of reservation table
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    tables: TableKind,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum TableKind {
    /// Every unit is fully pipelined
    #[default]
    Simple,
    /// The slower ops hold their unit for several cycles
    Long,
    /// Every op also needs a result bus as it ends
    Gapped,
}

impl Command {
    pub fn run(self) -> Result<Ending, CommandError> {
        let Self { count, seed, ops, fan_in, reach, recurrences, cycle_ops, max_distance, tables } = self;
        // An input that is drawn twice counts once.
        let inputs = f64::from(reach) * (1.0 - (1.0 - 1.0 / f64::from(reach)).powf(fan_in));
        if *ops.end() as f64 * (inputs + recurrences) > MAX_EDGES {
            return Err(CommandError::Usage(format!(
                "a problem would have over {MAX_EDGES} edges; lower --ops or --fan-in"
            )));
        }
        let (reach, cycle_ops) = (reach as usize, cycle_ops as usize);
        let tables = match tables {
            TableKind::Simple => Tables::Simple,
            TableKind::Long => Tables::Long,
            TableKind::Gapped => Tables::Gapped,
        };
        let shape = Shape { ops, fan_in, reach, recurrences, cycle_ops, max_distance, tables };
        let line = |number| json::to_string(&shape.problem(seed, number)) + "\n";
        for_each_in_order(0..count, line, |line| io::stdout().write_all(line.as_bytes()))?;
        Ok(Ending::Clean)
    }
}

fn sizes(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    match (least.parse(), most.parse()) {
        (Ok(least @ 1..), Ok(most @ ..=MAX_OPS)) if least <= most => Ok(least..=most),
        _ => Err(format!("expected N or MIN-MAX, from 1 to {MAX_OPS}")),
    }
}

fn up_to(text: &str, limit: f64) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=limit).contains(value))
        .ok_or(format!("expected a number from 0 to {limit}"))
}
