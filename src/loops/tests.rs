//! On random affine nests, every dependence that a real run shows is in the graph, with no greater distance.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;

use super::body::{Address, NodeId, NodeKind, Operand, evaluate};
use super::memory::{Dependences, SiteId};
use super::*;
use crate::frontend::c;
use crate::ir::interp::{Activation, Environment, Step, Trap};
use crate::ir::{Access, Datum, GlobalId, LoopId, Module, Opcode, Type, ValueId};
use crate::scev::{Emit, Expander, Interval, Level, Predicate, Scev};

const NESTS: u64 = 120;
const RUNS: u64 = 12;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A nest of one to three loops that copies between `a` and `b`, at mixed widths and with mixed strides.
fn random_nest(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let counters = &["i", "j", "k"][..rng.usize(1..=3)];
    let index = pick(rng, &["int", "int", "long", "unsigned"]);
    let mut text = format!("void f{seed}(char *a, char *b, {index} n, {index} m, {index} s) {{\n");
    for counter in counters {
        let bound = pick(rng, &["n", "m", "m", "4"]);
        let _ = match rng.u8(..5) {
            0 => writeln!(text, "for ({index} {counter} = {bound}; {counter} > 0; {counter}--)"),
            1 => writeln!(text, "for ({index} {counter} = 1; {counter} < {bound}; {counter} += 2)"),
            _ => writeln!(text, "for ({index} {counter} = 0; {counter} < {bound}; {counter}++)"),
        };
    }
    let strides = |rng: &mut Rng| -> Vec<&str> {
        counters.iter().map(|_| pick(rng, &["1", "1", "1", "2", "-1", "0", "8", "m", "m", "s", "m * n"])).collect()
    };
    let (usual, usual_type) = (strides(rng), pick(rng, &["char", "short", "int", "long"]));
    let mut element = || {
        let strides = if rng.u8(..5) == 0 { strides(rng) } else { usual.clone() };
        let terms = counters
            .iter()
            .zip(strides)
            .map(|(counter, by)| format!("({counter} + {}) * {by}", pick(rng, &[0, 0, 0, 1, 2])));
        let terms = terms.collect::<Vec<_>>().join(" + ");
        let ty = if rng.u8(..5) == 0 { "char" } else { usual_type };
        let base = pick(rng, &["a", "a", "a", "b", "a + 1", "a + s"]);
        format!("((unsigned {ty} *)({base}))[{terms} + {}]", pick(rng, &["0", "0", "1", "3", "n"]))
    };
    format!("{text}{{ {} = {} + {}; {} ^= 5; }} }}\n", element(), element(), element(), element())
}

/// Memory that is all zeros and records where it is touched.
#[derive(Default)]
struct Recorder(Vec<u64>);

impl Environment for Recorder {
    fn load(&mut self, address: u64, _: Type, _: Access) -> Result<Datum, Trap> {
        self.0.push(address);
        Ok(Datum::default())
    }

    fn store(&mut self, address: u64, _: Type, _: &Datum, _: Access) -> Result<(), Trap> {
        self.0.push(address);
        Ok(())
    }

    fn allocate(&mut self, _: u64) -> Result<u64, Trap> {
        Err(Trap::Exhausted)
    }

    fn global_address(&mut self, _: GlobalId) -> u64 {
        0
    }
}

/// Runs expanded code on the values of a call in progress.
struct Evaluator<'a>(&'a Activation<'a>, &'a Scev<'a>);

impl Emit for Evaluator<'_> {
    type Value = (Type, u128);

    fn value(&mut self, value: ValueId) -> (Type, u128) {
        (self.1.function()[value].ty, self.0.get(value).bits())
    }

    fn int(&mut self, ty: Type, value: i128) -> (Type, u128) {
        (ty, ty.wrap(value as u128))
    }

    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[(Type, u128)]) -> (Type, u128) {
        (
            ty,
            opcode
                .evaluate(ty, args[0].0, &args.iter().map(|&(_, bits)| Datum::Scalar(bits)).collect::<Vec<_>>())
                .bits(),
        )
    }
}

fn holds(scev: &Scev, activation: &Activation, predicates: &[Predicate]) -> bool {
    Expander::new(scev, &mut Evaluator(activation, scev)).all(predicates).is_none_or(|(_, holds)| holds != 0)
}

/// One access of a run: who, when, its first byte, its size and whether it writes.
type Touch<Who, When> = (Who, When, u64, u64, bool);

