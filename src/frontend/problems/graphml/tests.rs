use super::*;
use crate::problem::EdgeKind;
use crate::resources::Use;

const MODEL: &str = r#"<ModelInformation><Resources>
<Resource name="mem&#xA;port" limit="1" latency="2" blockingTime="1" physicalDelay="0"/>
<Resource name="add" limit="-1" latency="0" blockingTime="0" physicalDelay="0.7"/>
</Resources></ModelInformation>"#;

const GRAPH: &str = r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph>
<node id="7"><data key="name"> &lt;x </data><data key="uses_resource">mem
port</data></node>
<node id="3"><data key="uses_resource"> add </data></node>
<edge source="7" target="3"><data key="delay"> 1 </data></edge>
<edge source="3" target="7"><data key="distance">2</data><data key="deptype">Precedence</data></edge>
</graph></graphml>"#;

fn read(graph: &str, model: &str) -> Result<Problem, InputError> {
    parse("p", (graph, "g.graphml".as_ref()), (model, "m.xml".as_ref()))
}

#[test]
fn delays_add_to_latencies_and_writing_loses_nothing() {
    let problem = read(GRAPH, MODEL).unwrap();
    let edges: Vec<_> = problem.edges.iter().map(|edge| (edge.latency, edge.distance, edge.kind)).collect();
    assert_eq!(edges, [(3, 0, EdgeKind::Data), (0, 2, EdgeKind::Order)]);
    assert_eq!((&*problem.ops[0].name, problem.resources.len()), ("<x", 1));
    let files = to_files(&problem).unwrap();
    assert_eq!(read(&files.graph, &files.model).unwrap(), problem);
}

#[test]
fn a_stray_end_tag_and_declared_keys_change_nothing() {
    let expected = read(GRAPH, MODEL);
    assert_eq!(read(&GRAPH[GRAPH.find("<graph>").unwrap()..], MODEL), expected);
    let declared =
        GRAPH.replace("\"delay\"", "\"d0\"").replace("<graph>", r#"<key id="d0" attr.name="delay"/><graph>"#);
    assert_eq!(read(&declared, MODEL), expected);
    let by_default = GRAPH
        .replace(r#"<data key="uses_resource"> add </data>"#, "")
        .replace("<graph>", r#"<key id="d1" attr.name="uses_resource"><default>add</default></key><graph>"#);
    assert_eq!(read(&by_default, MODEL), expected);
    let for_nodes = r#"<key id="d2" for="node" attr.name="distance"><default>5</default></key><graph>"#;
    assert_eq!(read(&GRAPH.replace("<graph>", for_nodes), MODEL), expected);
}

#[test]
fn capitals_in_tags_and_points_in_numbers_change_nothing() {
    let (plain, typed) = (r#"<data key="distance">2</data>"#, r#"<Data key="distance">2.0</Data>"#);
    assert_eq!(read(&GRAPH.replace(plain, typed), MODEL), read(GRAPH, MODEL));
}

#[test]
fn errors_name_the_file_and_line() {
    for (good, bad, expected) in [
        ("\"distance\"", "\"dist\"", "g.graphml:6: unknown key `dist`"),
        ("target=\"3\"", "target=\"4\"", "g.graphml:5: the edge's target is the unknown node `4`"),
        ("target=\"3\"", "target=\"3\" distance=\"1\"", "g.graphml:5: `distance` must be in a <data"),
        ("</edge>", "</node>", "g.graphml:5: "),
        ("</graph>", "<key id='late'/></graph>", "g.graphml:7: a <key> must come before"),
        ("</node>", "<graph/></node>", "g.graphml:3: a file can hold only one"),
        ("id=\"3\"", "id=\"7\"", "g.graphml:4: duplicate node id `7`"),
        (" add ", "sub", "g.graphml:4: node `3` names the unknown resource `sub`"),
        (" 1 ", "-1", "g.graphml:5: `delay` is `-1`"),
        ("latency=\"0\"", "", "m.xml:3: <Resource> has no `latency`"),
    ] {
        let error = read(&GRAPH.replace(good, bad), &MODEL.replace(good, bad)).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn a_table_with_a_gap_is_refused() {
    let mut problem = read(GRAPH, MODEL).unwrap();
    problem.classes[0].table.uses.push(Use { start: 2, ..Use::at_issue(0.into()) });
    assert!(to_files(&problem).unwrap_err().what.starts_with("the table of class"));
}

#[test]
fn models_are_found_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for model in ["a_RM.xml", "bRM.xml", "RM10.xml", "RM9.xml"] {
        std::fs::write(folder.path().join(model), "").unwrap();
    }
    let models = |graph| -> Vec<_> {
        let found = pairs(&folder.path().join(graph), &[]).unwrap();
        found.iter().map(|pair| pair.model.file_name().unwrap().to_owned()).collect()
    };
    assert_eq!(models("a.200MHz.graphml"), ["a_RM.xml"]);
    assert_eq!(models("b.graphml"), ["bRM.xml"]);
    assert_eq!(models("c.graphml"), ["RM9.xml", "RM10.xml"]);
}

#[test]
fn entities_are_never_expanded() {
    let graph = format!("<!DOCTYPE graphml [<!ENTITY sum 'add'>]>{GRAPH}");
    assert_eq!(read(&graph, MODEL), read(GRAPH, MODEL));
    assert!(read(&graph.replace(" add ", "&sum;"), MODEL).unwrap_err().message.contains("sum"));
}

#[test]
fn edges_may_come_first_and_text_in_parts() {
    let (nodes, edges) = (GRAPH.find("<node").unwrap(), GRAPH.find("<edge").unwrap());
    let turned = [&GRAPH[..nodes], &GRAPH[edges..GRAPH.find("</graph>").unwrap()], &GRAPH[nodes..edges]].concat();
    let turned = turned.replace(" add ", "a<!-- -->&#100;<![CDATA[d]]>").replace('\n', "\r\n");
    assert_eq!(read(&(turned + "</graph></graphml>"), MODEL), read(GRAPH, MODEL));
}

#[test]
fn a_file_cut_short_is_refused() {
    assert!((0..GRAPH.len()).all(|end| read(&GRAPH[..end], MODEL).is_err()));
}
