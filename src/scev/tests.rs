//! At 8 bits, every claim is checked against every run.

use fastrand::Rng;

use super::*;
use crate::ir::{BlockId, Datum, Flags, Inst, IntPredicate, Opcode, Terminator, Type};

const BYTE: Type = Type::I8;
const PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge, Eq]
};
/// An 8-bit counter that has not left by then never will.
const LONGEST_RUN: usize = 257;

/// `if (guard) do { body } while (test)`, of two 8-bit parameters.
struct Sample {
    function: Function,
    guard: Option<ValueId>,
    header: BlockId,
    test: ValueId,
}

struct Builder {
    function: Function,
    block: BlockId,
}

impl Builder {
    fn new() -> (Builder, [ValueId; 2]) {
        let mut function = Function::new("sample", Type::VOID);
        let params = [function.add_param(BYTE), function.add_param(BYTE)];
        for (param, name) in params.into_iter().zip(["a", "b"]) {
            function[param].name = Some(name.into());
        }
        (0..3).for_each(|_| _ = function.add_block());
        (Builder { function, block: Function::ENTRY }, params)
    }

    fn op(&mut self, opcode: Opcode, ty: Type, args: &[ValueId]) -> ValueId {
        self.function.append(self.block, Inst::pure(opcode, ty, args))
    }

    fn with_constant(&mut self, opcode: Opcode, value: ValueId, constant: i128) -> ValueId {
        let ty = self.function[value].ty;
        let constant = self.function.int(ty, constant);
        self.op(opcode, ty, &[value, constant])
    }

    /// A header phi and its next value.
    fn recurrence(&mut self, start: ValueId, opcode: Opcode, step: ValueId, flags: Flags) -> [ValueId; 2] {
        self.block = BlockId::new(2);
        let phi = self.function.add_phi(self.block, BYTE, &[(BlockId::new(1), start)]);
        let next = self.function.append(self.block, Inst::pure(opcode, BYTE, &[phi, step]).with_flags(flags));
        self.function[phi].set_incoming(self.block, next);
        [phi, next]
    }

    fn finish(mut self, guard: Option<ValueId>, test: ValueId) -> Sample {
        let [preheader, header, exit] = [1, 2, 3].map(BlockId::new);
        self.function[Function::ENTRY].terminator =
            guard.map_or(Terminator::Jump(preheader), |guard| Terminator::branch(guard, preheader, exit));
        self.function[preheader].terminator = Terminator::Jump(header);
        self.function[header].terminator = Terminator::branch(test, header, exit);
        self.function[exit].terminator = Terminator::Return(None);
        Sample { function: self.function, guard, header, test }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_sample(rng: &mut Rng) -> Sample {
    use Opcode::*;
    let (mut b, [x, y]) = Builder::new();
    let operand = |b: &mut Builder, rng: &mut Rng, param| match rng.u8(..6) {
        0 => b.function.int(BYTE, pick(rng, &[0, 1, 100, 127, 128, 255])),
        1 => b.with_constant(pick(rng, &[And, LShr, Mul, Add, UMin, SMax]), param, pick(rng, &[1, 2, 4, 7])),
        _ => param,
    };
    let (start, bound) = (operand(&mut b, rng, x), operand(&mut b, rng, y));
    let guarded = [pick(rng, &[start, x]), pick(rng, &[bound, bound, b.function.int(BYTE, 20)])];
    let guard = rng.bool().then(|| b.op(ICmp(pick(rng, &PREDICATES)), Type::BOOL, &guarded));
    let step =
        |b: &mut Builder, rng: &mut Rng| b.function.int(BYTE, pick(rng, &[1, 1, -1, -1, 2, -2, 3, 4, 6, 7, -7, 128]));
    let flags = |rng: &mut Rng| pick(rng, &[Flags::empty(), Flags::empty(), Flags::NSW, Flags::NUW]);
    let by = if rng.u8(..8) == 0 { y } else { step(&mut b, rng) };
    let counter = b.recurrence(start, Add, by, flags(rng));
    let other = match rng.u8(..4) {
        0 => b.recurrence(bound, Add, counter[0], flags(rng)),
        1 => {
            let amount = b.function.int(BYTE, rng.i128(1..3));
            b.recurrence(bound, pick(rng, &[LShr, AShr, Shl]), amount, Flags::empty())
        }
        _ => {
            let by = step(&mut b, rng);
            b.recurrence(bound, Add, by, flags(rng))
        }
    };
    let mut values = [counter, other, [x, y]].concat();
    for _ in 0..3 {
        let (left, right) = (pick(rng, &values), pick(rng, &values));
        values.push(match rng.bool() {
            true => b.op(pick(rng, &[Add, Sub, Mul, UMin, SMax, Xor, And]), BYTE, &[left, right]),
            false => {
                b.with_constant(pick(rng, &[Shl, LShr, AShr, UDiv, SDiv, URem, SRem, And, Mul]), left, rng.i128(1..8))
            }
        });
    }
    let zero = b.function.int(BYTE, 0);
    let mut sides = match rng.u8(..8) {
        0 => [pick(rng, &counter), pick(rng, &other)],
        1 => [pick(rng, &other), zero],
        2 => [pick(rng, &values), bound],
        _ => [pick(rng, &counter), bound],
    };
    if rng.u8(..3) == 0 {
        let extend = pick(rng, &[ZExt, SExt]);
        sides = sides.map(|side| b.op(extend, Type::I32, &[side]));
    }
    let mut test = b.op(ICmp(pick(rng, &PREDICATES[..9])), Type::BOOL, &sides);
    if rng.u8(..6) == 0 {
        let also = b.op(ICmp(pick(rng, &PREDICATES)), Type::BOOL, &[other[1], x]);
        test = b.op(And, Type::BOOL, &[test, also]);
    }
    b.finish(guard, test)
}

/// The values of one iteration. It doubles as the place where expanded code runs.
#[derive(Clone)]
struct State<'a> {
    function: &'a Function,
    bits: Vec<u128>,
}

impl State<'_> {
    /// Runs a block's instructions; `None` if one breaks a promise.
    fn run(&mut self, block: BlockId) -> Option<()> {
        for &value in self.function.non_phis(block) {
            let inst = &self.function[value];
            let (opcode, operand) = (inst.opcode()?, self.function[inst.args[0]].ty);
            let args = [0, inst.args.len() - 1].map(|arg| Datum::Scalar(self.bits[inst.args[arg].index()]));
            if !inst.flags.is_empty() && opcode.breaks(inst.flags, inst.ty, operand, &args) {
                return None;
            }
            self.bits[value.index()] = opcode.evaluate(inst.ty, operand, &args[..inst.args.len()]).bits();
        }
        Some(())
    }

