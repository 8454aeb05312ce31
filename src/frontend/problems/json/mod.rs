//! The native problem format: JSON objects, one a line in a `.jsonl` file.
//!
//! ```
//! let text = r#"{"name": "sum", "resources": {"alu": 1},
//!     "classes": {"add": {"latency": 2, "uses": [{"resource": "alu"}]}},
//!     "ops": [{"name": "s", "class": "add"}],
//!     "edges": [{"from": "s", "to": "s", "latency": 2, "distance": 1}]}"#;
//! let problem = modsched::frontend::json::parse(text, "sum.json".as_ref())?;
//! assert_eq!(problem.edges[0].distance, 1);
//! # Ok::<(), modsched::frontend::BadProblem>(())
//! ```

mod answer;
mod document;
mod read;
mod records;
#[cfg(test)]
mod tests;
mod whole;
mod write;

pub use answer::Answer;
pub use read::parse;
pub use records::{Record, records};
pub use write::{to_string, write};
