//! Every scheduler and bound against exhaustive search and against each other, on random and on chosen problems.

mod agreement;
mod large;
mod misuse;
mod oracle;