    fn read(&self, value: ValueId, sign: Sign) -> i128 {
        Interval::of(sign, self.function[value].ty.bits()).wrap(self.bits[value.index()] as i128)
    }

    fn meaning(&self, scev: &Scev, poly: &Poly, iteration: i128) -> i128 {
        scev.evaluate(poly, &|value, _| self.read(value, Sign::Signed), iteration).expect("a small number")
    }

    fn all_hold(&mut self, scev: &Scev, predicates: &[Predicate]) -> bool {
        Expander::new(scev, self).all(predicates).is_none_or(|(_, holds)| holds != 0)
    }

    fn expanded(&mut self, scev: &Scev, poly: &Poly, ty: Type) -> u128 {
        Expander::new(scev, self).expand(poly, ty).1
    }
}

impl Emit for State<'_> {
    type Value = (Type, u128);

    fn value(&mut self, value: ValueId) -> (Type, u128) {
        (self.function[value].ty, self.bits[value.index()])
    }

    fn int(&mut self, ty: Type, value: i128) -> (Type, u128) {
        (ty, ty.wrap(value as u128))
    }

    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[(Type, u128)]) -> (Type, u128) {
        let (types, data): (Vec<Type>, Vec<Datum>) = args.iter().map(|&(ty, bits)| (ty, Datum::Scalar(bits))).unzip();
        assert!(opcode.accepts(ty, &types) && !opcode.traps(ty, &data), "{opcode} on {types:?}, {data:?}");
        (ty, opcode.evaluate(ty, types[0], &data).bits())
    }
}

