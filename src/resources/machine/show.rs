//! Machines as text for a person.

use std::fmt::{self, Display, Formatter};

use super::{AddressMode, LoopControl, Machine, MachineClassId, Operation, Registers, Variant};

/// How many cycles of a reservation table are drawn.
const DRAWN_CYCLES: u32 = 72;

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Ascending numbers, with runs written as `1-4`.
fn runs(numbers: &[u32]) -> String {
    joined(numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    }))
}

impl Machine {
    fn show_features(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let files = [("int", Some(self.registers.int)), ("float", self.registers.float)];
        let files = files.into_iter().chain([("predicate", self.registers.predicate)]);
        let file = |(name, file): (_, Option<Registers>)| match file? {
            Registers { count, rotating: 0 } => Some(format!("{count} {name}")),
            Registers { count, rotating } => Some(format!("{count} {name} ({rotating} rotating)")),
        };
        let features =
            [("predication", self.predication), ("cmov", self.cmov), ("non-faulting loads", self.non_faulting_loads)];
        let expanded = Operation::ALL.into_iter().filter(|&op| !self.has(op));
        let rows = [
            (
                "resources",
                joined(self.resources.iter().map(|resource| format!("{} {}", resource.count, resource.name))),
            ),
            (
                "slots",
                joined(self.slots.iter().map(|slot| format!("{} {} (skew {})", slot.count, slot.name, slot.skew))),
            ),
            ("registers", joined(files.filter_map(file))),
            ("features", joined(features.iter().filter(|(_, present)| *present).map(|(name, _)| name))),
            ("addressing", joined(self.addressing.iter().map(|&mode| self.mode_text(mode)))),
            ("loop control", self.loop_control.to_string()),
            ("mispredict", format!("{} cycles", self.mispredict_penalty)),
            ("expanded", joined(expanded)),
        ];
        rows.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(name, text)| writeln!(f, "  {name:<13} {text}"))
    }

    fn mode_text(&self, mode: AddressMode) -> String {
        match mode {
            AddressMode::Offset => format!("offset (up to {})", self.max_offset),
            AddressMode::Indexed => "indexed".into(),
            AddressMode::Scaled => "scaled".into(),
            AddressMode::IndexedOffset => "indexed-offset".into(),
            AddressMode::PostIncrement => "post-increment".into(),
        }
    }

    fn show_class(&self, f: &mut Formatter<'_>, id: MachineClassId) -> fmt::Result {
        let (class, timing) = (&self.classes[id], &self.classes[id].timing);
        let ops: Vec<Operation> = Operation::ALL.into_iter().filter(|&op| self.class_of(op) == Some(id)).collect();
        let runs_any = |wanted: [Operation; 2]| wanted.iter().any(|op| ops.contains(op));
        let bad_iis = class.bad_iis(&self.resources);
        let facts = [
            (true, format!("latency {}", timing.result)),
            (!timing.operands.is_empty(), format!("reads operands at {:?}", timing.operands)),
            (runs_any([Operation::Load, Operation::FloatLoad]), format!("reads memory at {}", timing.load_access)),
            (runs_any([Operation::Store, Operation::FloatStore]), format!("in memory at {}", timing.store_available)),
            (timing.last_issue > 0, format!("last issue at {}", timing.last_issue)),
            (timing.write_interlock, "write interlock".into()),
            (!bad_iis.is_empty(), format!("bad IIs {}", runs(&bad_iis))),
        ];
        let facts: Vec<String> = facts.into_iter().filter_map(|(shown, text)| shown.then_some(text)).collect();
        writeln!(f, "\nclass {} ({})\n  {}", class.name, joined(&ops), facts.join("; "))?;
        class.variants.iter().try_for_each(|variant| self.show_table(f, variant))
    }

    /// A row for each resource and a column for each cycle.
    fn show_table(&self, f: &mut Formatter<'_>, Variant { name, table, .. }: &Variant) -> fmt::Result {
        if !name.is_empty() {
            writeln!(f, "  on {name}")?;
        }
        let width = self.resources.iter().map(|resource| resource.name.chars().count()).max().unwrap_or(0);
        for (id, resource) in self.resources.iter_enumerated().filter(|&(id, _)| table.total(id) > 0) {
            let cell = |cycle| match table.units_at(id, cycle) {
                0 => '.',
                units => char::from_digit(units as u32, 10).unwrap_or('#'),
            };
            let cells: String = (0..table.span().min(DRAWN_CYCLES)).map(cell).collect();
            let more = if table.span() > DRAWN_CYCLES { " and on" } else { "" };
            let total = if table.span() > 1 { format!("  (total {})", table.total(id)) } else { String::new() };
            writeln!(f, "    {:<width$}  {cells}{more}{total}", resource.name)?;
        }
        Ok(())
    }
}

impl Display for LoopControl {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hardware => "hardware",
            Self::Counter => "counter",
            Self::CompareBranch => "compare-branch",
            Self::Decrement => "decrement",
        })
    }
}

/// Everything about the machine, with its reservation tables and bad IIs.
impl Display for Machine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}{}", self.name, if self.description.is_empty() { "" } else { ": " }, self.description)?;
        self.show_features(f)?;
        self.classes.indices().try_for_each(|id| self.show_class(f, id))?;
        for (title, notes) in [("sources", &self.sources), ("assumed", &self.assumed)] {
            if !notes.is_empty() {
                writeln!(f, "\n{title}")?;
            }
            notes.iter().try_for_each(|note| writeln!(f, "  - {note}"))?;
        }
        Ok(())
    }
}
