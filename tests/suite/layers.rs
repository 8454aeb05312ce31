//! Imports run one way.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

const LAYERS: [&str; 17] = [
    "input",
    "resources",
    "problem",
    "mii",
    "modulo",
    "ir",
    "frontend",
    "scev",
    "loops",
    "lower",
    "codegen",
    "plan",
    "driver",
    "experiment",
    "sweep",
    "report",
    "cli",
];

#[test]
fn each_module_imports_only_from_the_layers_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let mut imports = 0;
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        let Some(layer) = LAYERS.iter().position(|layer| name.starts_with(layer)) else { continue };
        if name.iter().any(|part| part == "tests") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for (position, other) in LAYERS.iter().enumerate() {
            let uses = code.clone().filter(|line| line.contains(&format!("crate::{other}::"))).count();
            assert!(uses == 0 || position <= layer, "{} imports from `{other}`", path.display());
            imports += uses;
        }
    }
    assert!(imports > 100);
}
