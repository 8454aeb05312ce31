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
        // Enough `super`s reach the crate's root too.
        let depth = name.iter().filter(|&part| part != "mod").count();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().replace(&"super::".repeat(depth), "crate::");
        for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for rest in line.split("crate::").skip(1) {
                let module = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(
                    LAYERS[..=layer].contains(&module),
                    "{} reaches down, or names no one layer: {line}",
                    path.display()
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}
