//! Polynomials over the integers, in one canonical form so that equal expressions compare equal.

use std::ops::{Add, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use super::{Interval, Sign};

index_vec::define_index_type! {
    /// Names an [`Atom`](super::Atom).
    pub struct AtomId = u32;
}

/// A loop of the nest under analysis, counted from 1 at the outermost. Level 0 is outside them all.
pub type Level = u8;

/// A variable of a polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Factor {
    /// An expression that is not a polynomial.
    Atom(AtomId),
    /// The binomial coefficient `C(i, order)`, where `i` counts the finished iterations of a loop. The
    /// recurrence `{a,+,b,+,c}` is `a + b * C(i, 1) + c * C(i, 2)`.
    Iteration {
        /// The loop.
        level: Level,
        /// At least 1.
        order: u8,
    },
}

/// A sorted product of factors, with at most one [`Factor::Iteration`] for each loop.
pub type Monomial = SmallVec<[Factor; 3]>;

/// A multiple of a monomial.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    /// Never empty.
    pub factors: Monomial,
    /// Never zero.
    pub coefficient: i128,
}

/// A sum of terms and a constant. It stands for an exact integer: nothing in it wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    terms: Vec<Term>,
    constant: i128,
}

/// Products past these sizes are refused, which keeps every sum far from overflow and the work small.
const MAX_COEFFICIENT: u128 = 1 << 100;
const MAX_TERMS: usize = 64;
const MAX_FACTORS: usize = 5;
const MAX_ORDER: u8 = 6;
/// A view of a machine value stays well below those sizes, which leaves room for the sums and products of proofs.
const MODEST_BITS: u32 = 68;
const MODEST_TERMS: usize = 24;

impl From<i128> for Poly {
    fn from(constant: i128) -> Poly {
        Poly { terms: Vec::new(), constant }
    }
}

impl From<Factor> for Poly {
    fn from(factor: Factor) -> Poly {
        Poly { terms: vec![Term { factors: smallvec![factor], coefficient: 1 }], constant: 0 }
    }
}

impl Poly {
    /// The number of finished iterations of a loop.
    pub fn iteration(level: Level) -> Poly {
        Factor::Iteration { level, order: 1 }.into()
    }

    /// The sum of `constant` and `terms`, which may be in any order, repeated, zero or without factors.
    pub(super) fn collect(mut constant: i128, mut terms: Vec<Term>) -> Poly {
        terms.sort_unstable_by(|a, b| a.factors.cmp(&b.factors));
        terms.dedup_by(|later, kept| {
            let same = later.factors == kept.factors;
            if same {
                kept.coefficient += later.coefficient;
            }
            same
        });
        if let Some(first) = terms.first_mut().filter(|term| term.factors.is_empty()) {
            constant += std::mem::take(&mut first.coefficient);
        }
        terms.retain(|term| term.coefficient != 0);
        Poly { terms, constant }
    }

    /// The terms besides the constant.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The constant term.
    pub fn constant(&self) -> i128 {
        self.constant
    }

    /// The value, if there are no variables.
    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether this is the constant 0.
    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    /// Everything but the constant term.
    pub fn variable_part(&self) -> Poly {
        Poly { terms: self.terms.clone(), constant: 0 }
    }

    /// The sum of the terms that `keep` accepts, each of which it sees alone.
    pub fn filter_terms(&self, keep: impl Fn(&Poly) -> bool) -> Poly {
        let is_kept = |term: &&Term| keep(&Poly { terms: vec![(*term).clone()], constant: 0 });
        Poly { terms: self.terms.iter().filter(is_kept).cloned().collect(), constant: 0 }
    }

