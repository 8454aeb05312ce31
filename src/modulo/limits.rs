//! The limits that a search steers by: the problem's own, and those that an objective adds.

use crate::problem::{Problem, RegisterFileId, Schedule};

/// The most values that may be alive at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterLimit {
    /// `None` stands for all files together.
    pub file: Option<RegisterFileId>,
    pub most: u32,
}

/// What a schedule must stay within, besides edges and resources.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub registers: Vec<RegisterLimit>,
    pub stages: Option<u32>,
    pub length: Option<u64>,
}

impl Limits {
    /// The problem's own limits.
    pub fn of(problem: &Problem) -> Self {
        let files = problem.register_files.iter_enumerated();
        let registers =
            files.filter_map(|(id, file)| Some(RegisterLimit { file: Some(id), most: file.limit? })).collect();
        Self { registers, stages: problem.max_stages, length: None }
    }

    /// Whether anything is limited.
    pub fn any(&self) -> bool {
        !self.registers.is_empty() || self.stages.is_some() || self.length.is_some()
    }

    /// Whether a schedule is within the limits.
    pub fn admit(&self, problem: &Problem, schedule: &Schedule) -> bool {
        let by_file = if self.registers.is_empty() { Default::default() } else { schedule.max_live_by_file(problem) };
        let live =
            |file: Option<_>| file.map_or_else(|| schedule.max_live(problem), |file: RegisterFileId| by_file[file]);
        self.registers.iter().all(|limit| live(limit.file) <= limit.most.into())
            && self.stages.is_none_or(|limit| schedule.stages() <= limit.into())
            && self.length.is_none_or(|limit| schedule.length(problem) <= limit)
    }
}
