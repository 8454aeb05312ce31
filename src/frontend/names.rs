//! Makes names unique.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Hands out each name once. Later askers get `name#2`, `name#3` and so on.
#[derive(Default)]
pub(crate) struct UniqueNames {
    /// The last suffix tried for each name given out.
    taken: FxHashMap<String, u32>,
}

impl UniqueNames {
    /// Claims each name in turn. They seldom repeat, which is quicker to see.
    pub(crate) fn settle(names: Vec<&mut String>) {
        let mut seen = FxHashSet::with_capacity_and_hasher(names.len(), FxBuildHasher);
        if !names.iter().all(|name| seen.insert(name.as_str())) {
            let mut unique = Self::default();
            names.into_iter().for_each(|name| *name = unique.claim(name));
        }
    }

    pub(crate) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.get_mut(wanted).expect("the first name tried is taken");
            *suffix += 1;
            name = format!("{wanted}#{suffix}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}