/// The pairs of accesses, in order of time, that share a byte which one of them writes.
fn conflicts<Who, When>(touches: &[Touch<Who, When>]) -> impl Iterator<Item = (&Touch<Who, When>, &Touch<Who, When>)> {
    let mut by_byte: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (index, &(_, _, first, bytes, _)) in touches.iter().enumerate() {
        (0..bytes).for_each(|byte| by_byte.entry(first.wrapping_add(byte)).or_default().push(index));
    }
    let mut sharers: Vec<Vec<usize>> = by_byte.into_values().collect();
    sharers.dedup();
    // The accesses of a much-used byte repeat themselves.
    let pairs = |all: Vec<usize>| {
        (0..all.len().min(24)).flat_map(|b| (0..b).map(move |a| (a, b))).map(move |(a, b)| (all[a], all[b]))
    };
    sharers.into_iter().flat_map(pairs).map(|(a, b)| (&touches[a], &touches[b])).filter(|(a, b)| a.4 || b.4)
}

/// Runs the function, and calls `visit` at the start and at the end of each run of the loop `id`.
fn each_run(
    prepared: &Prepared,
    id: LoopId,
    args: &[Datum],
    mut visit: impl FnMut(&Activation, Option<(Step, &[u64])>),
) {
    let mut recorder = Recorder::default();
    let mut activation = Activation::new(prepared.module, &prepared.function, args, &mut recorder);
    while let Ok(step @ Step::Edge { from, to }) = activation.step(&mut recorder) {
        if activation.used_poison() {
            return;
        }
        if prepared.flow.loops.contains(id, from) {
            visit(&activation, Some((step, &recorder.0)));
        } else if to == prepared.flow.loops[id].header {
            visit(&activation, None);
        }
        recorder.0.clear();
    }
}

/// Checks the distance vectors of a nest against one call, and returns how many conflicts they had to explain.
fn check_vectors(prepared: &Prepared, scev: &Scev, dependences: &Dependences, args: &[Datum]) -> usize {
    let (loops, mut seen) = (&prepared.flow.loops, 0);
    let (mut touches, mut now) = (Vec::<Touch<SiteId, Vec<i128>>>::new(), vec![0; scev.depth().into()]);
    each_run(prepared, scev.loop_at(1), args, |activation, step| {
        let Some((Step::Edge { from, to }, addresses)) = step else { return };
        let sites = dependences.sites.iter_enumerated().filter(|(_, site)| site.block == from);
        touches.extend(
            sites.zip(addresses).map(|((id, site), &at)| (id, now.clone(), at, site.ty.bytes(), site.is_store)),
        );
        if let Some(level) = (1..=scev.depth()).find(|&level| loops[scev.loop_at(level)].header == to) {
            let level = usize::from(level) - 1;
            now[level] = if loops.contains(scev.loop_at(level as Level + 1), from) { now[level] + 1 } else { 0 };
        }
        if loops.contains(scev.loop_at(1), to) {
            return;
        }
        // What the analysis says holds only where the innermost loop runs.
        let has_run =
            touches.iter().any(|touch| loops.contains(scev.loop_at(scev.depth()), dependences.sites[touch.0].block));
        if has_run && holds(scev, activation, &dependences.predicates()) {
            let directed: Vec<_> = dependences.pairs.iter().flat_map(|pair| pair.directed()).collect();
            for (a, b) in conflicts(&touches) {
                let shared = [a.0, b.0].map(|id| usize::from(scev.level_of_value(dependences.sites[id].value)));
                let apart: Vec<i128> = (0..shared[0].min(shared[1])).map(|level| b.1[level] - a.1[level]).collect();
                let covers = |ranges: &[Interval]| {
                    ranges.iter().zip(&apart).all(|(range, &k)| range.contains(Interval::point(k)))
                };
                let is_known = directed.iter().any(|it| (it.from, it.to) == (a.0, b.0) && covers(&it.distances));
                assert!(is_known, "{a:?} then {b:?} for {args:?} in\n{}", prepared.function);
                seen += 1;
            }
        }
        touches.clear();
        now.fill(0);
    });
    seen
}

