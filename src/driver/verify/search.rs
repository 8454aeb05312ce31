//! Chooses the inputs: climbs towards the loop, sweeps its trip count, and varies the rest.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::recipe::{Chosen, Data, InputRecipe, InputSite, MOST_FUEL, Surroundings};
use super::shrink::shrink;
use super::trial::{Compared, Comparison, Reference};
use super::{Counterexample, Coverage, Verdict};
use crate::codegen::Pipeline;
use crate::ir::Opcode;

/// Sizes past the small ones.
const LARGE_SIZES: [i64; 3] = [64, 101, 257];
/// The most recipes that are tried on the way to the pipeline, and the most instructions that they may run.
const CLIMB_STEPS: u32 = 3_000;
const CLIMB_WORK: u64 = 4_000_000;
/// Once the pipeline has been entered, the climb ends by this step.
const STEPS_ONCE_ENTERED: u32 = 50;
/// One step in so many gets all the fuel, in case the way to the loop is long.
const FULL_FUEL_PERIOD: u32 = 64;
/// The fewest instructions that a recipe gets.
const LEAST_FUEL: u64 = 12_000;
/// The instructions after which any other phase of the search ends.
const PHASE_WORK: u64 = 1_500_000;
/// How many idle cycles the simulator runs in the time of one instruction.
const CYCLES_PER_INSTRUCTION: u64 = 16;
/// How many of the first and of the last values read are tried as what sets the trip count, and how many are swept.
const KNOB_TRIES: usize = 12;
const MAX_KNOBS: usize = 2;
/// How many recipes vary the sizes, the data and the overlap.
const VARIATIONS: u64 = 48;
/// The largest of the small sizes, whatever the depth of the pipeline.
const MAX_SMALL: u64 = 96;
/// The instructions that may go into running the original to its end where the guiding run did not get there.
const SPARE_WORK: u64 = 400_000;

/// How near a recipe comes to running the pipeline. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Progress {
    entered: bool,
    /// The longest run of the loop on a valid input, up to what is needed.
    trips: u64,
    nearness: std::cmp::Reverse<u32>,
}

/// What a recipe did, as far as choosing the next one goes.
struct Tried {
    recipe: InputRecipe,
    progress: Progress,
    /// The longest run of the loop, if the input was valid.
    longest: Option<u64>,
    /// The instructions that a similar recipe deserves. Many never end.
    fuel: u64,
    /// In the order in which they were read.
    controls: Vec<Control>,
    /// The objects that the loop touches and that may overlap, with the size of its accesses.
    buffers: Vec<(InputSite, u64)>,
}

/// A value that was read on the way to the loop.
#[derive(Clone, Copy)]
struct Control {
    site: InputSite,
    is_pointer: bool,
    /// What it was, if it is an integer.
    number: Option<i64>,
}

struct Failure(InputRecipe, Counterexample);

pub(super) fn search(trial: &Comparison) -> Verdict {
    let mut search = Search::new(trial);
    match search.explore() {
        Err(failure) => Verdict::Failed(shrink(trial, failure.0, failure.1)),
        Ok(()) if search.coverage.pipelined > 0 => Verdict::Passed(search.coverage),
        Ok(()) => Verdict::Unverified(search.obstacle()),
    }
}

struct Search<'a> {
    trial: &'a Comparison<'a>,
    random: Rng,
    /// Trip counts up to this cover every way through the prologue, the kernel's copies and the epilogues.
    small: i64,
    /// The numbers with which the function compares.
    constants: Vec<i64>,
    coverage: Coverage,
    /// The instructions interpreted so far.
    work: u64,
    spare_work: u64,
    /// Why inputs were invalid, and how often, by whether they had reached the loop.
    invalid: BTreeMap<(bool, String), u32>,
}

