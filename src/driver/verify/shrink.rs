//! Makes a failing input as small as it can.

use super::Counterexample;
use super::recipe::{Chosen, Data, InputRecipe};
use super::trial::{Comparison, Reference};

/// The most recipes that are tried in shrinking, and how many seeds are tried for each of the smallest sizes.
const SHRINK_STEPS: u32 = 2_000;
const RESEEDS: u64 = 16;
const RESEEDED_SIZES: i64 = 8;
/// Every number below this is tried in place of a larger one.
const COUNTED_DOWN: i64 = 96;

/// Takes any simpler recipe that still fails, until none does.
pub(super) fn shrink(trial: &Comparison, mut recipe: InputRecipe, mut found: Counterexample) -> Counterexample {
    let mut steps = 0..SHRINK_STEPS;
    let fails = |(recipe, _)| {
        let found = trial.compare(&trial.reference(&recipe), &mut { u64::MAX }).err()?;
        Some((recipe, found))
    };
    loop {
        let candidates = simpler(&recipe, &trial.reference(&recipe));
        match candidates.into_iter().zip(&mut steps).find_map(fails) {
            Some(smaller) => (recipe, found) = smaller,
            None => return found,
        }
    }
}

/// The recipes that are one step simpler, the boldest steps first.
fn simpler(recipe: &InputRecipe, reference: &Reference) -> Vec<InputRecipe> {
    let with = |change: &dyn Fn(&mut InputRecipe)| {
        let mut next = recipe.clone();
        change(&mut next);
        next
    };
    let below = |value: i64| (0..value.min(COUNTED_DOWN)).chain((value > COUNTED_DOWN).then_some(value / 2));
    let mut all: Vec<InputRecipe> = below(recipe.size).map(|size| with(&|next| next.size = size)).collect();
    // A shorter run may need other data to go wrong.
    for (size, seed) in
        below(recipe.size.min(RESEEDED_SIZES)).flat_map(|size| (0..RESEEDS).map(move |seed| (size, seed)))
    {
        all.push(with(&|next| (next.size, next.seed) = (size, seed)));
    }
    all.push(with(&|next| next.data = Data::Small));
    let overlaps = recipe.chosen.iter().filter(|(_, choice)| matches!(choice, Chosen::Near(..)));
    all.extend(overlaps.map(|(site, _)| with(&|next| _ = next.chosen.remove(site))));
    let read = reference.world.inventions[..reference.inventions_before].iter();
    for value in read.filter(|value| value.is_control && value.ty.is_int()) {
        let smaller = below(value.ty.signed(value.datum.bits()) as i64);
        all.extend(smaller.map(|smaller| with(&|next| _ = next.chosen.insert(value.site, Chosen::Fixed(smaller)))));
    }
    all.retain(|next| next != recipe);
    all
}
