//! Gives a description its meaning: resolves names, checks the figures, and derives variants and resources.

use index_vec::IndexVec;
use toml::Spanned;

use super::operation::Otherwise;
use super::pools::Pools;
use super::schema::{Built, Description, FileEntry, Rotating, fault, in_file_order, require};
use super::units::{CountedSets, MAX_RESOURCES};
use super::{AddressMode, Machine, MachineClass, MachineClassId, Operation, RegisterFiles, Registers};
use crate::resources::{Resource, Resources};

const MAX_REGISTERS: u32 = 65_536;

/// `layer_of` tells which file an offset is in: an operation may move to another class only in a later one.
pub(super) fn build(file: &Description, stem: &str, layer_of: &dyn Fn(usize) -> Option<usize>) -> Built<Machine> {
    let pools = Pools::new(file)?;
    let owners = owners(file, layer_of)?;
    let mut classes: IndexVec<MachineClassId, MachineClass> = IndexVec::new();
    let mut class_of = [None; Operation::ALL.len()];
    let mut names = Vec::new();
    for (name, entry) in in_file_order(file.classes.get_ref()) {
        let owned: Vec<usize> = (0..owners.len()).filter(|&op| owners[op] == Some(name)).collect();
        let class = pools.class(name, entry, file)?;
        if !owned.is_empty() {
            let id = intern(&mut classes, class);
            owned.into_iter().for_each(|op| class_of[op] = Some(id));
            names.push((id, name));
        }
    }
    class_of[Operation::Routine as usize].get_or_insert_with(|| classes.push(pools.default_routine()));
    borrow_classes(&mut class_of, file)?;

    let resources = count_resources(&mut classes, &pools, file)?;
    for (id, name) in names {
        if let Some((resource, need)) = classes[id].variants.iter().find_map(|way| way.table.unmet_need(&resources)) {
            let Resource { name: unit, count } = &resources[resource];
            return Err(fault(name, format!("class `{name}` needs {need} of `{unit}` at once, which has {count}")));
        }
    }
    Ok(Machine {
        name: file.name.clone().unwrap_or_else(|| stem.into()),
        description: file.description.clone(),
        sources: file.sources.clone(),
        assumed: file.assumed.clone(),
        issue_width: pools.issue.count(),
        units: pools.units,
        resources,
        slots: pools.slots.into_iter().map(|(slot, _)| slot).collect(),
        classes,
        registers: RegisterFiles {
            int: registers(&file.registers.int)?,
            float: file.registers.float.as_ref().map(registers).transpose()?,
            predicate: file.registers.predicate.as_ref().map(registers).transpose()?,
        },
        predication: file.predication,
        cmov: file.cmov,
        non_faulting_loads: file.non_faulting_loads,
        addressing: file.addressing.clone().unwrap_or_else(|| vec![AddressMode::Offset]),
        max_offset: file.max_offset.unwrap_or(i16::MAX as u32),
        loop_control: file.loop_control,
        mispredict_penalty: file.mispredict_penalty.0,
        class_of,
    })
}

/// Derives the counted resources, and each variant's table in terms of them.
fn count_resources(
    classes: &mut IndexVec<MachineClassId, MachineClass>,
    pools: &Pools,
    file: &Description,
) -> Built<Resources> {
    let uses = classes.iter().flat_map(|class| &class.variants).flat_map(|variant| &variant.units);
    let counted = CountedSets::close(uses.map(|held| held.choice))
        .ok_or_else(|| fault(&file.units, format!("the choices between units overlap in over {MAX_RESOURCES} ways")))?;
    let resources: IndexVec<_, _> =
        counted.0.iter().map(|&set| Resource { name: pools.name(set), count: set.count() }).collect();
    for variant in classes.iter_mut().flat_map(|class| &mut class.variants) {
        variant.table = counted.table(&variant.units);
    }
    Ok(resources)
}

/// The name of the class that lists each operation.
fn owners<'a>(
    file: &'a Description,
    layer_of: &dyn Fn(usize) -> Option<usize>,
) -> Built<[Option<&'a Spanned<String>>; Operation::ALL.len()]> {
    let classes = file.classes.get_ref().iter();
    let mut listed: Vec<_> = classes.flat_map(|(name, entry)| entry.ops.iter().map(move |op| (op, name))).collect();
    listed.sort_by_key(|(op, _)| op.span().start);
    let mut owners = [None; Operation::ALL.len()];
    for (op, name) in listed {
        let layer = layer_of(op.span().start);
        if let Some((first, first_layer)) = owners[*op.get_ref() as usize].replace((name, layer)) {
            require(first_layer != layer, op, || format!("`{op}` is in class `{first}` and again in `{name}`"))?;
        }
    }
    Ok(owners.map(|owner| owner.map(|(name, _)| name)))
}

/// Gives each operation that no class lists the class of its nearest relative.
fn borrow_classes(class_of: &mut [Option<MachineClassId>], file: &Description) -> Built<()> {
    for op in Operation::ALL {
        match (class_of[op as usize], op.otherwise()) {
            (None, Otherwise::Required) => {
                return Err(fault(&file.classes, format!("no class has `{op}` in its `ops`")));
            }
            (None, Otherwise::As(relative)) => class_of[op as usize] = class_of[relative as usize],
            _ => {}
        }
    }
    if !file.cmov && !file.predication {
        class_of[Operation::Select as usize] = None;
    }
    Ok(())
}

fn intern(classes: &mut IndexVec<MachineClassId, MachineClass>, class: MachineClass) -> MachineClassId {
    let same = |other: &MachineClass| {
        (&other.timing, &other.variants, &other.declared_bad_iis)
            == (&class.timing, &class.variants, &class.declared_bad_iis)
    };
    classes.position(same).unwrap_or_else(|| classes.push(class))
}

fn registers(entry: &FileEntry) -> Built<Registers> {
    let count = *entry.count.get_ref();
    require((1..=MAX_REGISTERS).contains(&count), &entry.count, || {
        format!("a register file has 1 to {MAX_REGISTERS} registers, not {count}")
    })?;
    let rotating = match entry.rotating {
        None | Some(Rotating::All(false)) => 0,
        Some(Rotating::All(true)) => count,
        Some(Rotating::UpTo(rotating)) => rotating.min(count),
    };
    Ok(Registers { count, rotating })
}
