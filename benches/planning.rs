//! What planning gains, how well its cost model agrees with the simulator, and how long it takes.
//!
//!     cargo bench --bench planning -- nests|conditions|time [--machine NAME] KERNEL.c...
//!
//! Every integer argument is 100, the trip count that the planner assumes, and pointers are far apart.

use std::path::Path;
use std::time::Instant;

use modsched::codegen::Program;
use modsched::frontend::c;
use modsched::ir::interp::{Environment, Trap};
use modsched::ir::{Access, Datum, Function, GlobalId, LoopId, Module, Odds, Type};
use modsched::loops::{Guarding, Nest, Prepared, Survey};
use modsched::modulo::{Auto, Options};
use modsched::plan::{JamPolicy, Policy, Profile, SelectForm, SelectPolicy, UnrollPolicy, plan};
use modsched::resources::Machine;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZE: i128 = 100;
/// The shares of outliers in the data, and the calls over which a random condition is averaged.
const OUTLIER_SHARES: [f64; 8] = [0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5];
const CALLS: u64 = 300;

/// Memory in which each cell is a function of its address: usually about `usual`, and sometimes `outlier`.
#[derive(Clone, Copy)]
struct Data {
    usual: f64,
    outlier: f64,
    share: f64,
    seed: u64,
}

impl Environment for Data {
    fn load(&mut self, address: u64, ty: Type, _: Access) -> Result<Datum, Trap> {
        let mut rng = fastrand::Rng::with_seed(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.seed);
        let value = if rng.f64() < self.share { self.outlier * (1.0 + rng.f64()) } else { self.usual };
        Ok(if ty.is_float() { Datum::float(ty, value) } else { Datum::int(ty, value as i128) })
    }

    fn store(&mut self, _: u64, _: Type, _: &Datum, _: Access) -> Result<(), Trap> {
        Ok(())
    }

    fn allocate(&mut self, _: u64) -> Result<u64, Trap> {
        Ok(1 << 50)
    }

    fn global_address(&mut self, global: GlobalId) -> u64 {
        (global.index() as u64 + 100) << 40
    }
}

fn arguments(function: &Function) -> Vec<Datum> {
    let argument = |(index, ty): (usize, Type)| match ty {
        _ if ty.is_ptr() => Datum::int(ty, (index as i128 + 1) << 40),
        _ if ty.is_float() => Datum::float(ty, 0.5 + index as f64),
        _ => Datum::int(ty, SIZE),
    };
    function.params.iter().map(|param| function[param.value].ty).enumerate().map(argument).collect()
}

/// The function with the most deeply nested loop, and that loop.
fn kernel(module: &Module) -> (Prepared<'_>, LoopId) {
    let all = module.functions.iter().map(|function| Prepared::new(module, function.clone()));
    let deepest =
        |prepared: &Prepared| prepared.flow.loops.innermost_loops().max_by_key(|&id| prepared.flow.loops[id].depth);
    let loops = all.filter_map(|prepared| deepest(&prepared).map(|id| (prepared, id)));
    loops.max_by_key(|(prepared, id)| prepared.flow.loops[*id].depth).expect("a kernel has a loop")
}

/// One plan, run in the simulator.
struct Measured {
    /// The mean cycles of a call.
    cycles: f64,
    /// What the model expects for an iteration.
    expected: f64,
    shape: String,
    has_branch: bool,
}

