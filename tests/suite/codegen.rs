//! Lowering, code generation and the simulator, from C kernels; and that `verify` notices code broken on purpose.

use std::path::Path;

use modsched::codegen::{Code, Form, Pipeline, Place, Program, pipeline};
use modsched::driver::verify::{Rounding, Verdict, verify};
use modsched::frontend::c;
use modsched::ir::Module;
use modsched::loops::{Guarding, Prepared, Recipe, Survey};
use modsched::lower::{self, Action, Lowered, RegisterLimit};
use modsched::modulo::{self, Auto};
use modsched::problem::{Edge, EdgeKind, check};
use modsched::resources::Machine;

use crate::support::Scratch;

const POLYNOMIAL: &str = "void f(float *restrict out, const float *restrict in, int n) {
    for (int i = 0; i < n; i++) { float x = in[i]; out[i] = ((x * 0.5f + 1.0f) * x - 2.0f) * x; } }";
const HISTOGRAM: &str = "void f(unsigned *restrict bins, const unsigned *restrict key, int n) {
    for (int i = 0; i < n; i++) bins[key[i] & 3] += 1; }";
const COPY_UNTIL: &str = "void f(unsigned *restrict out, const unsigned *restrict in, int n) {
    for (int i = 0; i < n; i++) { unsigned x = in[i]; if (x == 0) break; out[i] = x * x * x; } }";

/// The last function of a C file with one innermost loop, on one machine.
struct Case {
    module: Module,
    machine: Machine,
    options: lower::Options,
}

impl Case {
    fn read(path: &Path, machine: &str) -> Self {
        let module = c::read(path, &c::Options::default()).unwrap().module;
        Self { module, machine: Machine::load(machine).unwrap(), options: lower::Options::default() }
    }

    fn new(source: &str, machine: &str) -> Self {
        Self::read(&Scratch::new().write("f.c", source).path("f.c"), machine)
    }

    fn lower(&self) -> (Prepared<'_>, Lowered) {
        let prepared = Prepared::new(&self.module, self.module.functions.last().unwrap().clone());
        let id = prepared.flow.loops.innermost_loops().next().unwrap();
        let body = Survey::new(&prepared, id, Guarding::Freely).unwrap().body(&Recipe::default()).unwrap();
        let lowered = lower::lower(&body, "f", &self.machine, &self.options);
        (prepared, lowered)
    }

    fn mnemonics(&self) -> String {
        self.lower().1.ops.iter().map(|op| op.mnemonic()).collect::<Vec<_>>().join(" ")
    }

    /// Verifies the loop after a change to its problem, and another to its code.
    fn verify_after(&self, problem: impl FnOnce(&mut Lowered), code: impl FnOnce(&mut Code)) -> (Pipeline, Verdict) {
        let (prepared, mut lowered) = self.lower();
        problem(&mut lowered);
        let pipeline = pipeline(lowered, &self.machine, &Auto, &modulo::Options::default())
            .map_err(|why| why.to_string())
            .unwrap();
        let mut program = Program::new(&self.module, &prepared.function, [&pipeline], &self.machine);
        code(program.code_mut().next().unwrap());
        let verdict = verify(self.module.functions.last().unwrap(), &program, Rounding::AsWritten);
        (pipeline, verdict)
    }

    #[track_caller]
    fn passes(&self) -> Pipeline {
        let (pipeline, verdict) = self.verify_after(|_| {}, |_| {});
        assert!(matches!(verdict, Verdict::Passed(_)), "on {}: {verdict}", self.machine.name);
        pipeline
    }

    /// What `verify` says once the loop, which passes as it is, has been broken.
    #[track_caller]
    fn failure(&self, problem: impl FnOnce(&mut Lowered), code: impl FnOnce(&mut Code)) -> String {
        self.passes();
        let (_, verdict) = self.verify_after(problem, code);
        assert!(matches!(verdict, Verdict::Failed(_)), "{verdict}");
        verdict.to_string()
    }
}

#[test]
fn each_trap_verifies_on_one_of_the_machines() {
    let (paths, machines): (_, Vec<&str>) =
        (crate::native::c_files("tests/fixtures/traps"), Machine::built_in_names().collect());
    assert_eq!(paths.len(), 24);
    for (path, machine) in paths.iter().zip(machines.iter().cycle()) {
        let (_, verdict) = Case::read(path, machine).verify_after(|_| {}, |_| {});
        assert!(matches!(verdict, Verdict::Passed(_)), "{} on {machine}: {verdict}", path.display());
    }
}