/// Checks the edges of a body against the addresses that its ops have in one call.
fn check_edges(prepared: &Prepared, id: LoopId, body: &Body, args: &[Datum]) -> usize {
    let mut seen = 0;
    each_run(prepared, id, args, |activation, step| {
        let (None, Some(count)) = (step, &body.count) else { return };
        let data =
            evaluate(&body.invariants, |value| activation.get(value).clone(), |_, _| Ok::<_, Trap>(Datum::default()))
                .unwrap();
        if body.guard.is_some_and(|guard| !data[guard].is_true()) {
            return;
        }
        let mut touches: Vec<Touch<NodeId, u64>> = Vec::new();
        for (pass, (node, op)) in
            (0..data[count.passes].bits() as u64).flat_map(|pass| body.ops.iter_enumerated().map(move |op| (pass, op)))
        {
            let at = match op.address() {
                Some(Address::Stream { stream, offset }) => {
                    let [start, step] =
                        [body.streams[stream].start, body.streams[stream].step].map(|id| data[id].bits() as u64);
                    start.wrapping_add(step.wrapping_mul(pass)).wrapping_add_signed(offset)
                }
                Some(Address::Computed(Operand::Invariant(pointer))) => data[pointer].bits() as u64,
                _ => continue,
            };
            let stored = if let NodeKind::Store(_, value) = op.kind { Some(body.type_of(value)) } else { None };
            touches.push((node, pass, at, stored.unwrap_or(op.ty).bytes(), stored.is_some()));
        }
        for (a, b) in conflicts(&touches).filter(|(a, b)| a.0 != b.0) {
            let is_known =
                body.dependences.iter().any(|it| (it.from, it.to) == (a.0, b.0) && u64::from(it.distance) <= b.1 - a.1);
            assert!(is_known, "{a:?} then {b:?} for {args:?} in\n{}\n{body}", prepared.function);
            seen += 1;
        }
    });
    seen
}

fn random_module() -> Module {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, (0..NESTS).map(random_nest).collect::<String>()).unwrap();
    let mut module = c::read(file.path(), &c::Options::default()).unwrap().module;
    assert_eq!(module.functions.len(), NESTS as usize);
    // These nests break C's rules on types on purpose.
    module.tag_parents.iter_mut().for_each(|parent| *parent = None);
    module
}

fn random_arguments(prepared: &Prepared, rng: &mut Rng) -> Vec<Datum> {
    let is_flat = prepared.flow.loops.ids().count() == 1;
    let (base, apart) = (1 << 40, pick(rng, &[0, 1, -4, 8, 24, -64, 1 << 36, 1 << 36]));
    let values = [
        base,
        base + apart,
        rng.i128(0..6),
        if is_flat { rng.i128(1..40) } else { rng.i128(1..7) },
        pick(rng, &[0, 1, -1, 2, 7, -9, 17, 64]),
    ];
    prepared
        .function
        .params
        .iter()
        .zip(values)
        .map(|(param, value)| Datum::int(prepared.function[param.value].ty, value))
        .collect()
}

#[test]
fn every_dependence_of_a_real_run_is_in_the_graph() {
    let (module, mut rng, mut seen) = (random_module(), Rng::with_seed(1), [0; 2]);
    for function in &module.functions {
        let prepared = Prepared::new(&module, function.clone());
        let id = prepared.flow.loops.innermost_loops().next().unwrap();
        let inputs: Vec<_> = (0..RUNS).map(|_| random_arguments(&prepared, &mut rng)).collect();
        for guarding in [Guarding::Freely, Guarding::Never] {
            let mut scev = Scev::new(&prepared.function, &prepared.flow, id, 3);
            let counts =
                (1..=scev.depth()).map(|level| scev.backedge_count(level).filter(|count| count.predicates.is_empty()));
            let mut lasts: Vec<_> = counts.map(|count| count.map(|count| count.value)).collect();
            lasts.iter_mut().for_each(|last| _ = last.take_if(|last| scev.level_of(last) > 0));
            let dependences = Dependences::new(&prepared, &mut scev, &lasts, guarding).unwrap();
            let recipe =
                Recipe { unroll: rng.u32(1..=3), reuse_distance: pick(&mut rng, &[0, 8]), ..Recipe::default() };
            let body = Survey::new(&prepared, id, guarding).unwrap().body(&recipe).unwrap();
            for args in &inputs {
                seen[0] += check_vectors(&prepared, &scev, &dependences, args);
                seen[1] += check_edges(&prepared, id, &body, args);
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 5_000), "the runs showed only {seen:?} dependences");
}
