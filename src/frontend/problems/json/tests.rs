use super::*;
use crate::frontend::BadProblem;
use crate::problem::{EdgeKind, Problem};

const DOT: &str = r#"{"name": "dot",
 "resources": {"mem": 1,
               "fpu": 1},
 "register_files": {"float": 8}, "max_stages": 5,
 "classes": {"load": {"latency": 3, "uses": [{"resource": "mem"}], "bad_iis": [7]},
             "fma": {"latency": 4, "uses": [{"resource": "fpu", "start": 1, "cycles": 2}], "register_file": "float"}},
 "ops": [{"name": "x", "class": "load"},
         {"name": "\u00e9", "class": "fma"}],
 "edges": [{"from": "x", "to": "é", "latency": -3},
           {"from": "é", "to": "é", "latency": 4, "distance": 1, "kind": "order"}]}"#;

fn read(text: &str) -> Result<Problem, BadProblem> {
    parse(text, "in.json".as_ref())
}

fn read_file(name: &str, bytes: &[u8]) -> Vec<Result<String, Option<u32>>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let parsed = records(&path).map(|record| record.map_err(BadProblem::from)?.parse());
    parsed.map(|problem| problem.map(|problem| problem.name).map_err(|bad| bad.error.line)).collect()
}

#[test]
fn defaults_are_filled_in_and_writing_loses_nothing() {
    let problem = read(DOT).unwrap();
    assert_eq!((problem.edges[0].distance, problem.edges[0].kind), (0, EdgeKind::Data));
    assert_eq!(problem.register_files[problem.classes[0].register_file].name, "default");
    assert_eq!(problem.register_files[problem.classes[1].register_file].limit, Some(8));
    assert_eq!(read(&to_string(&problem)).unwrap(), problem);
}

#[test]
fn numbers_may_have_a_point_and_kinds_capitals() {
    assert_eq!(read(&DOT.replace(": 1", ": 1.0").replace("-3", "-3e0").replace("order", "ORDER")), read(DOT));
}

#[test]
fn errors_name_the_line_and_the_thing_at_fault() {
    for (good, bad, expected) in [
        (r#""fpu": 1}"#, r#""mem": 1}"#, "in.json:3: duplicate resource name `mem`"),
        (r#""resource": "fpu""#, r#""resource": "alu""#, "in.json:6: class `fma` names the unknown resource `alu`"),
        (r#""class": "fma""#, r#""class": "add""#, "in.json:8: op `é` names the unknown class `add`"),
        (r#""\u00e9""#, r#""x""#, "in.json:8: duplicate op name `x`"),
        (r#""from": "é""#, r#""from": "y""#, "in.json:10: edge `y` -> `é` names the unknown op `y`"),
        (r#""distance""#, r#""dist""#, "in.json:10: unknown field `dist`"),
        (r#""kind": "order""#, r#""latency": 1"#, "in.json:10: duplicate field `latency`"),
        (r#""cycles": 2"#, r#""units": 2"#, "in.json:8: op `é` of class `fma` needs 2 units"),
        ("-3", "2.5", "in.json:9: invalid value: floating point `2.5`"),
        ("-3", "99999999999", "in.json:9: invalid value: integer `99999999999`"),
        (r#""max_stages": 5"#, r#""version": 2, "new": 1"#, "in.json:1: this is version 2"),
    ] {
        let bad = read(&DOT.replace(good, bad)).unwrap_err();
        assert!(bad.to_string().starts_with(expected), "{bad}");
        assert_eq!(bad.name, "dot");
    }
}

#[test]
fn a_bad_line_costs_only_itself() {
    let line = to_string(&read(DOT).unwrap());
    let bytes = [b"\xef\xbb\xbf", line.as_bytes(), b"\r\n\r\n{\"name\n\xff\n", line.as_bytes()].concat();
    assert_eq!(read_file("a.JSONL", &bytes), [Ok("dot".into()), Err(Some(3)), Err(Some(4)), Ok("dot".into())]);
}

#[test]
fn a_json_file_may_hold_several_problems() {
    let bad = DOT.replace(r#""class": "fma""#, r#""class": "add""#);
    for text in [format!("{DOT}\n{bad}"), format!("[{DOT},\n{bad}]")] {
        assert_eq!(read_file("a.json", text.as_bytes()), [Ok("dot".into()), Err(Some(18))]);
    }
}

#[test]
fn what_is_not_json_is_quoted() {
    for (good, bad, quoted) in [("-3", "NaN", "`NaN}"), ("-3", "nul", "`nul}"), ("\n \"ops", "\n// é\n\"ops", "`// é`")]
    {
        let bad = read(&DOT.replace(good, bad)).unwrap_err().to_string();
        assert!(bad.contains(&format!("not JSON at {quoted}")), "{bad}");
    }
}

#[test]
fn a_list_past_its_limit_is_refused_before_it_ends() {
    let endless = format!(r#"{{"ops": [{}"#, r#"{"name": "x", "class": "c"},"#.repeat(100_001));
    assert!(read(&endless).unwrap_err().to_string().contains("more than the limit of 100000 ops"));
}

#[test]
fn an_array_of_other_things_is_one_error() {
    assert_eq!(read_file("a.json", b"\n[1, 2, 3]"), [Err(Some(2))]);
}

#[test]
fn unnamed_problems_on_one_line_get_different_names() {
    let line = DOT.replace(r#""name": "dot","#, "").replace('\n', "");
    let names = read_file("a.json", format!("[{line}, {line},\n{line}]").as_bytes());
    assert_eq!(names, [Ok("a".into()), Ok("a#2".into()), Ok("a:2".into())]);
}

#[test]
fn a_long_line_is_read_whole() {
    let line = to_string(&read(DOT).unwrap());
    let text = format!("{}{line}\n{line}", " ".repeat(3 << 20));
    assert_eq!(read_file("a.jsonl", text.as_bytes()), [Ok("dot".into()), Ok("dot".into())]);
}