#[test]
fn each_machine_gets_the_ops_that_its_addressing_and_loop_control_need() {
    let source = "void f(int *restrict y, const short *restrict x, int a, int n) {
        for (int i = 0; i < n; i++) y[i] += (a + 1) * x[i]; }";
    for (machine, ops) in [
        ("vliw4", "load mul load add store repeat"),
        ("hexagon", "load load muladd store"),
        ("cortex-a55", "add load load muladd store repeat"),
        ("r10000", "ptradd ptradd load mul load add store repeat"),
        ("zen3", "add load mul load add store repeat"),
    ] {
        let sorted = |text: &str| {
            let mut words: Vec<String> = text.split(' ').map(Into::into).collect();
            words.sort();
            words
        };
        assert_eq!(sorted(&Case::new(source, machine).mnemonics()), sorted(ops), "{machine}");
    }
}

#[test]
fn side_exits_drain_on_every_machine() {
    for machine in Machine::built_in_names() {
        assert_eq!(Case::new(COPY_UNTIL, machine).passes().cost.exits.len(), 1);
    }
}

#[test]
fn the_form_and_the_size_of_the_code_are_as_reported() {
    for (machine, form) in [("vliw4", Form::KernelOnly), ("zen3", Form::Explicit)] {
        for source in [POLYNOMIAL, COPY_UNTIL] {
            let case = Case::new(source, machine);
            let pipeline = case.passes();
            let code = Code::new(&pipeline, &case.machine);
            let blocks = code.prologue.iter().chain(&code.kernel).chain(code.epilogues.iter().flatten());
            let sizes = blocks.flat_map(|block| &block.instructions);
            let size: usize = sizes.map(|at| 1 + at.drain.as_ref().map_or(0, |drain| drain.instructions.len())).sum();
            assert_eq!((pipeline.shape.form, pipeline.cost.instructions), (form, size as u64));
        }
    }
}

#[test]
fn a_loop_with_too_many_values_is_spilled_and_still_right() {
    let source = "void f(unsigned *restrict y, const unsigned *restrict x, unsigned a, unsigned b, unsigned c,
                         unsigned d, unsigned e, unsigned g, unsigned h, int n) {
        for (int i = 0; i < n; i++) y[i] = ((((x[i] ^ a) + b) ^ c) + d ^ e) * g + h; }";
    for machine in ["vliw4", "skewed"] {
        let mut case = Case::new(source, machine);
        case.options.registers = RegisterLimit::Each(8);
        assert!(case.passes().lowered.spill_ops() > 0, "{machine}");
    }
}

#[test]
fn throttled_loops_fit_whatever_the_scheduler() {
    let mut case = Case::read(Path::new("data/kernels/fft_radix4.c"), "r10000");
    case.options.registers = RegisterLimit::Each(8);
    let with_spills = case.lower().1.with_spills(|_| 1, &case.machine).unwrap();
    let mut unlimited = with_spills.throttled(|_| 0).unwrap().problem;
    unlimited.limit_registers(None);
    for name in ["ims", "auto"] {
        let scheduler = modulo::scheduler_named(name).unwrap();
        let outcome = modulo::schedule(&unlimited, &*scheduler, &modulo::Options::default()).unwrap();
        assert_eq!(check(&with_spills.problem, &outcome.schedule.unwrap()), Ok(()), "{name}");
    }
}

#[test]
fn skew_lets_dependent_ops_share_a_cycle() {
    let source = "unsigned f(unsigned s, unsigned k, int n) { for (int i = 0; i < n; i++) s = (s ^ k) + k; return s; }";
    let Pipeline { lowered, shape, .. } = Case::new(source, "skewed").passes();
    let time = |wanted: &str| shape.times[lowered.ops.position(|op| op.mnemonic() == wanted).unwrap()];
    assert_eq!((time("xor"), shape.ii), (time("add"), 2));
}

#[test]
fn a_write_interlock_stalls_code_that_ignores_it() {
    let source = "void f(int *restrict y, const int *restrict x, int n) { for (int i = 0; i < n; i++) y[i] = x[i]; }";
    let mut case = Case::new(source, "hexagon");
    let careless = Machine::load_with("hexagon", &["write_interlock=false".parse().unwrap()]).unwrap();
    let real = std::mem::replace(&mut case.machine, careless);
    let (pipeline, prepared) = (case.passes(), case.lower().0);
    let program = Program::new(&case.module, &prepared.function, [&pipeline], &real);
    let said = verify(&case.module.functions[0], &program, Rounding::AsWritten).to_string();
    assert!(said.contains("cycles, but the formula gives"), "{said}");
}

#[test]
fn a_dropped_memory_edge_is_noticed() {
    let forget = |lowered: &mut Lowered| lowered.problem.edges.retain(|edge| edge.kind == EdgeKind::Data);
    let said = Case::new(HISTOGRAM, "vliw4").failure(forget, |_| {});
    assert!(said.contains("of bins is 0x") && said.contains("n = 2\n"), "{said}");
}

