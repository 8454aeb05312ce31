//! Times each kernel as written and as emitted, both under `cc -O2`, beside what the simulator predicts.
//!
//!     cargo bench --bench emitted_c -- MACHINE KERNEL.c...
//!
//! It prints a Markdown table of cycles for one iteration of the innermost loop. A cycle is the time of one
//! dependent integer add on this processor. Every integer argument is the same size, which the planner is told.

#[path = "../tests/suite/signature.rs"]
mod signature;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use modsched::codegen::Program;
use modsched::driver::{self, Schedulers, Setting, Target};
use modsched::frontend::c;
use modsched::ir::interp::{Activation, Environment, Memory, Step};
use modsched::ir::{Datum, Flow, Function, Module, Type};
use modsched::loops::Prepared;
use modsched::modulo::{Auto, Options};
use modsched::plan::{JamPolicy, Policy, UnrollPolicy, plan};
use signature::{c_type, entry_point, pointee};

/// A megabyte and a little, so that buffers do not share cache sets.
const BUFFER_BYTES: usize = (1 << 20) + 832;
/// The size to try first for one, two and three nested loops.
const SIZES: [u64; 3] = [2000, 100, 40];
const HARNESS: &str = include_str!("emitted_c/harness.c");

/// One call: its arguments, and the buffers that its pointers point to, in order.
struct Call {
    size: u64,
    args: Vec<Datum>,
    memory: Memory,
    buffers: Vec<u8>,
}

impl Call {
    fn new(module: &Module, function: &Function, size: u64) -> Call {
        let mut random = fastrand::Rng::with_seed(1);
        let mut datum = |ty: Type| match ty.bits() {
            _ if ty.is_float() => Datum::float(ty, random.f64() - 0.5),
            // Wide integers may be subscripts.
            32.. => Datum::int(ty, random.i128(0..32)),
            _ => Datum::int(ty, random.i128(..)),
        };
        let mut call =
            Call { size, args: Vec::new(), memory: Memory::new(module).expect("globals fit"), buffers: Vec::new() };
        for param in &function.params {
            let ty = function[param.value].ty;
            call.args.push(if ty.is_ptr() {
                let (element, address) =
                    (pointee(function, param.value), call.memory.allocate(BUFFER_BYTES as u64).expect("it fits"));
                let bytes = call.memory.bytes_mut(address, BUFFER_BYTES as u64).expect("it was allocated");
                bytes
                    .chunks_mut(element.bytes() as usize)
                    .for_each(|bytes| module.layout.encode(element, &datum(element), bytes));
                call.buffers.extend_from_slice(bytes);
                Datum::int(ty, address.into())
            } else if ty.is_float() {
                Datum::float(ty, 0.25)
            } else {
                Datum::int(ty, size.into())
            });
        }
        call
    }

    /// How many iterations of innermost loops it runs, unless it goes out of bounds.
    fn iterations(&self, module: &Module, function: &Function) -> Option<u64> {
        let (loops, mut memory, mut count) = (Flow::new(function).loops, self.memory.clone(), 0);
        let mut activation = Activation::new(module, function, &self.args, &mut memory);
        activation.fuel = 5_000_000;
        while let Step::Edge { to, .. } = activation.step(&mut memory).ok()? {
            count += u64::from(loops.innermost_loops().any(|id| loops[id].header == to));
        }
        Some(count)
    }

    /// Its cycles in the simulator, and the factors of jamming and unrolling.
    fn simulate(
        &self,
        module: &Module,
        function: &Function,
        Setting { target, policy, .. }: &Setting,
    ) -> Option<(u64, u32, u32)> {
        let (prepared, machine) = (Prepared::new(module, function.clone()), &target.machine);
        let plan = plan(&prepared, prepared.flow.loops.innermost_loops().next()?, "kernel", machine, policy).ok()?;
        let pipelines = plan.pipelines(machine, &Auto, &Options::default()).ok()?;
        let run = Program::new(module, plan.function(), &pipelines, machine).run(&self.args, &mut self.memory.clone());
        Some((run.ok()?.cycles, plan.jam, plan.unroll))
    }

