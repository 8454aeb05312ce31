//! Readers and writers: problem files to and from [`Problem`](crate::problem::Problem), and source code to IR.

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod c;
#[cfg(feature = "source")]
#[doc(hidden)]
pub mod llvm;
mod names;
mod problems;
#[cfg(feature = "source")]
mod source;

pub(crate) use names::UniqueNames;
pub use problems::{BadProblem, Inexpressible, dot, generate, graphml, json, ssp};
#[cfg(feature = "source")]
#[doc(hidden)]
pub use source::Source;
