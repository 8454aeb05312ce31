//! Times commands and library calls on generated inputs of a usual size and of ten times that size.
//!
//!     cargo bench --bench large -- [WORD...]
//!
//! With words, only the rows whose family and command together contain all of them are run. `MODSCHED_BINARY` names
//! another build to time, without library calls, and `MODSCHED_KEEP` a folder in which to leave the inputs.

mod files;
mod loops;
mod problems;
mod run;
mod sources;

use std::path::Path;
use std::time::Instant;

use run::Runner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One kind of input, which can be made in any size.
struct Family {
    name: &'static str,
    /// The name that the input is saved under.
    file: &'static str,
    /// The usual size and the large one.
    sizes: [usize; 2],
    make: fn(usize) -> String,
    steps: Vec<Step>,
}

/// One command, run on one thread in the input's folder.
struct Step {
    /// `FILE` stands for the input and `SIZE` for its size. `> NAME` at the end keeps the output for later steps.
    arguments: String,
    /// The library call that does the heart of the command. It is given the input, and returns what is to be timed.
    library: Option<Box<Call>>,
}

type Call = dyn Fn(&Path) -> Box<dyn FnOnce()>;

impl Step {
    fn new(arguments: impl Into<String>) -> Self {
        Self { arguments: arguments.into(), library: None }
    }

    fn with_library<F: FnOnce() + 'static>(self, prepare: impl Fn(&Path) -> F + 'static) -> Self {
        Self { library: Some(Box::new(move |input| Box::new(prepare(input)))), ..self }
    }
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let families = [problems::families(), sources::families(), loops::families(), files::families()];
    if let Some(input) = std::env::var_os(run::CALL_INPUT) {
        let family = families.iter().flatten().find(|family| family.name == words[0]).unwrap();
        let step = family.steps.iter().find(|step| step.arguments == words[1] && step.library.is_some()).unwrap();
        let (call, started) = (step.library.as_ref().unwrap()(input.as_ref()), Instant::now());
        call();
        return println!("{}", started.elapsed().as_secs_f64() * 1e3);
    }
    let mut runner = Runner::new();
    for family in families.into_iter().flatten() {
        let is_chosen =
            |step: &&Step| words.iter().all(|word| format!("{} {}", family.name, step.arguments).contains(word));
        runner.time(&family, &family.steps.iter().filter(is_chosen).collect::<Vec<_>>());
    }
}
