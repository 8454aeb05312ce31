//! A software-pipelining modulo scheduler and research workbench.
//!
//! Build a [`Problem`](problem::Problem), give it to [`modulo::schedule`], and read the issue times:
//!
//! ```
//! use modsched::modulo::{self, Auto, Options, Status};
//! use modsched::problem::{Edge, Problem, check};
//! use modsched::resources::Use;
//!
//! // sum += a[i], with one memory port and an adder that takes 2 cycles.
//! let mut problem = Problem::new("sum");
//! let port = problem.add_resource("port", 1);
//! let load = problem.add_class("load", 3, [Use::at_issue(port)]);
//! let add = problem.add_class("add", 2, []);
//! let (a, sum) = (problem.add_op("a", load), problem.add_op("sum", add));
//! problem.edges.extend([Edge::data(a, sum, 3), Edge::data(sum, sum, 2).carried(1)]);
//!
//! let outcome = modulo::schedule(&problem, &Auto, &Options::default())?;
//! assert_eq!(outcome.status(), Status::Optimal);
//! let mut schedule = outcome.schedule.unwrap();
//! assert_eq!((schedule.ii, schedule.times[sum] - schedule.times[a]), (2, 3));
//!
//! // The checker that every result has passed will judge your own schedules too.
//! schedule.ii = 1;
//! assert!(check(&problem, &schedule).is_err());
//! # Ok::<(), modulo::ScheduleError>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Describe a loop and its machine | [`problem::Problem`], [`resources::Use`] |
//! | Limit registers or stages | [`problem::RegisterFile`], [`problem::Problem::max_stages`] |
//! | Choose a scheduler, an objective or a budget | [`modulo::scheduler_named`], [`modulo::Options`] |
//! | Learn why the II is what it is | [`modulo::Outcome`], [`modulo::Failure::describe`] |
//! | Lay out a kernel | [`problem::Schedule`] |
//! | Write a scheduler | [`modulo::Scheduler`], [`modulo::ModuloTable`] |
//!
//! All that is pure Rust and needs no feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `solvers` | The `sat` and `ilp` schedulers; it needs a C++ compiler |
//! | `formats` | Problem files and machine descriptions |
//! | `source` | `formats`, and the C and LLVM front ends |
//! | `cli`, the default | All of those, sweeps, reports and the `modsched` command |
//!
//! The public interface is what these pages show. Hidden modules are open only for the project's own tests and benchmarks.

// The modules stand in the order of their layers: each imports only from those before it.

/// The vectors that [`problem::Problem`] holds, each indexed by its own kind of id.
pub use index_vec;

#[cfg(feature = "formats")]
pub mod input;

pub mod resources;

pub mod problem;

pub mod mii;

pub mod modulo;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod ir;

#[cfg(feature = "formats")]
pub mod frontend;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod scev;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod loops;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod lower;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod codegen;

#[cfg(feature = "source")]
#[doc(hidden)]
pub mod plan;

#[cfg(feature = "cli")]
pub mod driver;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod experiment;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod sweep;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod report;

#[cfg(feature = "cli")]
pub mod cli;
