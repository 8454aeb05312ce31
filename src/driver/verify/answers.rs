//! Somebody else's schedules, to be checked against their problems.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::frontend::json::{self, Answer, Record};
use crate::input::InputError;
use crate::problem::{Problem, check};

/// The schedules of a `.json` or `.jsonl` file, each as `schedule --format json` writes one.
pub struct Answers {
    /// Those with no name are for any problem that has none of its own.
    by_name: BTreeMap<Option<String>, Named>,
}

#[derive(Default)]
struct Named {
    records: Vec<Record>,
    claimed: AtomicBool,
}

impl Answers {
    /// Reads the file. A line that is not a schedule is returned as an error beside the others.
    pub fn read(path: &Path) -> (Self, Vec<InputError>) {
        let (mut by_name, mut errors) = (BTreeMap::<_, Named>::new(), Vec::new());
        for record in json::records(path) {
            let named = record.and_then(|record| match Answer::parse(&record.text).map(|answer| answer.name) {
                Ok(name) => Ok((name, record)),
                Err(message) => Err(InputError::at_line(path, record.line, message)),
            });
            match named {
                Ok((name, record)) => by_name.entry(name).or_default().records.push(record),
                Err(error) => errors.push(error),
            }
        }
        if by_name.is_empty() && errors.is_empty() {
            errors.push(InputError::in_file(path, "the file holds no schedule"));
        }
        (Self { by_name }, errors)
    }

    /// Checks every schedule that is given for `problem`, and tells their least II. An error names the broken edge
    /// or slot.
    pub fn check(&self, problem: &Problem) -> Result<Option<u32>, InputError> {
        let Some(named) = self.by_name.get(&Some(problem.name.clone())).or_else(|| self.by_name.get(&None)) else {
            return Ok(None);
        };
        named.claimed.store(true, Ordering::Relaxed);
        named.records.iter().try_fold(None, |least: Option<u32>, record| {
            let fault = |message: String| InputError::at_line(&record.path, record.line, message);
            let answer = Answer::parse(&record.text).map_err(fault)?;
            let schedule = answer.schedule(problem).map_err(|message| fault(format!("the schedule {message}")))?;
            schedule
                .iter()
                .try_for_each(|schedule| check(problem, schedule))
                .map_err(|broken| fault(broken.to_string()))?;
            Ok(least.into_iter().chain(schedule.map(|schedule| schedule.ii)).min())
        })
    }

    /// An error for each name that no checked problem had.
    pub fn unclaimed(&self) -> impl Iterator<Item = InputError> {
        let unclaimed = self.by_name.iter().filter(|(_, named)| !named.claimed.load(Ordering::Relaxed));
        unclaimed.filter_map(|(name, named)| {
            let (name, record) = name.as_ref().zip(named.records.first())?;
            Some(InputError::at_line(&record.path, record.line, format!("there is no problem named `{name}`")))
        })
    }
}
