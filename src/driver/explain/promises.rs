//! What the programmer could promise: `restrict` on each pointer, on all of them, and `ivdep`.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::change::{Edit, MAX_OF_A_KIND};
use crate::driver::{Content, SourceLoop};
use crate::loops::Prepared;

/// A function with no more loops than this is prepared again for each, which costs less than keeping it.
const FEW_LOOPS: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Promise {
    /// On the parameters at these positions.
    Restrict(Vec<usize>),
    /// On every innermost loop, since each is judged alone.
    Ivdep,
}

/// One file's functions under each promise, which their loops share.
#[derive(Default)]
pub struct Promised<'a>(Mutex<FxHashMap<(&'a str, Promise), Arc<Prepared<'a>>>>);

impl<'a> Promised<'a> {
    pub(super) fn edits<'s>(&'s self, source: &'s SourceLoop<'a>) -> Vec<Edit<'s>> {
        let function = &source.function.function;
        let edit = |change, promise| -> Edit<'s> { (change, Box::new(move || self.apply(source, promise))) };
        let is_open = |&at: &usize| !function.params[at].noalias && function[function.params[at].value].ty.is_ptr();
        let pointers: Vec<_> = (0..function.params.len()).filter(is_open).collect();
        let each = pointers.iter().take(MAX_OF_A_KIND).map(|&at| {
            let name = function[function.params[at].value].name.as_ref();
            let name = name.map_or(format!("parameter {}", at + 1), |name| format!("`{name}`"));
            edit(format!("`restrict` on {name}"), Promise::Restrict(vec![at]))
        });
        let all = (pointers.len() > 2)
            .then(|| edit("`restrict` on every pointer".into(), Promise::Restrict(pointers.clone())));
        let ivdep = edit("`#pragma ivdep`, if no iteration touches what another writes".into(), Promise::Ivdep);
        each.chain(all).chain([ivdep]).collect()
    }

    fn apply(&self, source: &SourceLoop<'a>, promise: Promise) -> Option<Content<'a>> {
        let (key, mut changed) = ((&*source.original.name, promise), source.clone());
        let kept = || self.0.lock().expect("nothing panics under this lock");
        let known = kept().get(&key).cloned();
        changed.function = known.unwrap_or_else(|| {
            let promised = Arc::new(under(&key.1, &source.function));
            if source.function.flow.loops.innermost_loops().nth(FEW_LOOPS).is_some() {
                kept().insert(key, Arc::clone(&promised));
            }
            promised
        });
        changed.id = changed.function.loop_at(source.function.flow.loops[source.id].header)?;
        Some(Content::Source(changed))
    }
}

fn under<'a>(promise: &Promise, Prepared { module, function, flow, .. }: &Prepared<'a>) -> Prepared<'a> {
    let mut promised = function.clone();
    match promise {
        Promise::Restrict(parameters) => parameters.iter().for_each(|&at| promised.params[at].noalias = true),
        Promise::Ivdep => {
            for id in flow.loops.innermost_loops() {
                promised[flow.loops[id].header].source_loop.iter_mut().for_each(|source| source.hints.ivdep = true);
            }
        }
    }
    Prepared::new(module, promised)
}