impl<'a> Search<'a> {
    fn new(trial: &'a Comparison<'a>) -> Self {
        let depth = |pipeline: &Pipeline| {
            (pipeline.shape.stages + u64::from(pipeline.allocation.kernel_unroll) + 1)
                * u64::from(pipeline.lowered.unroll)
        };
        let small = trial.program.pipelines().map(depth).max().unwrap_or(0).clamp(8, MAX_SMALL) as i64 + 2;
        let function = trial.program.function();
        let compares =
            function.values.iter().filter(|inst| matches!(inst.opcode(), Some(Opcode::ICmp(_) | Opcode::And)));
        let mut constants: Vec<i64> =
            compares.flat_map(|inst| &inst.args).filter_map(|&arg| Some(function.as_int(arg)? as i64)).collect();
        constants.extend([0, 1]);
        constants.sort_unstable();
        constants.dedup();
        Self {
            trial,
            random: Rng::with_seed(1),
            small,
            constants,
            coverage: Coverage::default(),
            work: 0,
            spare_work: SPARE_WORK,
            invalid: BTreeMap::new(),
        }
    }

    fn explore(&mut self) -> Result<(), Box<Failure>> {
        let mut base = self.climb()?;
        base.recipe.fuel = (base.fuel * 4).min(MOST_FUEL);
        if base.progress.nearness.0 > 0 {
            return Ok(());
        }
        self.sweep(&base.recipe)?;
        // The size may also decide whether the loop is reached. Then only what sets its trip count is varied.
        if (self.coverage.trip_counts.len() as i64) < self.small {
            for recipe in self.knobs(&base)? {
                self.sweep(&recipe)?;
            }
        }
        let limit = self.work + PHASE_WORK;
        for variation in 0..VARIATIONS {
            if self.work < limit {
                let recipe = self.variation(&base, variation);
                self.attempt(recipe)?;
            }
        }
        Ok(())
    }

    /// Tries each size, with each kind of data in turn.
    fn sweep(&mut self, base: &InputRecipe) -> Result<(), Box<Failure>> {
        let limit = self.work + PHASE_WORK;
        for size in (0..=self.small).chain(LARGE_SIZES) {
            if self.work > limit {
                break;
            }
            let data = Data::ALL[size as usize % Data::ALL.len()];
            let recipe = InputRecipe {
                size,
                seed: base.seed + size as u64 * u64::from(base.surroundings == Surroundings::Uniform),
                data,
                ..base.clone()
            };
            if !self.attempt(recipe.clone())?.progress.entered && data != base.data {
                self.attempt(InputRecipe { data: base.data, ..recipe })?;
            }
        }
        Ok(())
    }

    /// Recipes in which the size is only one value that changes the trip count, all others being as in `base`.
    fn knobs(&mut self, base: &Tried) -> Result<Vec<InputRecipe>, Box<Failure>> {
        let mut pinned = base.recipe.clone();
        pinned
            .chosen
            .extend(base.controls.iter().filter_map(|control| Some((control.site, Chosen::Fixed(control.number?)))));
        let (mut found, limit) = (Vec::new(), self.work + PHASE_WORK);
        let (early, late) = base.controls.split_at(base.controls.len().min(KNOB_TRIES));
        for control in early.iter().chain(late.iter().rev().take(KNOB_TRIES)) {
            let Some(number) = control.number.filter(|_| found.len() < MAX_KNOBS && self.work < limit) else {
                continue;
            };
            let mut recipe =
                InputRecipe { size: number.saturating_add(self.small).clamp(0, 1 << 20), ..pinned.clone() };
            recipe.chosen.insert(control.site, Chosen::Size(1));
            if self.attempt(recipe.clone())?.longest.is_some_and(|longest| Some(longest) > base.longest) {
                found.push(recipe);
            }
        }
        Ok(found)
    }

