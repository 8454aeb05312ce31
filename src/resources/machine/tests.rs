use std::path::Path;

use super::*;

fn extending(text: &str) -> Result<Machine, InputError> {
    Machine::parse(&format!("extends = 'vliw4'\n{text}"), Path::new("mine.toml"))
}

fn class(machine: &Machine, operation: Operation) -> &MachineClass {
    &machine.classes[machine.class_of(operation).unwrap()]
}

fn count(machine: &Machine, resource: &str) -> u32 {
    machine.resources.iter().find(|known| known.name == resource).unwrap().count
}

#[test]
fn built_in_machines_load_and_say_what_they_assume() {
    for name in Machine::built_in_names() {
        let machine = Machine::load(&name.to_uppercase()).unwrap();
        assert_eq!(machine.name, name);
        assert!(!machine.assumed.is_empty(), "{name}");
    }
}

#[test]
fn a_gapped_divide_has_derived_and_declared_bad_iis() {
    let machine = Machine::load("skewed").unwrap();
    assert_eq!(class(&machine, Operation::FloatDiv).bad_iis(&machine.resources), [1, 2, 3, 6, 9, 10]);
    assert!(machine.to_string().contains("bad IIs 1-3, 6, 9-10"));
    assert!(machine.to_string().contains("1..1..1..1"));
}

#[test]
fn a_machine_extends_another_key_by_key() {
    let machine = extending("units.mem = 1\nclasses.load.latency = 7\n[classes.slow]\nops = ['shift']\nlatency = 2");
    let machine = machine.unwrap();
    assert_eq!((machine.name.as_str(), count(&machine, "mem"), count(&machine, "fpu")), ("mine", 1, 2));
    assert_eq!(class(&machine, Operation::FloatLoad).timing.result, 7);
    assert_eq!(class(&machine, Operation::Shift).name, "slow");
}

#[test]
fn identical_classes_share_an_id() {
    let machine = extending("[classes.twin]\nops = ['shift']\nlatency = 1\nuses = ['alu']").unwrap();
    assert_eq!(machine.class_of(Operation::Shift), machine.class_of(Operation::Alu));
}

#[test]
fn a_unit_held_for_several_cycles_is_bound() {
    let machine = extending("classes.fp.uses = [{ unit = 'fpu', cycles = 2 }]").unwrap();
    let names: Vec<&str> = class(&machine, Operation::FloatAdd).variants.iter().map(|way| &*way.name).collect();
    assert_eq!(names, ["fpu.0", "fpu.1"]);
}

#[test]
fn overrides_change_one_parameter_and_refuse_misspellings() {
    let load = |change: &str| Machine::load_with("vliw4", &[change.parse().unwrap()]);
    assert_eq!(count(&load("units.mem=3").unwrap(), "mem"), 3);
    assert_eq!(load("registers.int.count = 200").unwrap().registers.int, Registers { count: 200, rotating: 200 });
    assert_eq!(load("loop_control=hardware").unwrap().loop_control, LoopControl::Hardware);
    for (change, said) in [
        ("units.men=3", "there is no `men`"),
        ("classes.lode.latency=3", "there is no `lode`"),
        ("classes.load.latncy=3", "unknown field `latncy`"),
        ("units.mem=0", "at least one `mem`"),
    ] {
        let error = load(change).unwrap_err().to_string();
        assert!(error.contains(said) && error.contains(change), "{error}");
    }
}

#[test]
fn errors_name_the_file_the_line_and_the_fault() {
    for (text, line, said) in [
        ("units = [", 2, "unclosed array"),
        ("version = 2", 2, "version 2"),
        ("\ncmove = true", 3, "unknown field `cmove`"),
        ("[classes.x]\nops = ['mull']", 3, "unknown variant `mull`"),
        ("[classes.x]\nops = ['mul']\nuses = ['alu|mull']", 4, "unknown unit `mull`"),
        ("[classes.x]\nops = ['mul']\nuses = [{ unit = 'alu', cycle = 2 }]", 4, "a use is"),
        ("[classes.x]\nops = ['mul']\nuses = ['mem', 'mem', 'mem']", 2, "needs 3 of `mem`"),
        ("[classes.x]\nops = ['mul']\nlatency = 99999999999", 4, "outside 0 to"),
        ("[classes.x]\nops = ['mul']\nlatency = 2\noperand_times = [2]", 2, "above every operand time"),
        ("[classes.x]\nops = ['mul']\nslots = ['late']", 4, "unknown slot `late`"),
        ("classes.x.ops = ['abs']\nclasses.y.ops = ['abs']", 3, "`abs` is in class `x` and again in `y`"),
        ("registers.int = 32", 2, "expected a table such as { count = 32 }"),
        ("units.mem = 4000000000", 2, "past the limit"),
    ] {
        let error = extending(text).unwrap_err();
        assert_eq!((error.path.to_str(), error.line), (Some("mine.toml"), Some(line)), "{error}");
        assert!(error.message.contains(said), "{error}");
    }
}

#[test]
fn a_circle_of_extends_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("me.toml");
    std::fs::write(&path, "extends = 'me.toml'").unwrap();
    assert!(Machine::load(path.to_str().unwrap()).unwrap_err().message.contains("circle"));
}

fn can_match(choices: &[UnitSet], taken: &mut Vec<UnitId>) -> bool {
    let Some((first, rest)) = choices.split_first() else { return true };
    first.iter().any(|unit| {
        !taken.contains(&unit) && {
            taken.push(unit);
            let matched = can_match(rest, taken);
            taken.pop();
            matched
        }
    })
}

#[test]
fn counts_admit_exactly_the_bundles_that_have_distinct_units() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let size = random.usize(1..7);
        let mut set = || (0..random.usize(1..4)).map(|_| UnitId::new(random.usize(0..6))).collect();
        let choices: Vec<UnitSet> = (0..size).map(|_| set()).collect();
        let counted = units::CountedSets::close(choices.iter().copied()).unwrap();
        let uses: Vec<_> = choices.iter().map(|&choice| UnitUse { choice, start: 0, cycles: 1, count: 1 }).collect();
        let table = counted.table(&uses);
        let fits = counted.0.iter_enumerated().all(|(id, set)| table.total(id) <= u64::from(set.count()));
        assert_eq!(fits, can_match(&choices, &mut Vec::new()), "{choices:?}");
    }
}