fn measure(module: &Module, machine: &Machine, policy: &Policy, data: Data, calls: u64) -> Option<Measured> {
    let (prepared, id) = kernel(module);
    let plan = plan(&prepared, id, "kernel", machine, policy).ok()?;
    let pipelines = plan.pipelines(machine, &Auto, &Options::default()).ok()?;
    let (program, args) = (Program::new(module, plan.function(), &pipelines, machine), arguments(&prepared.function));
    let runs = (0..calls).map(|seed| program.run(&args, &mut Data { seed, ..data }).ok().map(|run| run.cycles));
    Some(Measured {
        cycles: runs.sum::<Option<u64>>()? as f64 / calls as f64,
        expected: plan.estimate(&pipelines[0]).total(),
        shape: format!("jam {}, unroll {}", plan.jam, plan.unroll),
        has_branch: plan.selects.iter().any(|select| select.form == SelectForm::Branch),
    })
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Simulated cycles of each nest that can be jammed, under each policy.
fn nests(kernels: &[(String, Module)], machine: &Machine) {
    let policies = [
        (JamPolicy::Off, UnrollPolicy::Off),
        (JamPolicy::Off, UnrollPolicy::Auto),
        (JamPolicy::Llvm, UnrollPolicy::Auto),
    ];
    let data = Data { usual: 1.0, outlier: 0.0, share: 0.0, seed: 0 };
    println!(
        "| Kernel | Plan | Cycles | Over both off | Over `--jam off` | Over `--jam llvm` |\n|---|---|---|---|---|---|"
    );
    let mut gains: [Vec<f64>; 3] = Default::default();
    for (name, module) in kernels {
        let (prepared, id) = kernel(module);
        if Nest::new(&prepared, id, 2, false).and_then(|nest| nest.allows(2)).is_err() {
            continue;
        }
        let run = |(jam, unroll)| measure(module, machine, &Policy { jam, unroll, ..Policy::default() }, data, 1);
        let (Some(auto), [Some(a), Some(b), Some(c)]) = (run((JamPolicy::Auto, UnrollPolicy::Auto)), policies.map(run))
        else {
            println!("| {name} | did not run | | | | |");
            continue;
        };
        let ratios = [a, b, c].map(|other| other.cycles / auto.cycles);
        gains.iter_mut().zip(ratios).for_each(|(all, ratio)| all.push(ratio));
        println!(
            "| {name} | {} | {} | {:.2} | {:.2} | {:.2} |",
            auto.shape, auto.cycles, ratios[0], ratios[1], ratios[2]
        );
    }
    for (label, summary) in [
        ("geometric mean", geometric_mean as fn(&[f64]) -> f64),
        ("least", |all| all.iter().copied().fold(f64::MAX, f64::min)),
    ] {
        let [a, b, c] = gains.each_ref().map(|all| summary(all));
        println!("| {label} of {} | | | {a:.3} | {b:.3} | {c:.3} |", gains[0].len());
    }
}

/// `module` with the odds that its conditions have on `data`, and the greatest mispredict rate in its loop.
fn profiled(module: &Module, data: Data) -> Option<(Module, f64)> {
    let (mut profile, mut module) = (Profile::new(module), module.clone());
    let function = kernel(&module).0.function;
    (0..CALLS)
        .try_for_each(|seed| profile.run(&function.name, &arguments(&function), &mut Data { seed, ..data }))
        .ok()?;
    profile.apply(&mut module);
    let (prepared, id) = kernel(&module);
    let survey = Survey::new(&prepared, id, Guarding::Freely).ok()?;
    let rate = |odds| if let Odds::Probability(chance) = odds { f64::from(chance.min(1.0 - chance)) } else { 0.0 };
    let rate = survey.choices().iter().map(|choice| rate(choice.odds)).fold(0.0, f64::max);
    Some((module, rate))
}

/// For each single loop with a condition: the model's worst error, and the worst loss of `auto` to the better form.
fn conditions(kernels: &[(String, Module)], machine: &Machine) {
    println!("| Kernel | Rates seen | Inputs | `auto` branches on | Worst model error | Worst loss |");
    println!("|---|---|---|---|---|---|");
    for (name, module) in kernels {
        let (prepared, id) = kernel(module);
        let survey = Survey::new(&prepared, id, Guarding::Freely);
        if !survey.is_ok_and(|survey| !survey.choices().is_empty() && !survey.has_checked_exit())
            || prepared.flow.loops[id].depth > 1
        {
            continue;
        }
        let (mut rates, mut branched, mut error, mut loss) = (Vec::new(), 0, 0.0f64, 0.0f64);
        let families = [(0.0, 60.0), (3.0, -60.0), (3.0, 20_000.0)];
        for ((usual, outlier), share) in
            families.into_iter().flat_map(|family| OUTLIER_SHARES.map(|share| (family, share)))
        {
            let data = Data { usual, outlier, share, seed: 0 };
            let Some((module, rate)) = profiled(module, data) else { continue };
            let run = |select| measure(&module, machine, &Policy { select, ..Policy::default() }, data, CALLS);
            let [Some(auto), Some(cmov), Some(branch)] =
                [SelectPolicy::Auto, SelectPolicy::Cmov, SelectPolicy::Branch].map(run)
            else {
                continue;
            };
            let outside = cycles_outside(&prepared, id, machine);
            let errors =
                [&auto, &cmov, &branch].map(|it| ((it.expected * SIZE as f64 + outside) / it.cycles - 1.0).abs());
            error = errors.into_iter().fold(error, f64::max);
            loss = loss.max(auto.cycles / cmov.cycles.min(branch.cycles) - 1.0);
            branched += u32::from(auto.has_branch);
            rates.push(100.0 * rate);
        }
        let (least, most) = (rates.iter().copied().fold(50.0, f64::min), rates.iter().copied().fold(0.0, f64::max));
        println!(
            "| {name} | {least:.0} to {most:.0}% | {} of {} | {branched} | {:.1}% | {:.1}% |",
            rates.len(),
            families.len() * OUTLIER_SHARES.len(),
            100.0 * error,
            100.0 * loss
        );
    }
}

/// The cycles of the blocks before and after a loop, which the model leaves out and a simulated call includes.
fn cycles_outside(prepared: &Prepared, id: LoopId, machine: &Machine) -> f64 {
    let outside = prepared.flow.loops.order().iter().filter(|&&block| !prepared.flow.loops.contains(id, block));
    outside.map(|&block| modsched::codegen::block_cycles(&prepared.function, block, machine) as f64).sum()
}

/// The time to plan each kernel with the default policy, as the least of five runs.
fn time(kernels: &[(String, Module)], machine: &Machine) {
    let once = |module: &Module| {
        let started = Instant::now();
        let (prepared, id) = kernel(module);
        std::hint::black_box(plan(&prepared, id, "kernel", machine, &Policy::default()).ok());
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<(f64, &str)> =
        kernels.iter().map(|(name, module)| ((0..5).map(|_| once(module)).fold(f64::MAX, f64::min), &**name)).collect();
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (label, index) in
        [("median", times.len() / 2), ("90th percentile", times.len() * 9 / 10), ("slowest", times.len() - 1)]
    {
        println!("{label}: {:.2} ms ({})", times[index].0, times[index].1);
    }
}

fn main() {
    let mut args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let machine = args.iter().position(|arg| arg == "--machine").and_then(|at| args.drain(at..at + 2).next_back());
    let machine = Machine::load(machine.as_deref().unwrap_or(Machine::DEFAULT_NAME)).expect("the machine loads");
    let read = |path: &String| {
        let (path, options) = (Path::new(path), c::Options::default());
        (
            path.file_stem().unwrap_or_default().display().to_string(),
            c::read(path, &options).expect("the kernel is valid").module,
        )
    };
    let kernels: Vec<(String, Module)> = args.iter().skip(1).map(read).collect();
    match args.first().map(String::as_str).filter(|_| !kernels.is_empty()) {
        Some("nests") => nests(&kernels, &machine),
        Some("conditions") => conditions(&kernels, &machine),
        Some("time") => time(&kernels, &machine),
        _ => eprintln!("usage: cargo bench --bench planning -- nests|conditions|time [--machine NAME] KERNEL.c..."),
    }
}
