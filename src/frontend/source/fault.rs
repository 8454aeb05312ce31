//! Why some code cannot be read.

/// What is wrong with a statement or a declaration.
#[derive(Debug)]
pub(in crate::frontend) enum Fault {
    /// It uses something that is not modelled, by name. Only the loops that hold it are lost.
    Unsupported(String),
    /// It breaks the rules of its language. Its function is lost.
    Invalid(String),
}

pub(in crate::frontend) fn unsupported<T>(what: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Unsupported(what.into()))
}

pub(in crate::frontend) fn invalid<T>(message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Invalid(message.into()))
}

impl From<&'static str> for Fault {
    fn from(what: &'static str) -> Fault {
        Fault::Unsupported(what.into())
    }
}