    /// Changes one thing at a time, keeping what gets no further from running the pipeline at length.
    fn climb(&mut self) -> Result<Tried, Box<Failure>> {
        let mut best = self.attempt(InputRecipe::plain(self.small))?;
        for step in 0..CLIMB_STEPS {
            let Progress { entered, trips, .. } = best.progress;
            if entered && (trips >= self.small as u64 - 2 || step >= STEPS_ONCE_ENTERED)
                || self.work > if entered { PHASE_WORK } else { CLIMB_WORK }
            {
                break;
            }
            let recipe = InputRecipe {
                fuel: if step % FULL_FUEL_PERIOD == 0 { MOST_FUEL } else { best.fuel },
                ..self.mutation(&best)
            };
            let next = self.attempt(recipe)?;

            if next.progress > best.progress || next.progress == best.progress && !entered && self.random.bool() {
                best = next;
            }
        }
        Ok(best)
    }

    fn mutation(&mut self, from: &Tried) -> InputRecipe {
        let (mut recipe, random) = (from.recipe.clone(), &mut self.random);
        match random.u32(..16) {
            0 => recipe.data = Data::ALL[random.usize(..Data::ALL.len())],
            1 => recipe.seed = random.u64(..1 << 32),
            2 => recipe.size = random.i64(0..=self.small * 8) >> random.u32(..5),
            3 | 4 => {
                let surroundings =
                    [Surroundings::Uniform, Surroundings::Mixed, Surroundings::LikeData][random.usize(..3)];
                let (seed, data) = (random.u64(..1 << 32), Data::ALL[random.usize(..Data::ALL.len())]);
                recipe = InputRecipe {
                    seed,
                    surroundings,
                    data,
                    ..InputRecipe::plain(random.i64(1..=self.small * 4) >> random.u32(..3))
                };
            }
            _ => (0..random.u32(1..=2)).for_each(|_| self.choose(&mut recipe, &from.controls)),
        }
        recipe
    }

    /// Sets one value, most often one that was read late or else early.
    fn choose(&mut self, recipe: &mut InputRecipe, controls: &[Control]) {
        let random = &mut self.random;
        let window = [4, 16, usize::MAX][random.usize(..3)].min(controls.len());
        let among = if random.u32(..4) == 0 { &controls[..window] } else { &controls[controls.len() - window..] };
        let Some(&Control { site, is_pointer, .. }) = random.choice(among) else { return };
        let choice = match random.u32(..8) {
            _ if is_pointer && recipe.chosen.remove(&site).is_some() => return,
            _ if is_pointer => Chosen::Fixed(0),
            0 | 1 => Chosen::Fixed(random.i64(0..=1)),
            2 => Chosen::Fixed(random.i64(-2..=9)),
            3 => Chosen::Size([1, 1, 2, 4, 16, -1][random.usize(..6)]),
            4 => Chosen::Fixed(1 << random.u32(1..10)),
            _ => Chosen::Fixed(
                self.constants[random.usize(..self.constants.len())].wrapping_add([0, 0, 1, -1][random.usize(..4)]),
            ),
        };
        recipe.chosen.insert(site, choice);
    }

    fn variation(&mut self, base: &Tried, index: u64) -> InputRecipe {
        let random = &mut self.random;
        let data = if random.u32(..4) == 0 { base.recipe.data } else { Data::ALL[random.usize(..Data::ALL.len())] };
        let size = if index.is_multiple_of(2) { base.recipe.size } else { random.i64(1..=self.small * 2) };
        let mut recipe = InputRecipe { size, data, ..base.recipe.clone() };
        if index % 4 == 1 || recipe.surroundings == Surroundings::Uniform {
            recipe.seed = random.u64(..1 << 32);
        }
        if index % 4 == 1 {
            recipe.surroundings = Surroundings::Mixed;
        }
        if index.is_multiple_of(2) && base.buffers.len() > 1 {
            let later = random.usize(1..base.buffers.len());
            let ((first, first_size), (second, second_size)) =
                (base.buffers[random.usize(..later)], base.buffers[later]);
            let reach = if random.bool() { 3 } else { size + 1 };
            let bytes = random.i64(-reach..=reach) * first_size.max(second_size) as i64;
            recipe.chosen.insert(second, Chosen::Near(first, bytes));
        } else if index % 4 != 1 {
            self.choose(&mut recipe, &base.controls);
        }
        recipe
    }

