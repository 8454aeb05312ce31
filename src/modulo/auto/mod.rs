//! The default scheduler.

use super::{Ims, Scheduler, Search, Swing};

/// The better of [`Ims`] and [`Swing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Auto;

impl Scheduler for Auto {
    fn run(&self, search: &mut Search) {
        Ims::default().run(search);
        Swing::default().run(search);
    }
}
