//! Lower bounds on the II, each with a witness.

mod recurrence;
mod resource;

pub(crate) use recurrence::component_rec_miis;
pub use recurrence::{RecMii, rec_mii};
pub use resource::{Demand, ResMii, res_mii};
