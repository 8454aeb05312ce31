//! Somebody else's schedule for a problem, in the shape of one of our own results.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::document::Entries;
use super::read::describe;
use super::whole::Whole;
use crate::problem::{Cycle, Problem, Schedule};

/// A schedule, or the lack of one. Other members of the object are ignored, so that a result is an answer too.
#[derive(Deserialize)]
#[serde(expecting = "an object with `ii` and `times`")]
pub struct Answer<'a> {
    /// The problem that it is for.
    pub name: Option<String>,
    /// How long the scheduler says that it took.
    pub time_us: Option<f64>,
    status: Option<String>,
    ii: Option<Whole<u32>>,
    #[serde(borrow)]
    times: Option<Entries<'a, Whole<Cycle>>>,
}

impl<'a> Answer<'a> {
    /// Reads one JSON object.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        serde_json::from_str(text).map_err(|error| describe(&error, text))
    }

    /// The schedule, unchecked, or `None` if the status is `failed`. An error continues "the answer ...".
    pub fn schedule(&self, problem: &Problem) -> Result<Option<Schedule>, String> {
        let (ii, entries) = match (self.ii, &self.times, self.status.as_deref()) {
            (Some(Whole(ii)), Some(times), _) => (ii, &times.0),
            (None, None, Some("failed")) => return Ok(None),
            _ => return Err("has neither `ii` and `times` nor the `status` `failed`".into()),
        };
        let mut by_name = FxHashMap::default();
        if let Some((name, _)) = entries.iter().find(|(name, time)| by_name.insert(&**name, time.0).is_some()) {
            return Err(format!("gives op `{}` two times", &**name));
        }
        let mut take = |name: &str| by_name.remove(name).ok_or_else(|| format!("gives op `{name}` no time"));
        let times = problem.ops.iter().map(|op| take(&op.name)).collect::<Result<_, _>>()?;
        match by_name.keys().min() {
            Some(name) => Err(format!("names the unknown op `{name}`")),
            None => Ok(Some(Schedule { ii, times })),
        }
    }
}
