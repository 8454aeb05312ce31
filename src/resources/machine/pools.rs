//! A machine's named groups of units, and the reading of one class in terms of them.

use index_vec::IndexVec;
use toml::Spanned;

use super::schema::{Built, ClassEntry, Description, Share, UseEntry, fault, in_file_order, require};
use super::units::{MAX_MACHINE_UNITS, bindings};
use super::{MachineClass, Operation, Slot, SlotId, Timing, UnitId, UnitSet, UnitUse, Variant};
use crate::resources::ReservationTable;

/// The unit that every op takes.
pub(super) const ISSUE: &str = "issue";
/// How long a library routine takes over a machine that gives no class for one.
const ROUTINE_CYCLES: u32 = 20;
const MAX_CLASS_USES: usize = 64;
const MAX_VARIANTS: usize = 256;

/// The machine's units, in their named groups.
#[derive(Default)]
pub(super) struct Pools {
    pub units: IndexVec<UnitId, String>,
    named: Vec<(String, UnitSet)>,
    pub issue: UnitSet,
    pub slots: IndexVec<SlotId, (Slot, UnitSet)>,
}

impl Pools {
    pub fn new(file: &Description) -> Built<Self> {
        let mut pools = Self::default();
        for (name, count) in in_file_order(file.units.get_ref()) {
            pools.add(name, count)?;
        }
        pools.issue = pools.find(ISSUE).ok_or_else(|| fault(&file.units, "`units` must give the `issue` width"))?;
        for (name, entry) in in_file_order(&file.slots) {
            let set = pools.add(name, &entry.count)?;
            pools.slots.push((Slot { name: name.get_ref().clone(), count: set.count(), skew: entry.skew.0 }, set));
        }
        Ok(pools)
    }

    fn add(&mut self, name: &Spanned<String>, given: &Spanned<u32>) -> Built<UnitSet> {
        let count = *given.get_ref() as usize;
        let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
        require(!name.get_ref().is_empty() && name.get_ref().chars().all(plain), name, || {
            format!("`{name}` is not a name of letters, digits, `_` and `-`")
        })?;
        require(self.find(name.get_ref()).is_none(), name, || format!("`{name}` names both a unit and a slot"))?;
        require(count > 0, given, || format!("there must be at least one `{name}`"))?;
        require(count <= MAX_MACHINE_UNITS - self.units.len(), given, || {
            format!("`{name}` takes the machine past the limit of {MAX_MACHINE_UNITS} units and slots")
        })?;
        let unit_name = |index| if count == 1 { name.to_string() } else { format!("{name}.{index}") };
        let set = (0..count).map(|index| self.units.push(unit_name(index))).collect();
        self.named.push((name.get_ref().clone(), set));
        Ok(set)
    }

    fn find(&self, name: &str) -> Option<UnitSet> {
        self.named.iter().find(|(known, _)| known == name).map(|&(_, set)| set)
    }

    /// Whole groups by their names, and other units by their own.
    pub fn name(&self, set: UnitSet) -> String {
        let parts = self.named.iter().flat_map(|(name, pool)| match set.includes(*pool) {
            true => vec![name.as_str()],
            false => pool.iter().filter(|&unit| set.contains(unit)).map(|unit| self.units[unit].as_str()).collect(),
        });
        parts.collect::<Vec<_>>().join("|")
    }

    fn unit_use(&self, entry: &Spanned<UseEntry>) -> Built<UnitUse> {
        let (names, start, cycles, count) = match entry.get_ref() {
            UseEntry::AtIssue(unit) => (unit, None, None, None),
            UseEntry::Timed { unit, start, cycles, count } => (unit, *start, *cycles, *count),
        };
        let mut choice = UnitSet::default();
        for name in names.split('|').map(str::trim) {
            let known = || self.named.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
            let unknown = || fault(entry, format!("unknown unit `{name}`; the units are {}", known()));
            require(name != ISSUE, entry, || "every op takes one `issue` already; `issue = N` takes more".into())?;
            choice = choice.union(self.find(name).ok_or_else(unknown)?);
        }
        let (start, cycles) = (start.map_or(0, |start| start.0), cycles.map_or(1, |cycles| cycles.0));
        let count = count.map_or(1, u32::from);
        require(cycles > 0 && count > 0, entry, || format!("a use of `{names}` needs `cycles` and `count` above 0"))?;
        Ok(UnitUse { choice, start, cycles, count })
    }

    fn valid_slots(&self, name: &Spanned<String>, entry: &ClassEntry) -> Built<Vec<Option<SlotId>>> {
        let find = |wanted: &Spanned<String>| {
            let found = self.slots.position(|(slot, _)| slot.name == *wanted.get_ref());
            found.ok_or_else(|| fault(wanted, format!("unknown slot `{wanted}`")))
        };
        let mut slots: Vec<SlotId> = match &entry.slots {
            Some(names) => names.iter().map(find).collect::<Built<_>>()?,
            None => self.slots.indices().collect(),
        };
        if self.slots.is_empty() {
            return Ok(vec![None]);
        }
        slots.retain(|&slot| !is_branch(entry) || self.slots[slot].0.skew == 0);
        let kind = if is_branch(entry) { "a slot with no skew, as it branches" } else { "a slot" };
        require(!slots.is_empty(), name, || format!("class `{name}` needs {kind}"))?;
        slots.sort_unstable();
        slots.dedup();
        Ok(slots.into_iter().map(Some).collect())
    }

