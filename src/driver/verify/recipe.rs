//! How an input is made up. A recipe decides each value from where it is, so a small change has a small effect.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::ir::Type;

/// The most instructions that any run gets.
pub(super) const MOST_FUEL: u64 = 600_000;

/// Identifies an argument, a place in memory or a call's result by the path to it, whatever its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct InputSite(u64);

impl InputSite {
    pub const ARGUMENTS: Self = Self(1);
    pub const GLOBALS: Self = Self(2);
    pub const LOCALS: Self = Self(3);
    pub const CALLS: Self = Self(4);

    /// The site at an index or offset within this one.
    pub fn child(self, index: u64) -> Self {
        Self(Rng::with_seed(Rng::with_seed(self.0).u64(..) ^ index).u64(..))
    }
}

/// The kind of value that the loop reads from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Data {
    /// From 0 to 7.
    Small,
    /// From -100 to 100.
    Signed,
    /// Any bits.
    Wide,
    /// Zero, the extremes, infinities, NaNs and their like.
    Edges,
    /// Nearly always this value, so that searches and predictions last.
    Mostly(i8),
    /// Rising with the address.
    Rising,
}

impl Data {
    pub const ALL: [Self; 8] = [
        Self::Small,
        Self::Signed,
        Self::Wide,
        Self::Edges,
        Self::Mostly(1),
        Self::Mostly(0),
        Self::Mostly(-1),
        Self::Rising,
    ];
}

/// A value that steers control, set on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Chosen {
    /// The recipe's size, times this.
    Size(i64),
    /// This number. For a pointer, 0 is null.
    Fixed(i64),
    /// For a pointer: this many bytes from the pointer at another site.
    Near(InputSite, i64),
}

/// What the numbers that are read outside the loop are, unless they are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Surroundings {
    /// Integers are all the size.
    Uniform,
    /// About half of them are small numbers instead.
    Mixed,
    /// Those in memory are like the loop's data.
    LikeData,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct InputRecipe {
    pub seed: u64,
    /// What counts and lengths are.
    pub size: i64,
    pub surroundings: Surroundings,
    pub data: Data,
    pub chosen: BTreeMap<InputSite, Chosen>,
    /// The instructions after which the run is given up.
    pub fuel: u64,
}

impl InputRecipe {
    pub fn plain(size: i64) -> Self {
        Self {
            seed: 0,
            size,
            surroundings: Surroundings::Uniform,
            data: Data::Small,
            chosen: BTreeMap::new(),
            fuel: MOST_FUEL,
        }
    }

    /// The bits of a number that is read outside the loop, where it may steer control.
    /// `index` is as for [`Self::datum`], if it is in memory.
    pub fn control(&self, site: InputSite, index: Option<i64>, ty: Type) -> u128 {
        let mut random = Rng::with_seed(site.0 ^ self.seed);
        let whole = match self.chosen.get(&site) {
            Some(&Chosen::Fixed(value)) => value,
            Some(&Chosen::Size(factor)) => self.size * factor,
            _ if ty.is_float() || index.is_some() && self.surroundings == Surroundings::LikeData => {
                return self.datum(site, index.unwrap_or(1), ty);
            }
            _ if self.surroundings == Surroundings::Mixed && random.bool() => random.i64(0..=9),
            _ => self.size,
        };
        if ty.is_float() { ty.encode_float(whole as f64) } else { whole as u128 }
    }

    /// The bits of a number that the loop reads, `index` elements into its object.
    pub fn datum(&self, site: InputSite, index: i64, ty: Type) -> u128 {
        let mut random = Rng::with_seed(site.0 ^ self.seed);
        let whole = match self.data {
            Data::Small => random.i64(0..8),
            Data::Signed if ty.is_float() => return ty.encode_float(random.f64() * 200.0 - 100.0),
            Data::Signed => random.i64(-100..=100),
            Data::Wide if ty.is_float() => {
                return ty.encode_float((random.f64() - 0.5) * 2f64.powi(random.i32(-20..20)));
            }
            Data::Wide => return random.u128(..),
            Data::Edges => return edge(ty, &mut random),
            Data::Mostly(usual) if random.u64(0..=self.size.unsigned_abs()) > 0 => usual.into(),
            Data::Mostly(_) => random.i64(-1..=2) * random.i64(1..=10),
            Data::Rising => index,
        };
        if ty.is_float() { ty.encode_float(whole as f64) } else { whole as u128 }
    }
}

fn edge(ty: Type, random: &mut Rng) -> u128 {
    let (ones, sign) = (ty.wrap(u128::MAX), 1 << (ty.bits().max(1) - 1));
    let values = match ty.is_float() {
        true => {
            let [one, infinity, nan] = [1.0, f64::INFINITY, f64::NAN].map(|value| ty.encode_float(value));
            [0, sign, 1, one, one | sign, infinity, infinity | sign, infinity - 1, nan]
        }
        false => [0, 1, 2, ones, ones - 1, sign, sign + 1, sign - 1, sign >> 1],
    };
    values[random.usize(..values.len())]
}