impl Sample {
    /// The state in each iteration, up to [`LONGEST_RUN`]; `None` if the loop is skipped or the run is undefined.
    fn run(&self, args: [u8; 2]) -> Option<Vec<State<'_>>> {
        let function = &self.function;
        let bits = function.values.indices().map(|value| function.as_constant(value).map_or(0, Datum::bits));
        let mut state = State { function, bits: bits.collect() };
        state.bits[..2].copy_from_slice(&args.map(u128::from));
        state.run(Function::ENTRY).filter(|()| self.guard.is_none_or(|guard| state.bits[guard.index()] != 0))?;
        let mut trace: Vec<State> = Vec::new();
        while trace.len() < LONGEST_RUN && trace.last().is_none_or(|last| last.bits[self.test.index()] != 0) {
            for &phi in function.phis(self.header) {
                let (from, input) = trace.last().map_or((&state, 0), |last| (last, 1));
                state.bits[phi.index()] = from.bits[function[phi].args[input].index()];
            }
            state.run(self.header)?;
            trace.push(state.clone());
        }
        Some(trace)
    }

    /// Checks all that the analysis says on each input, and returns how many runs had an exact trip count.
    fn check(&self, inputs: impl Iterator<Item = [u8; 2]>) -> usize {
        let flow = Flow::new(&self.function);
        let mut scev = Scev::new(&self.function, &flow, LoopId::new(0), 1);
        let (count, most, multiple) = (scev.backedge_count(1), scev.max_trip_count(1), scev.trip_multiple(1));
        let values = &self.function[self.header].insts;
        let mut claims = Vec::new();
        for (&value, sign) in values.iter().flat_map(|value| [(value, Sign::Signed), (value, Sign::Unsigned)]) {
            let exact = scev.view(value, View::Exact(sign));
            let opened = count.as_ref().and_then(|count| scev.linear_if(&exact, &[Some(count.value.clone())], 1));
            claims.push((value, sign, scev.range_of(value, sign), scev.view(value, View::Residue), exact, opened));
        }
        let at_exit: Vec<_> = values.iter().filter_map(|&value| Some((value, scev.value_at_exit(value)?))).collect();
        let settled: Vec<_> = values.iter().filter_map(|&value| Some((value, scev.settled(value)?))).collect();
        let mut counted = 0;
        for (args, trace) in inputs.filter_map(|args| Some((args, self.run(args)?))) {
            let (trips, mut last) = (trace.len(), trace[trace.len() - 1].clone());
            let context = || format!("{args:?} in\n{}", self.function);
            assert!(most.is_none_or(|most| trips as u64 <= most), "more than {most:?} trips for {}", context());
            let count = count.as_ref().filter(|count| last.all_hold(&scev, &count.predicates));
            if let Some(count) = count {
                let claimed = last.expanded(&scev, &count.value, Type::I64) as usize + 1;
                assert_eq!(claimed, trips, "{} + 1 for {}", scev.show(&count.value), context());
                assert_eq!(trips as u64 % multiple, 0, "multiple {multiple} for {}", context());
                counted += 1;
            }
            for (value, poly) in &at_exit {
                let claimed = last.expanded(&scev, poly, self.function[*value].ty);
                assert_eq!(claimed, last.bits[value.index()], "{value} at exit for {}", context());
            }
            for (value, sign, range, residue, exact, opened) in &claims {
                let opened = opened.as_ref().filter(|it| count.is_some() && last.all_hold(&scev, &it.predicates));
                let opened = opened.and_then(|it| it.value.to_poly(1));
                let bounds = Interval::of(*sign, self.function[*value].ty.bits());
                for (state, iteration) in trace.iter().zip(0..) {
                    let (actual, meaning) = (state.read(*value, *sign), |poly| state.meaning(&scev, poly, iteration));
                    assert!(range.contains(Interval::point(actual)), "{value} in {range:?} for {}", context());
                    assert_eq!(bounds.wrap(meaning(residue)), actual, "{value} modulo for {}", context());
                    for poly in opened.iter().chain([exact]) {
                        assert_eq!(meaning(poly), actual, "{value} = {} for {}", scev.show(poly), context());
                    }
                }
            }
            for (value, truth) in &settled {
                assert!(trace.iter().all(|state| state.bits[value.index()] == u128::from(*truth)), "{}", context());
            }
        }
        counted
    }
}

fn every_input() -> impl Iterator<Item = [u8; 2]> {
    (0..=u16::MAX).map(u16::to_le_bytes)
}

/// Checks loops on a dozen inputs each, half of them at the edges of the range.
fn check_random_loops(seeds: std::ops::Range<u64>) {
    let mut counted = 0;
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let sample = random_sample(&mut rng);
        let edges = [0, 1, 2, 126, 127, 128, 129, 249, 254, 255];
        let mut byte = || if rng.bool() { pick(&mut rng, &edges) } else { rng.u8(..) };
        counted += sample.check((0..12).map(|_| [byte(), byte()]));
    }
    assert!(counted > seeds.count(), "only {counted} runs had a trip count");
}