    pub fn class(&self, name: &Spanned<String>, entry: &ClassEntry, file: &Description) -> Built<MachineClass> {
        let timing = timing(name, entry, file)?;
        let count = match entry.issue {
            Some(Share::Count(count)) => count,
            Some(Share::Whole(_)) => self.issue.count(),
            None => 1,
        };
        require(count > 0, name, || format!("in class `{name}`, `issue` must be at least 1"))?;
        let issue = UnitUse { choice: self.issue, start: 0, cycles: timing.last_issue + 1, count };
        let slots = self.valid_slots(name, entry)?;
        let mut variants = Vec::new();
        for extra in entry.one_of.iter().map(Vec::as_slice).chain(entry.one_of.is_empty().then_some(&[][..])) {
            let uses: Vec<UnitUse> = entry.uses.iter().chain(extra).map(|u| self.unit_use(u)).collect::<Built<_>>()?;
            require(uses.len() <= MAX_CLASS_USES, name, || format!("class `{name}` has over {MAX_CLASS_USES} uses"))?;
            let label = uses.get(entry.uses.len()).map(|first| self.name(first.choice));
            for (labels, uses) in self.bind(Vec::from_iter(label), uses) {
                variants.extend(slots.iter().map(|&slot| self.variant(labels.clone(), &uses, issue, slot)));
                require(variants.len() <= MAX_VARIANTS, name, || {
                    format!("class `{name}` can be bound to units and slots in over {MAX_VARIANTS} ways")
                })?;
            }
        }
        if let [only] = &mut variants[..] {
            only.name.clear();
        }
        let mut declared_bad_iis = entry.bad_iis.clone();
        declared_bad_iis.sort_unstable();
        declared_bad_iis.dedup();
        Ok(MachineClass { name: name.get_ref().clone(), timing, variants, declared_bad_iis })
    }

    /// Each way to fix the units that are held for more than a cycle, stopping once there are too many.
    fn bind(&self, labels: Vec<String>, uses: Vec<UnitUse>) -> Vec<(Vec<String>, Vec<UnitUse>)> {
        let choices = bindings(&uses);
        let mut ways = vec![(labels, uses)];
        for (set, groups) in choices {
            let narrow = |(labels, uses): &(Vec<String>, Vec<UnitUse>), group: UnitSet| {
                let bound = |&held: &UnitUse| if held.choice == set { UnitUse { choice: group, ..held } } else { held };
                ([&labels[..], &[self.name(group)]].concat(), uses.iter().map(bound).collect())
            };
            let narrowed = ways.iter().flat_map(|way| groups.iter().map(move |&group| narrow(way, group)));
            ways = narrowed.take(MAX_VARIANTS + 1).collect();
        }
        ways
    }

    fn variant(&self, mut labels: Vec<String>, uses: &[UnitUse], issue: UnitUse, slot: Option<SlotId>) -> Variant {
        let (mut units, mut skew) = ([&[issue], uses].concat(), 0);
        if let Some((slot, choice)) = slot.map(|slot| &self.slots[slot]) {
            units.push(UnitUse { choice: *choice, start: 0, cycles: 1, count: 1 });
            labels.push(slot.name.clone());
            skew = slot.skew;
        }
        units.sort_unstable();
        Variant { name: labels.join("+"), slot, skew, units, table: ReservationTable::default() }
    }

    pub fn default_routine(&self) -> MachineClass {
        let timing = Timing {
            result: ROUTINE_CYCLES,
            operands: Vec::new(),
            load_access: 0,
            store_available: 1,
            last_issue: ROUTINE_CYCLES - 1,
            write_interlock: false,
        };
        let issue = UnitUse { choice: self.issue, start: 0, cycles: ROUTINE_CYCLES, count: self.issue.count() };
        let variants = vec![self.variant(Vec::new(), &[], issue, None)];
        MachineClass { name: "(routine)".into(), timing, variants, declared_bad_iis: Vec::new() }
    }
}

/// The group of a unit that is named as `mem.1` or `mem`.
pub(super) fn group_of(unit: &str) -> &str {
    unit.split_once('.').map_or(unit, |(group, _)| group)
}

fn timing(name: &Spanned<String>, entry: &ClassEntry, file: &Description) -> Built<Timing> {
    let mut operands: Vec<u32> = entry.operand_times.iter().map(|time| time.0).collect();
    while operands.pop_if(|time| *time == 0).is_some() {}
    let last_read = operands.iter().copied().max().unwrap_or(0);
    let timing = Timing {
        result: entry.latency.map_or(last_read.max(entry.last_issue.0) + 1, |latency| latency.0),
        operands,
        load_access: entry.load_access.map_or(last_read, |time| time.0),
        store_available: entry.store_available.map_or(last_read + 1, |time| time.0),
        last_issue: entry.last_issue.0,
        write_interlock: entry.write_interlock.unwrap_or(file.write_interlock),
    };
    let rule = |holds, text: &str| require(holds, name, || format!("in class `{name}`, {text}"));
    rule(timing.result > last_read, "`latency` must be at least 1, and above every operand time")?;
    rule(timing.result > timing.last_issue, "`latency` must be above `last_issue`")?;
    rule(timing.store_available > last_read, "`store_available` must be at least 1, and above every operand time")?;
    rule(
        (last_read..timing.result).contains(&timing.load_access),
        "`load_access` must be below `latency`, and not below any operand time",
    )?;
    rule(last_read == 0 || !is_branch(entry), "`operand_times` must be 0, since a branch decides as it issues")?;
    Ok(timing)
}

fn is_branch(entry: &ClassEntry) -> bool {
    entry.ops.iter().any(|op| *op.get_ref() == Operation::Branch)
}
