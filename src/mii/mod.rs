//! Lower bounds on the II, each with a witness.

mod distances;
mod energy;
mod jobs;
mod packing;
mod recurrence;
mod resource;
#[cfg(test)]
mod tests;

pub(crate) use distances::{Distances, Link, NoDistances, spend};
pub use energy::{Barrier, EnergyBound, EnergyStep, EnergyWitness, energy_bound};
pub(crate) use energy::{Point, energy_bound_within};
pub(crate) use jobs::{Job, Jobs};
pub use packing::{PackingWitness, packing_refutes};
pub(crate) use recurrence::component_rec_miis;
pub use recurrence::{RecMii, rec_mii};
pub use resource::{Demand, ResMii, res_mii};
