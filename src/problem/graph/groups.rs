//! Many short lists in one allocation.

use std::ops::Index;

/// Lists numbered from 0, stored one after another.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Sorts `(group, item)` pairs into `count` lists, keeping their order.
    pub fn new(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0_u32; count + 2];
        for (group, _) in pairs.clone() {
            starts[group + 2] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = pairs.clone().next().map_or_else(Vec::new, |(_, any)| vec![any; total as usize]);
        for (group, item) in pairs {
            items[starts[group + 1] as usize] = item;
            starts[group + 1] += 1;
        }
        starts.pop();
        Self { starts, items }
    }
}

impl<T> Groups<T> {
    /// The number of lists.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Every item, list by list.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The lists in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        self.starts.windows(2).map(|bounds| &self.items[bounds[0] as usize..bounds[1] as usize])
    }
}

impl<T> Index<usize> for Groups<T> {
    type Output = [T];

    #[inline]
    fn index(&self, group: usize) -> &[T] {
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }
}
