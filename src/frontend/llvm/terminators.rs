//! The instructions that end blocks.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::reader::{Reader, Switch};
use super::tokens::{Cursor, Kind, Token};
use super::{Parsed, invalid};
use crate::frontend::source::Case;
use crate::ir::{BlockId, Odds, Op, Terminator, Type, ValueId};

fn odds_of(weight: f64, total: f64) -> Odds {
    if total > 0.0 { Odds::Probability((weight / total) as f32) } else { Odds::Unknown }
}

impl<'a> Reader<'_, 'a> {
    pub fn terminator(&mut self, name: &str, cursor: &mut Cursor<'_, 'a>) -> Parsed<Option<ValueId>> {
        let mut result = None;
        self.loop_ids.extend(self.attached.loop_id.map(|node| (self.code.block, node)));
        match name {
            "br" if cursor.peek().text == "label" => self.jump(cursor)?,
            "br" => {
                let condition = self.required(cursor)?;
                let mut target = || cursor.expect(",").and_then(|()| self.target(cursor));
                let (targets, odds) = ([target()?, target()?], self.odds());
                self.code.branch(condition, targets, odds);
            }
            "ret" => {
                let value = (!cursor.eat("void")).then(|| self.required(cursor)).transpose()?;
                self.code.finish(Terminator::Return(value));
            }
            "switch" => self.switch(cursor)?,
            // A loop that holds a call is skipped, so where an exception would go does not matter.
            "invoke" => {
                result = self.call(cursor)?;
                while !cursor.eat("to") && cursor.peek().kind != Kind::End {
                    cursor.skip();
                }
                self.jump(cursor)?;
            }
            _ => self.code.finish(Terminator::Unreachable),
        }
        self.is_open = false;
        Ok(result)
    }

    /// What the current instruction's metadata says of its condition.
    pub fn odds(&self) -> Odds {
        match self.context.metadata.weights(self.attached.weights)[..] {
            _ if self.attached.unpredictable => Odds::Unpredictable,
            [taken, other] => odds_of(taken, taken + other),
            _ => Odds::Unknown,
        }
    }

    fn required(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<ValueId> {
        let ty = self.context.types.parse(cursor)?;
        self.required_operand(cursor, &ty)
    }

    fn target(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<BlockId> {
        cursor.expect("label")?;
        Ok(self.label(cursor.name(Kind::Local, "a label")?).block)
    }

    fn jump(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<()> {
        self.target(cursor).map(|target| self.code.finish(Terminator::Jump(target)))
    }

    fn switch(&mut self, cursor: &mut Cursor<'_, 'a>) -> Parsed<()> {
        let whole = *cursor;
        let value = self.required(cursor)?;
        match self.code.type_of(value) {
            Type::OPAQUE => {
                self.go_anywhere(whole);
                return Ok(());
            }
            ty if !ty.is_scalar_int() => return invalid("a `switch` needs an integer"),
            _ => cursor.expect(",")?,
        }
        let default = self.target(cursor)?;
        let weights = self.context.metadata.weights(self.attached.weights);
        let mut case_weights = weights.iter().skip(1);
        let mut targets: IndexMap<BlockId, (Vec<_>, f64), FxBuildHasher> = IndexMap::default();
        cursor.expect("[")?;
        while !cursor.eat("]") {
            let constant = self.required(cursor)?;
            let Some(constant) = self.code.function.as_int(constant) else {
                return invalid("a case must be an integer");
            };
            cursor.expect(",")?;
            let (values, weight) = targets.entry(self.target(cursor)?).or_default();
            values.push(constant..=constant);
            *weight += case_weights.next().unwrap_or(&0.0);
        }
        let mut left: f64 = weights.iter().sum();
        let case = |(target, (values, weight)): (BlockId, (Vec<_>, f64))| {
            left -= weight;
            Case { values, target, odds: odds_of(weight, left + weight) }
        };
        self.dispatch(value, &targets.into_iter().map(case).collect::<Vec<_>>(), default);
        Ok(())
    }

    fn dispatch(&mut self, value: ValueId, cases: &[Case], default: BlockId) {
        let block = self.code.block;
        self.switches.push(Switch { block, edges: self.code.switch(value, cases, default) });
        self.is_open = false;
    }

    /// Ends the block by going, for reasons unknown, to any of the labels in `statement`.
    pub fn go_anywhere(&mut self, statement: Cursor<'_, 'a>) {
        let labels = statement.0.windows(2).filter(|pair| pair[0].text == "label" && pair[1].kind == Kind::Local);
        let case = |(pair, number): (&[Token<'a>], i128)| Case {
            values: vec![number..=number],
            target: self.label(pair[1].name()).block,
            odds: Odds::Unknown,
        };
        let cases: Vec<Case> = labels.zip(0..).map(case).collect();
        let (choice, nowhere) =
            (self.code.unsupported("an indirect branch", Type::I32, &[]), self.code.function.add_block());
        self.dispatch(choice, &cases, nowhere);
    }

    /// Makes the phis that name a `switch`'s block name the tests that took its place.
    pub fn fan_out_switch_phis(&mut self) {
        let mut tests: FxHashMap<(BlockId, BlockId), Vec<BlockId>> = FxHashMap::default();
        for Switch { block, edges } in &self.switches {
            edges.iter().for_each(|&(test, target)| tests.entry((*block, target)).or_default().push(test));
        }
        if tests.is_empty() {
            return;
        }
        for phi in self.code.function.values.iter_mut().filter(|inst| inst.is_phi()) {
            let fanned = phi.incoming().flat_map(|(from, value)| {
                let tests = phi.block.and_then(|target| tests.get(&(from, target)));
                tests.cloned().unwrap_or_else(|| vec![from]).into_iter().map(move |from| (from, value))
            });
            let (blocks, args) = fanned.unzip();
            (phi.op, phi.args) = (Op::Phi(blocks), args);
        }
    }
}