#[test]
fn claims_hold_on_random_loops() {
    check_random_loops(0..1000);
}

#[test]
#[ignore = "needs an optimised build"]
fn claims_hold_on_many_more_loops() {
    check_random_loops(1000..31_000);
}

#[test]
#[ignore = "needs an optimised build"]
fn claims_hold_on_every_input() {
    let counted: usize = (0..40).map(|seed| random_sample(&mut Rng::with_seed(seed)).check(every_input())).sum();
    assert!(counted > 100_000, "only {counted} runs had a trip count");
}

/// `k = a; if (k predicate b) do k += step; while (k predicate b)`.
fn counter(predicate: IntPredicate, step: i128, flags: Flags) -> (Sample, ValueId) {
    let (mut b, [start, bound]) = Builder::new();
    let guard = b.op(Opcode::ICmp(predicate), Type::BOOL, &[start, bound]);
    let step = b.function.int(BYTE, step);
    let [phi, next] = b.recurrence(start, Opcode::Add, step, flags);
    let test = b.op(Opcode::ICmp(predicate), Type::BOOL, &[next, bound]);
    (b.finish(Some(guard), test), phi)
}

#[test]
fn counts_ranges_and_wrapping_of_plain_counters_are_right_for_every_start_and_bound() {
    for (predicate, step) in [
        (IntPredicate::Ne, 7),
        (IntPredicate::Ult, 7),
        (IntPredicate::Sge, -3),
        (IntPredicate::Ne, -6),
        (IntPredicate::Slt, 1),
        (IntPredicate::Ugt, -1),
    ] {
        let (sample, phi) = counter(predicate, step, Flags::empty());
        let flow = Flow::new(&sample.function);
        let mut scev = Scev::new(&sample.function, &flow, LoopId::new(0), 1);
        let count = scev.backedge_count(1).expect("a count");
        let facts = [Sign::Signed, Sign::Unsigned]
            .map(|sign| (Interval::of(sign, 8), scev.range_of(phi, sign), scev.never_wraps(phi, sign)));
        let mut counted = 0;
        for bound in 0..=255u8 {
            // Trips from each start, found backwards from the values that end the loop.
            let goes_on = |k: u8| predicate.holds(BYTE, k.into(), bound.into());
            for end in (0..=255u8).filter(|&k| !goes_on(k)) {
                let starts = std::iter::successors(Some(end), |k| Some(k.wrapping_sub(step as u8))).skip(1);
                for (start, trips) in starts.take_while(|&k| goes_on(k)).zip(1..) {
                    for (whole, range, never_wraps) in facts {
                        let value = whole.wrap(start.into());
                        assert!(range.contains(Interval::point(value)), "{value} before {bound} by {step}");
                        assert!(trips == 1 || !never_wraps || whole.contains(Interval::point(value + step)));
                    }
                    let state = State { function: &sample.function, bits: vec![start.into(), bound.into()] };
                    let of = |poly| state.meaning(&scev, poly, 0);
                    if count.predicates.iter().all(|predicate| of(&predicate.low) <= of(&predicate.high)) {
                        assert_eq!(of(&count.value) + 1, trips, "from {start} to {bound} by {step}");
                        counted += 1;
                    }
                }
            }
        }
        assert!(counted > 30_000, "{predicate:?} by {step}: only {counted}");
    }
}

#[test]
fn no_wrap_comes_from_flags_or_from_the_limit_for_the_step() {
    let never_wraps = |predicate, step, flags| {
        let (sample, phi) = counter(predicate, step, flags);
        let flow = Flow::new(&sample.function);
        let mut scev = Scev::new(&sample.function, &flow, LoopId::new(0), 1);
        [Sign::Signed, Sign::Unsigned].map(|sign| scev.never_wraps(phi, sign))
    };
    assert_eq!(never_wraps(IntPredicate::Slt, 1, Flags::empty()), [true, false]);
    assert_eq!(never_wraps(IntPredicate::Ult, 1, Flags::empty()), [false, true]);
    assert_eq!(never_wraps(IntPredicate::Ugt, -1, Flags::empty()), [false, true]);
    assert_eq!(never_wraps(IntPredicate::Slt, 7, Flags::empty()), [false, false]);
    assert_eq!(never_wraps(IntPredicate::Slt, 7, Flags::NSW), [true, false]);
}
