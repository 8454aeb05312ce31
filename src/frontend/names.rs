//! Makes names unique.

use rustc_hash::FxHashMap;

/// Hands out each name once. Later askers get `name#2`, `name#3` and so on.
#[derive(Default)]
pub(crate) struct UniqueNames {
    /// The last suffix tried for each name given out.
    taken: FxHashMap<String, u32>,
}

impl UniqueNames {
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
