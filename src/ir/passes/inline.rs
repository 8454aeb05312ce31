//! Inlining helpers that have no loop. One that has a loop stays a function, so each source loop appears once.

use index_vec::{IndexVec, index_vec};

use super::promote::promote_variables;
use super::simplify;
use crate::ir::{
    BlockId, Callee, Cfg, CloneMap, Flow, Function, FunctionId, Inst, Module, Op, Substitution, Terminator, Type,
    ValueId,
};

/// The largest helper, in instructions, that is inlined outside any loop of a function that has loops.
const MAX_OUTSIDE_LOOPS: usize = 60;
/// How many instructions inlining may add to one function.
const MAX_GROWTH: usize = 20_000;
/// Each function may always grow by this many times its own size.
const OWN_GROWTH: usize = 8;
/// How many instructions inlining may add to all functions together, beyond that.
const SHARED_GROWTH: usize = 600_000;
/// Promoting a pointer can free the variable that it points to; this bounds such chains.
const MAX_PROMOTIONS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    /// Being worked on, or not fit to be inlined.
    Kept,
    /// Simplified, and of this size.
    Inlinable(usize),
}

/// A step of the walk down the calls.
enum Visit {
    Enter(FunctionId),
    /// Its callees are done.
    Leave(FunctionId),
}

/// Cleans up the functions from `first` on that have loops, and first the helpers that they call. Returns the former.
pub(super) fn inline_and_promote(module: &mut Module, first: FunctionId) -> Vec<FunctionId> {
    let has_loop: IndexVec<FunctionId, bool> = module.functions.iter().map(|f| Cfg::new(f).has_cycle()).collect();
    let roots: Vec<FunctionId> = module.functions.indices().filter(|&id| id >= first && has_loop[id]).collect();
    let mut states: IndexVec<FunctionId, State> = index_vec![State::Unseen; has_loop.len()];
    let mut stack: Vec<Visit> = roots.iter().copied().map(Visit::Enter).collect();
    let mut shared = SHARED_GROWTH;
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Enter(id) if states[id] == State::Unseen => {
                states[id] = State::Kept;
                stack.push(Visit::Leave(id));
                stack.extend(module.functions[id].values.iter().filter_map(|inst| match inst.op {
                    Op::Call(Callee::Defined(callee)) if !has_loop[callee] => Some(Visit::Enter(callee)),
                    _ => None,
                }));
            }
            Visit::Enter(_) => {}
            Visit::Leave(id) => {
                let mut function = std::mem::replace(&mut module.functions[id], Function::new("", Type::VOID));
                let own = OWN_GROWTH * function.values.len();
                shared -=
                    inline_calls(&mut function, module, &states, MAX_GROWTH.min(own + shared)).saturating_sub(own);
                clean_up(&mut function);
                function.values.shrink_to_fit();
                states[id] = inlinable_size(&function).map_or(State::Kept, State::Inlinable);
                module.functions[id] = function;
            }
        }
    }
    roots
}

fn clean_up(function: &mut Function) {
    promote_variables(function);
    simplify(function);
    for _ in 1..MAX_PROMOTIONS {
        if !promote_variables(function) {
            break;
        }
        simplify(function);
    }
}

fn inlinable_size(function: &Function) -> Option<usize> {
    let insts = || function.insts().map(|value| &function[value]);
    let fixed = |inst: &Inst| inst.block == Some(Function::ENTRY) && function.as_int(inst.args[0]).is_some();
    let fit = insts().all(|inst| inst.op != Op::Alloca || fixed(inst)) && !Cfg::new(function).has_cycle();
    fit.then(|| {
        insts().count() + function.blocks.iter().filter(|block| block.terminator.operand().is_some()).count().max(1)
    })
}

/// Returns how many instructions it added, which is at most `room`.
fn inline_calls(function: &mut Function, module: &Module, states: &IndexVec<FunctionId, State>, room: usize) -> usize {
    let candidate = |function: &Function, value: ValueId| {
        let inst = &function[value];
        let Op::Call(Callee::Defined(id)) = inst.op else { return None };
        let (State::Inlinable(size), callee) = (states[id], &module.functions[id]) else { return None };
        let params = callee.params.iter().map(|param| callee[param.value].ty);
        (callee.result == inst.ty && params.eq(inst.args.iter().map(|&arg| function[arg].ty))).then_some((callee, size))
    };
    if !function.values.indices().any(|value| candidate(function, value).is_some()) {
        return 0;
    }
    let loops = Flow::new(function).loops;
    let (mut substitution, mut allocas, mut growth) = (Substitution::default(), Vec::new(), 0);
    for &block in loops.order() {
        let cold = loops.ids().next().is_some() && loops.loop_of(block).is_none();
        for position in (0..function[block].insts.len()).rev() {
            let call = function[block].insts[position];
            if let Some((callee, size)) = candidate(function, call)
                && growth + size <= room
                && !(cold && size > MAX_OUTSIDE_LOOPS)
            {
                growth += size;
                let after = function.split_block(block, position + 1);
                function[block].insts.pop();
                let (entry, returns) = copy_body(function, callee, call, after, &mut allocas);
                function[block].terminator = Terminator::Jump(entry);
                if !returns.is_empty() {
                    substitution.set(call, function.add_phi(after, callee.result, &returns));
                }
            }
        }
    }
    allocas.iter().for_each(|&alloca| function[alloca].block = Some(Function::ENTRY));
    function[Function::ENTRY].insts.splice(0..0, allocas);
    substitution.apply(function);
    growth
}

/// Copies `callee` so that it returns to `after`. Gives its entry, and the value returned from each block.
fn copy_body(
    function: &mut Function,
    callee: &Function,
    call: ValueId,
    after: BlockId,
    allocas: &mut Vec<ValueId>,
) -> (BlockId, Vec<(BlockId, ValueId)>) {
    let cfg = Cfg::new(callee);
    let blocks = cfg.reverse_postorder().iter().map(|&block| (block, function.add_block())).collect();
    let mut map = CloneMap { blocks, ..CloneMap::default() };
    let call_line = (callee.file != function.file).then_some(function[call].line);
    let import = |function: &mut Function, map: &CloneMap, value: ValueId| match &callee[value].op {
        Op::Param(index) => function[call].args[*index as usize],
        op @ (Op::Const(_) | Op::Global(_)) => function.intern(callee[value].ty, op.clone()),
        _ => map.value(value),
    };
    let mut returns = Vec::new();
    for &block in cfg.reverse_postorder() {
        let copy = map.block(block);
        for &value in &callee[block].insts {
            let mut inst = callee[value].clone().at_line(call_line.unwrap_or(callee[value].line));
            inst.args.iter_mut().for_each(|arg| *arg = import(function, &map, *arg));
            if let Op::Phi(blocks) = &mut inst.op {
                blocks.iter_mut().for_each(|from| *from = map.block(*from));
            }
            map.values.insert(value, function.append(copy, inst));
            if callee[value].op == Op::Alloca {
                allocas.extend(function[copy].insts.pop());
            }
        }
        let mut terminator = callee[block].terminator.clone();
        terminator.successors_mut().iter_mut().for_each(|to| *to = map.block(*to));
        terminator.map_operand(|operand| import(function, &map, operand));
        match &mut terminator {
            Terminator::Branch { line, .. } => *line = call_line.unwrap_or(*line),
            Terminator::Return(result) => {
                returns.extend(result.map(|value| (copy, value)));
                terminator = Terminator::Jump(after);
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        function[copy].terminator = terminator;
    }
    (map.block(Function::ENTRY), returns)
}
