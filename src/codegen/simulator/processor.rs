//! The processor: it issues bundles, reads operands and delivers results, each in its own cycle.

use index_vec::IndexVec;
use smallvec::{SmallVec, smallvec};

use super::Fault;
use super::execute::{SCRATCH, address, execute, rubbish};
use super::registers::{Owner, Port, Registers};
use super::timings::Timings;
use crate::codegen::{Block, Code, Form, Instruction, Pipeline, Place};
use crate::ir::Datum;
use crate::ir::interp::{Environment, Trap};
use crate::loops::body::InvariantId;
use crate::lower::{Action, Input};
use crate::problem::OpId;
use crate::resources::Machine;
use crate::resources::machine::UnitId;

/// How a run of the code ended.
pub(super) struct Ending {
    /// The check that failed, if one did.
    pub check: Option<OpId>,
    /// The iteration of that check, or the last one.
    pub pass: u64,
    /// The inputs of that check, or the values that live on.
    pub saved: Vec<Datum>,
    pub cycles: u64,
}

/// An op that has issued and not yet delivered.
struct Flight {
    op: OpId,
    iteration: i64,
    values: SmallVec<[Datum; 3]>,
    target: Option<Port>,
    advance: Option<Advance>,
    /// `None` until it has executed, and afterwards if its predicate turned it off.
    result: Option<Datum>,
}

/// What a post-increment adds to the register of one input, once that is read.
#[derive(Clone, Copy)]
struct Advance {
    input: usize,
    step: u128,
}

#[derive(Clone, Copy)]
enum Event {
    Read { flight: usize, input: usize, port: Port },
    Execute { flight: usize },
}

/// What is due in one cycle.
#[derive(Clone, Default)]
struct Due {
    deliveries: Vec<usize>,
    events: Vec<Event>,
    busy_units: u128,
}

/// A check that has failed.
struct Failed<'c> {
    check: &'c Instruction,
    iteration: i64,
    saved: Vec<Datum>,
}

pub(super) struct Processor<'a> {
    pipeline: &'a Pipeline,
    timings: &'a Timings,
    machine: &'a Machine,
    invariants: &'a IndexVec<InvariantId, Datum>,
    env: &'a mut dyn Environment,
    fuel: &'a mut u64,
    registers: Registers,
    flights: Vec<Flight>,
    idle_flights: Vec<usize>,
    /// Indexed by the cycle, modulo the horizon.
    due: Vec<Due>,
    now: u64,
    /// Empty cycles that have to pass before the next bundle.
    owed: u64,
    /// When the last store, and the last op of any kind, that has issued is done.
    stores_done: u64,
    all_done: u64,
    pass: i64,
    /// The passes of a counted loop.
    count: Option<u64>,
    /// Whether a loop branch that compares a register has found its last pass.
    last_pass: Option<bool>,
}

