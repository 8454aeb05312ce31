//! LLVM's rules for unroll-and-jam and for turning selects into branches, as baselines for the cost model.

mod jam;
mod select;

pub(super) use jam::jam_factor;
pub(super) use select::convert_selects;