    /// Every factor of every term.
    pub fn factors(&self) -> impl Iterator<Item = Factor> + '_ {
        self.terms.iter().flat_map(|term| term.factors.iter().copied())
    }

    /// The coefficient of a monomial.
    pub fn coefficient(&self, factors: &[Factor]) -> i128 {
        self.terms.iter().find(|term| *term.factors == *factors).map_or(0, |term| term.coefficient)
    }

    /// The greatest common divisor of the coefficients, the constant aside; 0 if there are none.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.coefficient))
    }

    /// The greatest constant that divides every coefficient and the constant.
    pub fn divisor(&self) -> i128 {
        gcd(self.content(), self.constant)
    }

    /// The innermost loop whose iteration is a factor.
    pub fn innermost_iteration(&self) -> Option<Level> {
        let level = |factor| if let Factor::Iteration { level, .. } = factor { Some(level) } else { None };
        self.factors().filter_map(level).max()
    }

    /// The same monomials with `change` applied to each coefficient and to the constant.
    pub fn map_coefficients(&self, change: impl Fn(i128) -> i128) -> Poly {
        let changed = |term: &Term| Term { factors: term.factors.clone(), coefficient: change(term.coefficient) };
        let terms = self.terms.iter().map(changed).filter(|term| term.coefficient != 0).collect();
        Poly { terms, constant: change(self.constant) }
    }

    /// The polynomial with the smallest coefficients that is congruent to this one modulo `2^bits`.
    pub fn reduced(&self, bits: u32) -> Poly {
        let unused = 128 - bits;
        self.map_coefficients(|coefficient| (coefficient << unused) >> unused)
    }

    /// Whether this is small enough to stand for a machine value.
    pub(super) fn is_modest(&self) -> bool {
        let limit = Interval::of(Sign::Signed, MODEST_BITS);
        let fits = |value| limit.contains(Interval::point(value));
        self.terms.len() <= MODEST_TERMS && fits(self.constant) && self.terms.iter().all(|term| fits(term.coefficient))
    }

    /// The product with a constant, unless it is too large.
    pub fn scaled(&self, by: i128) -> Option<Poly> {
        let coefficients = self.terms.iter().map(|term| term.coefficient).chain([self.constant]);
        let largest = coefficients.map(i128::unsigned_abs).max()?;
        (largest.checked_mul(by.unsigned_abs())? <= MAX_COEFFICIENT).then(|| self.map_coefficients(|c| c * by))
    }

    /// The product, unless it is too large.
    pub fn times(&self, other: &Poly) -> Option<Poly> {
        if self.terms.len() * other.terms.len() > MAX_TERMS {
            return None;
        }
        let mut terms = self.scaled(other.constant)?.terms;
        let partial = other.scaled(self.constant)?;
        terms.extend(partial.terms);
        for (a, b) in self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b))) {
            let mut factors: Monomial = a.factors.iter().chain(&b.factors).copied().collect();
            factors.sort_unstable();
            push_product(&mut terms, factors, a.coefficient.checked_mul(b.coefficient)?)?;
        }
        Some(Poly::collect(partial.constant, terms))
    }

    /// This with each factor for which `replacement` gives a polynomial replaced by it.
    pub fn substitute(&self, mut replacement: impl FnMut(Factor) -> Option<Poly>) -> Option<Poly> {
        let mut sum = Poly::from(self.constant);
        for term in &self.terms {
            let mut product = Poly::from(term.coefficient);
            for &factor in &term.factors {
                product = product.times(&replacement(factor).unwrap_or_else(|| factor.into()))?;
            }
            sum = &sum + &product;
        }
        Some(sum)
    }

    /// The operands `[a, b, c, ..]` of this as the recurrence `{a,+,b,+,c,..}` of one loop. Atoms are left whole.
    pub fn operands(&self, loop_level: Level) -> Vec<Poly> {
        let mut by_order: Vec<Vec<Term>> = vec![Vec::new()];
        for term in &self.terms {
            let (mut rest, mut found) = (term.clone(), 0);
            rest.factors.retain(|factor| match *factor {
                Factor::Iteration { level, order } if level == loop_level => {
                    found = usize::from(order);
                    false
                }
                _ => true,
            });
            by_order.resize(by_order.len().max(found + 1), Vec::new());
            by_order[found].push(rest);
        }
        let constants = std::iter::once(self.constant).chain(std::iter::repeat(0));
        constants.zip(by_order).map(|(constant, terms)| Poly::collect(constant, terms)).collect()
    }

    /// The sum of this over the finished iterations of a loop: `{0,+,self}`.
    pub(super) fn summed(&self, level: Level) -> Option<Poly> {
        self.operands(level).iter().zip(1..).try_fold(Poly::default(), |sum, (operand, order)| {
            Some(&sum + &operand.times(&Factor::Iteration { level, order }.into())?)
        })
    }

    /// The whole `q` for which `self - q * divisor` has none of `divisor`'s last monomial, or, for a constant
    /// divisor, the least constant term; and that remainder.
    pub fn divide(&self, divisor: &Poly) -> Option<(i128, Poly)> {
        let quotient = match divisor.terms.last() {
            Some(lead) => self.coefficient(&lead.factors) / lead.coefficient,
            None => (2 * self.constant + divisor.constant).checked_div_euclid(2 * divisor.constant)?,
        };
        Some((quotient, self - &divisor.scaled(quotient)?))
    }
}

/// Adds a sorted product to `terms`, rewriting `C(i, a) * C(i, b)` as a sum of single binomials.
fn push_product(terms: &mut Vec<Term>, mut factors: Monomial, coefficient: i128) -> Option<()> {
    let repeated = factors.windows(2).enumerate().find_map(|(at, pair)| match *pair {
        [Factor::Iteration { level, order: a }, Factor::Iteration { level: same, order: b }] if level == same => {
            Some((at, level, a, b))
        }
        _ => None,
    });
    let Some((at, level, a, b)) = repeated else {
        let too_deep = factors.iter().any(|f| matches!(f, Factor::Iteration { order, .. } if *order > MAX_ORDER));
        let fits = factors.len() <= MAX_FACTORS && coefficient.unsigned_abs() <= MAX_COEFFICIENT && !too_deep;
        return fits.then(|| terms.push(Term { factors, coefficient }));
    };
    factors.remove(at);
    for shared in 0..=a.min(b) {
        let order = a + b - shared;
        let ways = factorial(order) / (factorial(shared) * factorial(a - shared) * factorial(b - shared));
        factors[at] = Factor::Iteration { level, order };
        push_product(terms, factors.clone(), coefficient.checked_mul(ways)?)?;
    }
    Some(())
}

pub(super) fn factorial(n: u8) -> i128 {
    (1..=i128::from(n)).product()
}

/// The greatest common divisor, which is never negative.
pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        Poly::collect(self.constant + other.constant, self.terms.iter().chain(&other.terms).cloned().collect())
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        let negated = other.terms.iter().map(|term| Term { coefficient: -term.coefficient, ..term.clone() });
        Poly::collect(self.constant - other.constant, self.terms.iter().cloned().chain(negated).collect())
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.map_coefficients(|coefficient| -coefficient)
    }
}

impl Add<i128> for Poly {
    type Output = Poly;

    fn add(self, constant: i128) -> Poly {
        Poly { constant: self.constant + constant, ..self }
    }
}

impl Sub<i128> for Poly {
    type Output = Poly;

    fn sub(self, constant: i128) -> Poly {
        self + -constant
    }
}