    /// Its cycles on this processor: as written, and as emitted.
    fn measure(&self, function: &Function, original: &Path, emitted: &str) -> [f64; 2] {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let types = || function.params.iter().map(|param| function[param.value].ty);
        let mut buffers = 0..;
        let arg = |(ty, datum): (Type, &Datum)| match ty {
            _ if ty.is_ptr() => format!("arena + {} * {BUFFER_BYTES}", buffers.next().unwrap_or(0)),
            _ if ty.is_float() => ty.decode_float(datum.bits()).to_string(),
            _ => datum.bits().to_string(),
        };
        let harness = format!(
            "#define RESULT {}\n#define PARAMETERS {}\n#define ARGUMENTS {}\n{HARNESS}",
            c_type(function.result),
            types().map(c_type).collect::<Vec<_>>().join(", "),
            types().zip(&self.args).map(arg).collect::<Vec<_>>().join(", "),
        );
        let renamed = |name: &str, text: &str| format!("#define {} {name}\n{text}", function.name).into_bytes();
        let original = renamed("original", &std::fs::read_to_string(original).expect("it was read before"));
        let files = [
            ("main.c", harness.into_bytes()),
            ("original.c", original),
            ("emitted.c", renamed("emitted", emitted)),
            ("arena", self.buffers.clone()),
        ];
        files
            .iter()
            .for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).expect("the folder is writable"));
        let flags = "-O2 -ffp-contract=off -falign-functions=64 main.c original.c emitted.c -lm -o time";
        assert!(Command::new("cc").args(flags.split(' ')).current_dir(&folder).status().expect("cc runs").success());
        let output = Command::new(folder.path().join("time")).current_dir(&folder).output().expect("it runs").stdout;
        let cycles: Vec<f64> = String::from_utf8_lossy(&output).split_whitespace().flat_map(str::parse).collect();
        cycles.try_into().expect("it prints two numbers")
    }
}

/// Prints a kernel's row. Returns its measured speed-up, and its measured cycles over the predicted.
fn row(path: &Path, target: &Arc<Target>) -> Option<[f64; 2]> {
    let module = c::read(path, &c::Options::default()).ok()?.module;
    let function = entry_point(&module, path);
    let loops = Flow::new(function).loops;
    let first = SIZES[loops.ids().map(|id| loops[id].depth as usize).max()?.min(SIZES.len()) - 1];
    let mut calls = (0..6).map(|halvings| Call::new(&module, function, first >> halvings));
    let (iterations, call) = calls.find_map(|call| Some((call.iterations(&module, function)?.max(1) as f64, call)))?;

    let mut setting = Setting {
        target: Arc::clone(target),
        rational: false,
        policy: Policy { trip_count: call.size, ..Policy::default() },
    };
    let solver = Schedulers::default().solver("auto", None, Options::default()).ok()?;
    let emitted = String::from_utf8(
        driver::emit_c(path, &driver::ReadOptions::default(), &setting, &solver, |_| true).ok()?.text,
    )
    .ok()?;
    let (planned, jam, unroll) = call.simulate(&module, function, &setting)?;
    (setting.policy.jam, setting.policy.unroll) = (JamPolicy::Off, UnrollPolicy::Off);
    let plain = call.simulate(&module, function, &setting)?.0;
    let [before, after] = call.measure(function, path, &emitted);

    let [plain, planned, before, after] =
        [plain as f64, planned as f64, before, after].map(|cycles| cycles / iterations);
    let (predicted, measured) = (plain / planned, before / after);
    println!(
        "| {} | {jam} x {unroll} | {planned:.2} | {after:.2} | {before:.2} | {predicted:.2} | {measured:.2} |",
        function.name
    );
    Some([measured, after / planned])
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [machine, paths @ ..] = &args[..] else {
        return eprintln!("usage: cargo bench --bench emitted_c -- MACHINE KERNEL.c...");
    };
    let target = Arc::new(Target::load(machine, Vec::new()).expect("the machine loads"));
    println!(
        "| Kernel | Jam x unroll | Emitted, predicted | Emitted, measured | Original, measured | Predicted gain | Measured gain |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|");
    let measured = |path: &String| {
        row(Path::new(path), &target).or_else(|| {
            println!("| {path} | not measured | | | | | |");
            None
        })
    };
    let rows: Vec<[f64; 2]> = paths.iter().filter_map(measured).collect();
    let mean = |of: fn(&[f64; 2]) -> f64| (rows.iter().map(of).sum::<f64>() / rows.len() as f64).exp();
    let count = |is: fn(f64) -> bool| rows.iter().filter(|row| is(row[0])).count();
    println!(
        "\nMeasured gain: {:.2}x in geometric mean; {} kernels gain over 5%, {} lose over 5%.",
        mean(|row| row[0].ln()),
        count(|gain| gain > 1.05),
        count(|gain| gain < 0.95)
    );
    println!(
        "Measured over predicted cycles: {:.2} in geometric mean; off by a factor of {:.2} either way.",
        mean(|row| row[1].ln()),
        mean(|row| row[1].ln().abs())
    );
}
