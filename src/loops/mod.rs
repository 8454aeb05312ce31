//! Loop analysis and transformation: from a loop in SSA form to a straight-line [`Body`].

pub mod body;

pub use body::Body;
