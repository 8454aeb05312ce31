//! Somebody else's schedules, to be checked against their problems.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::frontend::json::{self, Answer, Record};
use crate::input::InputError;
use crate::problem::{Problem, Schedule, check};

/// The schedules of a `.json` or `.jsonl` file, each as `schedule --format json` writes one.
pub struct Answers {
    /// The schedules of each name, in order. One with no name is for any problem.
    by_name: FxHashMap<Option<String>, Vec<Record>>,
}

impl Answers {
    /// Reads the file. A line that is not a schedule is returned as an error beside the others.
    pub fn read(path: &Path) -> (Self, Vec<InputError>) {
        let (mut by_name, mut errors) = (FxHashMap::<_, Vec<Record>>::default(), Vec::new());
        for record in json::records(path) {
            let named = record.and_then(|record| match Answer::parse(&record.text).map(|answer| answer.name) {
                Ok(name) => Ok((name, record)),
                Err(message) => Err(InputError::at_line(path, record.line, message)),
            });
            match named {
                Ok((name, record)) => by_name.entry(name).or_default().push(record),
                Err(error) => errors.push(error),
            }
        }
        (Self { by_name }, errors)
    }

    /// Checks every schedule that is given for `problem`. An error names the broken edge or slot.
    pub fn check(&self, problem: &Problem) -> Vec<Result<Schedule, InputError>> {
        let records = self.by_name.get(&Some(problem.name.clone())).or_else(|| self.by_name.get(&None));
        let judge = |record: &Record| {
            let fault = |message: String| {
                InputError::at_line(&record.path, record.line, format!("{}: {message}", problem.name))
            };
            let answer = Answer::parse(&record.text).map_err(fault)?;
            let schedule = answer.schedule(problem).map_err(|message| fault(format!("the schedule {message}")))?;
            schedule
                .map(|schedule| {
                    check(problem, &schedule).map(|()| schedule).map_err(|broken| fault(broken.to_string()))
                })
                .transpose()
        };
        records.into_iter().flatten().filter_map(|record| judge(record).transpose()).collect()
    }
}
