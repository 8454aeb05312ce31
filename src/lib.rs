//! A software-pipelining modulo scheduler and research workbench.
//!
//! Build a [`Problem`](problem::Problem), give it to [`modulo::schedule`], and read the issue times:
//!
//! ```
//! use modsched::modulo::{self, Auto, Options, Status};
//! use modsched::problem::{Class, Edge, EdgeKind, Op, Problem, check};
//! use modsched::resources::{Resource, Use};
//!
//! // sum += a[i], with one memory port and an adder that takes 2 cycles.
//! let mut problem = Problem::new("sum");
//! let port = problem.resources.push(Resource { name: "port".into(), count: 1 });
//! let load = problem.classes.push(Class::new("load", 3, [Use::at_issue(port)].into_iter().collect()));
//! let add = problem.classes.push(Class::new("add", 2, Default::default()));
//! let a = problem.ops.push(Op { name: "a".into(), class: load });
//! let sum = problem.ops.push(Op { name: "sum".into(), class: add });
//! problem.edges.push(Edge { from: a, to: sum, latency: 3, distance: 0, kind: EdgeKind::Data });
//! problem.edges.push(Edge { from: sum, to: sum, latency: 2, distance: 1, kind: EdgeKind::Data });
//!
//! let outcome = modulo::schedule(&problem, &Auto::default(), &Options::default())?;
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
//! That needs no features. `formats` adds problem files and machine descriptions; `source` adds C and LLVM IR
//! in and code out; `cli`, the default, adds sweeps, reports and the `modsched` command.
//!
//! The source lists the modules in the order of their layers: each imports only from those before it.

#[cfg(feature = "formats")]
pub mod input;

pub mod resources;

pub mod problem;

pub mod mii;

pub mod modulo;

#[cfg(feature = "source")]
pub mod ir;

#[cfg(feature = "formats")]
pub mod frontend;

#[cfg(feature = "source")]
pub mod scev;

#[cfg(feature = "source")]
pub mod loops;

#[cfg(feature = "source")]
pub mod lower;

#[cfg(feature = "source")]
pub mod codegen;

#[cfg(feature = "source")]
pub mod plan;

#[cfg(feature = "cli")]
pub mod driver;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod experiment;

#[cfg(feature = "cli")]
pub mod sweep;

#[cfg(feature = "cli")]
pub mod report;

#[cfg(feature = "cli")]
pub mod cli;