    /// Runs one recipe, and the simulator too if it is valid.
    fn attempt(&mut self, recipe: InputRecipe) -> Result<Tried, Box<Failure>> {
        let reference = self.trial.reference(&recipe);
        if let Err(why) = &reference.end {
            *self.invalid.entry((reference.nearest == 0, why.clone())).or_default() += 1;
        }
        let is_new = reference.nearest == 0 || !self.coverage.trip_counts.contains(&0);
        let compared = if is_new { self.trial.compare(&reference, &mut self.spare_work) } else { Ok(None) };
        let compared = compared.map_err(|found| Box::new(Failure(recipe.clone(), found)))?;
        if is_new && compared.is_none() && reference.end.is_ok() {
            *self
                .invalid
                .entry((reference.nearest == 0, "a broken promise about aliasing, or inexact sums".into()))
                .or_default() += 1;
        }
        let run = compared.map(|compared| compared.run);
        if let Some(Compared { run, whole }) = compared {
            let coverage = &mut self.coverage;
            coverage.inputs += 1;
            coverage.whole += u32::from(whole);
            coverage.pipelined += u32::from(run.entries > 0);
            coverage.overlapping += u32::from(reference.world.overlaps);
            coverage.side_exits += run.side_exits;
            coverage
                .trip_counts
                .extend(reference.trip_counts.iter().copied().chain((reference.nearest > 0).then_some(0)));
        }
        let longest = run.and(reference.trip_counts.last().copied());
        let progress = Progress {
            entered: run.is_some_and(|run| run.entries > 0),
            trips: longest.unwrap_or(0).min(self.small as u64),
            nearness: std::cmp::Reverse(reference.nearest),
        };
        // A comparison runs the code twice more.
        self.work += (reference.work + self.trial.program.function().values.len() as u64 / 8)
            * if run.is_some() { 3 } else { 1 };
        // The simulator takes a step for each cycle, which counts where latencies are long.
        self.work += run.map_or(0, |run| run.cycles / CYCLES_PER_INSTRUCTION);
        let (controls, buffers) = (controls(&reference), buffers(&reference));
        let needed = if run.is_some() { reference.work } else { reference.work_before };
        let fuel = (needed * 2 + LEAST_FUEL).min(MOST_FUEL);
        Ok(Tried { recipe, progress, longest, fuel, controls, buffers })
    }

    fn obstacle(&self) -> String {
        let commonest = |reached: bool| {
            let reasons = self.invalid.iter().filter(|((at_loop, _), _)| *at_loop == reached);
            reasons.max_by_key(|(_, count)| **count).map(|((_, why), _)| why)
        };
        let needed = self
            .trial
            .program
            .pipelines()
            .next()
            .map_or(1, |pipeline| pipeline.cost.min_passes * u64::from(pipeline.lowered.unroll));
        match (self.coverage.trip_counts.last().copied().unwrap_or(0), commonest(true), commonest(false)) {
            (0, Some(why), _) => format!("every input that reached the loop was invalid, mostly through: {why}"),
            (0, None, Some(why)) => format!("no input reached the loop; some stopped at: {why}"),
            (0, None, None) => "no input met the conditions that lead to the loop".into(),
            (trips, ..) if trips < needed => {
                format!("the pipeline needs {needed} iterations, and no input gave over {trips}")
            }
            _ => "no input passed the pipeline's guard".into(),
        }
    }
}

fn controls(reference: &Reference) -> Vec<Control> {
    let read = &reference.world.inventions[..reference.inventions_before];
    read.iter()
        .filter(|value| value.is_control)
        .map(|value| Control {
            site: value.site,
            is_pointer: value.ty.is_ptr(),
            number: value.ty.is_int().then(|| value.ty.signed(value.datum.bits()) as i64),
        })
        .collect()
}

fn buffers(reference: &Reference) -> Vec<(InputSite, u64)> {
    let objects = reference.world.objects.all.iter();
    let free = objects.filter(|object| object.grows && object.may_overlap && object.loop_access > 0);
    free.map(|object| (object.site, object.loop_access)).collect()
}
