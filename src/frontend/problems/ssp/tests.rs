use super::*;
use crate::problem::EdgeKind;

const LOOP: &str = r#"ssp.instance @"a \22loop\22" of "ModuloProblem" [II<9>] {
  library { operator_type @load [#ssp.latency<2>, "foreign"] {note = 1 : i32} }
  resource { resource_type @port [limit<1>] resource_type @free }
  graph { // a comment
    %a:2 = operation<@load> @first(@second [dist<2>]) uses[@port] [t<0>, z<0.0e+00 : f32>]
    ssp.operation<@m::@lib::@add> @second(%a#1) uses[@free]
  }
}
module @m { ssp.library @lib { operator_type @add [latency<1>] } }
"#;

fn read(text: &str) -> Vec<Result<Instance, BadProblem>> {
    parse(text, "t.mlir".as_ref()).collect()
}

fn problem(text: &str) -> Problem {
    match &read(text)[..] {
        [Ok(Instance::Cyclic(problem))] => problem.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn symbols_resolve_and_writing_loses_nothing() {
    let read = problem(LOOP);
    let edges: Vec<_> =
        read.edges.iter().map(|edge| (edge.from.index(), edge.latency, edge.distance, edge.kind)).collect();
    assert_eq!(edges, [(1, 1, 2, EdgeKind::Order), (0, 2, 0, EdgeKind::Data)]);
    assert_eq!((&*read.name, read.resources.len()), ("a \"loop\"", 1));
    assert_eq!(problem(&to_string(&read).unwrap()), read);
}

#[test]
fn a_longer_edge_gets_a_delay_and_a_negative_one_is_refused() {
    let mut longer = problem(LOOP);
    longer.edges[1].latency = 5;
    assert_eq!(problem(&to_string(&longer).unwrap()).edges.iter().map(|edge| edge.latency).sum::<i32>(), 6);
    longer.edges[1].latency = -1;
    assert!(to_string(&longer).unwrap_err().what.contains("negative latency"));
}

#[test]
fn an_operator_limit_counts_only_without_a_resource_block() {
    let old = r#"ssp.instance of "ModuloProblem" {
        library { operator_type @a [latency<1>, limit<3>] } graph { operation<@a>() } }"#;
    assert_eq!(problem(old).resources[0].count, 3);
    assert!(problem(&old.replace("graph", "resource {} graph")).resources.is_empty());
}

#[test]
fn a_bad_instance_names_its_line_and_spares_the_next() {
    for (good, bad, expected) in [
        ("dist<2>", "distance<2>", "t.mlir:5: unknown property `distance`"),
        ("(%a#1)", "(%b)", "t.mlir:6: unknown operation `%b`"),
        ("@free]", "@none]", "t.mlir:6: unknown resource type `@none`"),
        ("@free]", &format!("{}@free]", "@free, ".repeat(1_000)), "t.mlir:6: there are more than the limit of 1000"),
        ("@m::", &"@m::".repeat(200), "t.mlir:6: there are more than the limit of 103 parts"),
        ("limit<1>", "limit<-1>", "t.mlir:3: expected a whole number"),
    ] {
        let read = read(&format!("{}// -----\r\n{LOOP}", LOOP.replace(good, bad)));
        let [Err(error), Ok(_)] = &read[..] else { panic!("{read:?}") };
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn a_file_cut_short_never_gives_a_problem_with_missing_ops() {
    for end in 0..LOOP.find("\n}").unwrap() {
        assert!(read(&LOOP[..end]).iter().all(Result::is_err), "{end}");
    }
}

#[test]
fn a_file_of_errors_is_not_read_to_its_end() {
    assert_eq!(read(&"instance ".repeat(20_000)).len(), 10_001);
}