#[test]
fn a_store_that_does_not_wait_for_its_check_is_noticed() {
    let source = "void f(int *restrict out, const int *restrict in, int n) {
        for (int i = 0; i < n; i++) { if (in[i] == 0) break; out[i] = 1; } }";
    let hurry = |lowered: &mut Lowered| {
        let stores = |edge: &&mut Edge| matches!(lowered.ops[edge.to].action, Action::Store(_));
        for edge in lowered.problem.edges.iter_mut().filter(stores) {
            (edge.from, edge.to) = (edge.to, edge.from);
        }
    };
    let said = Case::new(source, "vliw4").failure(hurry, |_| {});
    assert!(said.contains("out of bounds"), "{said}");
}

#[test]
fn a_read_that_comes_too_early_is_noticed() {
    let shorten = |lowered: &mut Lowered| lowered.problem.edges.iter_mut().for_each(|edge| edge.latency -= 1);
    let said = Case::new(POLYNOMIAL, "c674x").failure(shorten, |_| {});
    assert!(said.contains("too early"), "{said}");
}

#[test]
fn a_register_overwritten_too_soon_is_noticed() {
    // The loaded value lives for several passes; give all its copies one register.
    let share = |code: &mut Code| {
        let load = code.prologue[0].instructions.iter().find(|at| at.result.is_some()).unwrap().clone();
        let copies = code.kernel.iter().flat_map(|block| &block.instructions).filter(|at| at.op == load.op);
        let homes: Vec<_> = copies.filter_map(|at| at.result).collect();
        let blocks = code.prologue.iter_mut().chain(&mut code.kernel).chain(code.epilogues.iter_mut().flatten());
        for instruction in blocks.flat_map(|block| &mut block.instructions) {
            let read = instruction.inputs.iter_mut().filter_map(|place| match place {
                Place::Register(register) => Some(register),
                Place::Immediate(_) => None,
            });
            read.chain(&mut instruction.result).filter(|at| homes.contains(at)).for_each(|at| *at = homes[0]);
        }
    };
    let said = Case::new(POLYNOMIAL, "c674x").failure(|_| {}, share);
    assert!(said.contains("has been overwritten"), "{said}");
}

#[test]
fn a_skipped_epilogue_stage_is_noticed() {
    let skip = |code: &mut Code| code.epilogues.iter_mut().for_each(|passes| _ = passes.pop());
    let said = Case::new(POLYNOMIAL, "cortex-a55").failure(|_| {}, skip);
    assert!(said.contains("but the formula gives"), "{said}");
}

#[test]
fn an_overused_unit_is_noticed() {
    let double = |lowered: &mut Lowered| lowered.problem.resources.iter_mut().for_each(|resource| resource.count *= 4);
    let said = Case::new(POLYNOMIAL, "r10000").failure(double, |_| {});
    assert!(said.contains("units that its class needs"), "{said}");
}

#[test]
fn a_loop_that_no_input_reaches_is_not_passed() {
    let source = "void f(int *a, unsigned key, int n) {
        if (key * key * 2654435761u == 1234567u) for (int i = 0; i < n; i++) a[i] = i; }";
    let (_, verdict) = Case::new(source, "vliw4").verify_after(|_| {}, |_| {});
    assert_eq!(verdict, Verdict::Unverified("no input met the conditions that lead to the loop".into()));
}

#[test]
fn a_register_that_the_loop_does_not_have_is_noticed() {
    let stray = |code: &mut Code| code.preloads[0].register.index = 500;
    let said = Case::new(POLYNOMIAL, "vliw4").failure(|_| {}, stray);
    assert!(said.contains("500, which was not set aside"), "{said}");
}

#[test]
fn a_long_loop_that_spills_gets_no_schedule_but_its_schedulers_own() {
    /// Finds schedules only where registers are no object.
    struct Careless;
    impl modulo::Scheduler for Careless {
        fn run(&self, search: &mut modulo::Search) {
            if search.instance.problem.ops.iter().all(|op| !op.name.starts_with("reload")) {
                Auto.run(search);
            }
        }
    }
    let lines = |line: &str| (0..100).map(|k| line.replace('K', &k.to_string())).collect::<String>();
    let (before, body, after) = (lines("unsigned sK = 0;"), lines("sK += x[i] ^ K;"), lines("y[K] = sK;"));
    let source =
        format!("void f(int *y, int *x, int n) {{ {before} for (int i = 0; i < n; i++) {{ {body} }} {after} }}");
    let case = Case::new(&source, "zen3");
    let fitted = |scheduler| {
        pipeline(case.lower().1, &case.machine, scheduler, &modulo::Options { effort: 0.01, ..Default::default() })
    };
    assert!(fitted(&Auto as &dyn modulo::Scheduler).is_ok_and(|pipeline| pipeline.lowered.ops.len() > 256));
    assert!(fitted(&Careless).is_err());
}