impl<'a> Processor<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        timings: &'a Timings,
        machine: &'a Machine,
        invariants: &'a IndexVec<InvariantId, Datum>,
        env: &'a mut dyn Environment,
        fuel: &'a mut u64,
    ) -> Self {
        Self {
            pipeline,
            timings,
            machine,
            invariants,
            env,
            fuel,
            registers: Registers::new(pipeline),
            flights: Vec::new(),
            idle_flights: Vec::new(),
            due: vec![Due::default(); timings.horizon],
            now: 0,
            owed: 0,
            stores_done: 0,
            all_done: 0,
            pass: 0,
            count: None,
            last_pass: None,
        }
    }

    /// Runs the code for `count` passes, or until a check fails.
    pub fn run(mut self, code: &Code, count: Option<u64>) -> Result<Ending, Fault> {
        self.count = count;
        for preload in &code.preloads {
            let datum = preload.value.map_or(Datum::Scalar(SCRATCH.into()), |id| self.invariants[id].clone());
            self.registers.write(self.registers.port(preload.register), datum, Owner::of(preload.source, 0));
        }
        let shape = &self.pipeline.shape;
        let to_empty = if shape.form == Form::KernelOnly { shape.stages - 1 } else { 0 };
        let (mut blocks, mut ended_in, mut copies) =
            (code.prologue.iter(), None::<usize>, (0..code.kernel.len()).cycle());
        loop {
            let (block, copy) = match (blocks.next(), ended_in) {
                (Some(block), _) => (block, None),
                (None, Some(copy)) => return self.finish(code.live_out[copy].as_slice()),
                (None, None) => copies.next().map(|copy| (&code.kernel[copy], Some(copy))).expect("there is a kernel"),
            };
            if let Some(failed) =
                self.block(block, if self.pass == 0 { shape.lead as u32 } else { 0 }, code, ended_in.is_some())?
            {
                return self.leave(failed, code);
            }
            self.registers.rotate();
            self.pass += 1;
            let counted_out = count.is_some_and(|count| self.pass as u64 >= count.saturating_add(to_empty));
            if let Some(copy) = copy.filter(|_| self.last_pass.unwrap_or(counted_out)) {
                (blocks, ended_in) = (code.epilogues[copy].iter(), Some(copy));
            }
        }
    }

    fn finish(mut self, live_out: &[Place]) -> Result<Ending, Fault> {
        self.wait_until(self.all_done)?;
        let last = self.count.unwrap_or(1) - 1;
        let read = |(&input, &place)| self.value_at(place, input, None, last as i64);
        let saved = self.pipeline.lowered.live_out().iter().zip(live_out).map(read).collect::<Result<_, _>>()?;
        Ok(Ending { check: None, pass: last, saved, cycles: self.now })
    }

    fn leave(mut self, Failed { check, iteration, saved }: Failed, code: &Code) -> Result<Ending, Fault> {
        if let Some(drain) = &check.drain {
            self.block(drain, 0, code, true)?;
        }
        self.wait_until(self.stores_done)?;
        let cycles = self.now + u64::from(self.machine.mispredict_penalty);
        Ok(Ending { check: Some(check.op), pass: iteration as u64, saved, cycles })
    }

    /// Runs a block from cycle `from`, as far as the end of the cycle in which a check fails.
    /// Code that is `ending` has no branch to wait for, so its empty cycles count only if more follows.
    fn block<'c>(
        &mut self,
        block: &'c Block,
        from: u32,
        code: &Code,
        ending: bool,
    ) -> Result<Option<Failed<'c>>, Fault> {
        *self.fuel = self.fuel.checked_sub(block.instructions.len() as u64 + 1).ok_or(Trap::Exhausted)?;
        let mut next = from;
        for bundle in block.instructions.chunk_by(|a, b| a.cycle == b.cycle).skip_while(|bundle| bundle[0].cycle < from)
        {
            let idle = u64::from(bundle[0].cycle - next) + std::mem::take(&mut self.owed);
            self.wait_until(self.now + idle)?;
            self.wait_until(bundle.iter().map(|instruction| self.interlock(instruction)).fold(0, u64::max))?;
            let mut first: Option<Failed> = None;
            for instruction in bundle {
                let failed = self.issue(instruction, code)?;
                first = first.into_iter().chain(failed).min_by_key(|failed| (failed.iteration, failed.check.op));
            }
            self.wait_until(self.now + 1)?;
            if first.is_some() {
                return Ok(first);
            }
            next = bundle[0].cycle + 1;
        }
        self.owed += u64::from(block.cycles.saturating_sub(next));
        if !ending {
            let idle = std::mem::take(&mut self.owed);
            self.wait_until(self.now + idle)?;
        }
        Ok(None)
    }

    /// Ends cycles until `cycle` has begun: late reads close one, and deliveries open the next.
    fn wait_until(&mut self, cycle: u64) -> Result<(), Fault> {
        while self.now < cycle {
            let mut events = std::mem::take(&mut self.due_in(0).events);
            events.drain(..).try_for_each(|event| self.handle(event))?;
            (self.due_in(0).events, self.due_in(0).busy_units) = (events, 0);
            self.now += 1;
            let mut deliveries = std::mem::take(&mut self.due_in(0).deliveries);
            deliveries.drain(..).try_for_each(|flight| self.deliver(flight))?;
            self.due_in(0).deliveries = deliveries;
        }
        Ok(())
    }

    fn due_in(&mut self, cycles: u32) -> &mut Due {
        &mut self.due[(self.now as usize + cycles as usize) & (self.timings.horizon - 1)]
    }

    /// The cycle until which an instruction holds up its bundle, for a write to its register that is under way.
    fn interlock(&self, instruction: &Instruction) -> u64 {
        let target =
            instruction.result.filter(|_| self.timings.times[instruction.op].interlocks && self.is_on(instruction));
        target.map_or(0, |register| self.registers.cells[self.registers.port(register).cell].busy_until)
    }

    /// Whether the predicate of an instruction's stage is set, where there is one.
    fn is_on(&self, instruction: &Instruction) -> bool {
        let iteration = u64::try_from(self.pass - instruction.stage as i64);
        self.pipeline.shape.form == Form::Explicit
            || iteration.is_ok_and(|it| self.count.is_none_or(|count| it < count))
    }

    fn issue<'c>(&mut self, instruction: &'c Instruction, code: &Code) -> Result<Option<Failed<'c>>, Fault> {
        let (id, timings, pipeline) = (instruction.op, self.timings, self.pipeline);
        self.occupy(id, &code.units[id])?;
        if !self.is_on(instruction) {
            return Ok(None);
        }
        let (op, times, iteration) =
            (&pipeline.lowered.ops[id], &timings.times[id], self.pass - instruction.stage as i64);
        let target = instruction.result.map(|register| self.registers.port(register));
        let (values, advance) = (smallvec![Datum::default(); op.inputs.len()], self.advance(instruction, iteration)?);
        let flight = self.launch(Flight { op: id, iteration, values, target, advance, result: None });
        for (input, &place) in instruction.inputs.iter().enumerate() {
            match place {
                Place::Immediate(id) => self.flights[flight].values[input] = self.invariants[id].clone(),
                Place::Register(register) => {
                    self.after(times.reads[input], Event::Read { flight, input, port: self.registers.port(register) })?;
                }
            }
        }
        if matches!(op.action, Action::Check { .. } | Action::Repeat { .. }) {
            self.idle_flights.push(flight);
            return Ok(self.branch(instruction, flight));
        }
        self.after(times.executes, Event::Execute { flight })?;
        self.due_in(times.delivers).deliveries.push(flight);
        let done = self.now + u64::from(times.delivers);
        self.all_done = self.all_done.max(done);
        match target {
            Some(target) => self.registers.cells[target.cell].busy_until = done,
            None => self.stores_done = self.stores_done.max(done),
        }
        Ok(None)
    }

    fn advance(&self, instruction: &Instruction, iteration: i64) -> Result<Option<Advance>, Fault> {
        let op = &self.pipeline.lowered.ops[instruction.op];
        let Some(step) = op.step_input() else { return Ok(None) };
        let value = self.value_at(instruction.inputs[step], op.inputs[step], Some(instruction.op), iteration)?;
        Ok(Some(Advance { input: step - 1, step: value.bits() }))
    }

    /// Reads an input at once. `reader` is as for [`Self::read`].
    fn value_at(&self, place: Place, input: Input, reader: Option<OpId>, iteration: i64) -> Result<Datum, Fault> {
        match place {
            Place::Immediate(id) => Ok(self.invariants[id].clone()),
            Place::Register(register) => self.read(self.registers.port(register), input, reader, iteration),
        }
    }

    fn occupy(&mut self, op: OpId, units: &[(u32, UnitId)]) -> Result<(), Fault> {
        for &(cycle, unit) in units {
            let (busy, bit) = (&mut self.due_in(cycle).busy_units, 1 << unit.index());
            if *busy & bit != 0 {
                let (op, unit) = (self.name(op), self.machine.units[unit].clone());
                return Err(Fault::UnitBusy { op, unit, cycle: self.now + u64::from(cycle) });
            }
            *busy |= bit;
        }
        Ok(())
    }

    fn launch(&mut self, flight: Flight) -> usize {
        let Some(index) = self.idle_flights.pop() else {
            self.flights.push(flight);
            return self.flights.len() - 1;
        };
        self.flights[index] = flight;
        index
    }

    fn branch<'c>(&mut self, check: &'c Instruction, flight: usize) -> Option<Failed<'c>> {
        let (op, Flight { iteration, values, .. }) = (&self.pipeline.lowered.ops[check.op], &self.flights[flight]);
        match (&op.action, &values[..]) {
            (Action::Check { expected, .. }, [condition, ..]) if condition.is_true() != *expected => {
                return Some(Failed { check, iteration: *iteration, saved: values.to_vec() });
            }
            (Action::Repeat { step }, [variable, last]) => {
                let newest = variable.bits().wrapping_add_signed(i128::from(*step) * i128::from(check.stage));
                self.last_pass = Some(op.inputs[0].ty.wrap(newest) == last.bits());
            }
            _ => {}
        }
        None
    }

    fn after(&mut self, cycles: u32, event: Event) -> Result<(), Fault> {
        if cycles == 0 {
            return self.handle(event);
        }
        self.due_in(cycles).events.push(event);
        Ok(())
    }

    fn handle(&mut self, event: Event) -> Result<(), Fault> {
        let (Event::Read { flight, .. } | Event::Execute { flight }) = event;
        let (id, iteration) = (self.flights[flight].op, self.flights[flight].iteration);
        let op = &self.pipeline.lowered.ops[id];
        if let Event::Read { input, port, .. } = event {
            let value = self.read(port, op.inputs[input], Some(id), iteration)?;
            if let Some(Advance { step, .. }) = self.flights[flight].advance.filter(|advance| advance.input == input) {
                self.registers.cells[port.cell].datum = Datum::Scalar(value.bits().wrapping_add(step));
            }
            self.flights[flight].values[input] = value;
            return Ok(());
        }
        let values = &self.flights[flight].values;
        if op.runs_if.is_none_or(|sense| values.last().is_some_and(|predicate| predicate.is_true() == sense)) {
            let result = execute(op, values, self.env).map_err(|trap| self.trapped(id, iteration, trap))?;
            self.flights[flight].result = Some(result);
        }
        Ok(())
    }

    /// `reader` is `None` for the code after the loop.
    fn read(&self, port: Port, input: Input, reader: Option<OpId>, iteration: i64) -> Result<Datum, Fault> {
        let (cell, wanted) = (&self.registers.cells[port.cell], Owner::of(input.source, iteration));
        if cell.owner != wanted {
            let problem = &self.pipeline.lowered.problem;
            let reader =
                reader.map_or("the code after the loop".into(), |op| Owner::Result { op, iteration }.describe(problem));
            return Err(self.registers.misread(port, wanted, reader, self.now, problem));
        }
        Ok(match &cell.datum {
            Datum::Scalar(bits) => Datum::Scalar(input.ty.wrap(*bits)),
            vector => vector.clone(),
        })
    }

    fn deliver(&mut self, flight: usize) -> Result<(), Fault> {
        self.idle_flights.push(flight);
        let result = self.flights[flight].result.take();
        let Flight { op: id, iteration, target, ref values, .. } = self.flights[flight];
        let op = &self.pipeline.lowered.ops[id];
        if let Some(target) = target {
            self.registers.write(target, result.unwrap_or_else(|| rubbish(op)), Owner::Result { op: id, iteration });
        } else if let (&Action::Store(access), Some(value)) = (&op.action, result) {
            let address = address(access, &op.inputs[1..], &values[1..]);
            if address != SCRATCH {
                self.env
                    .store(address, access.ty, &value, Default::default())
                    .map_err(|trap| self.trapped(id, iteration, trap))?;
            }
        }
        Ok(())
    }

    fn trapped(&self, op: OpId, iteration: i64, trap: Trap) -> Fault {
        Fault::OpTrapped { op: self.name(op), iteration, trap }
    }

    fn name(&self, op: OpId) -> String {
        self.pipeline.lowered.problem.ops[op].name.clone()
    }
}
