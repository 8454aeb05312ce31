//! Finds a graph's resource models. Nothing in a graph names them, so HatScheT's suites go by file names.

use std::path::{Path, PathBuf};

use crate::input::InputError;

/// A graph and one model: one problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The problem's name: a path without its extension.
    pub name: String,
    /// The GraphML file.
    pub graph: PathBuf,
    /// The resource model.
    pub model: PathBuf,
}

/// Pairs `graph` with each of the `given` models. With none given, `x.graphml` (or `x.200MHz.graphml`)
/// takes `x_RM.xml` or `xRM.xml`, or else every `RM<number>.xml` in its folder.
pub fn pairs(graph: &Path, given: &[PathBuf]) -> Result<Vec<Pair>, InputError> {
    let pair = |name, model: &Path| Pair { name, graph: graph.into(), model: model.into() };
    let name = bare(graph);
    match given {
        [] => {}
        [model] => return Ok(vec![pair(name, model)]),
        _ => return Ok(given.iter().map(|model| pair(format!("{name}@{}", bare(model)), model)).collect()),
    }
    let stems = [graph.file_stem(), graph.file_prefix()].map(|stem| stem.unwrap_or_default().display());
    let own = stems.iter().flat_map(|stem| [format!("{stem}_RM.xml"), format!("{stem}RM.xml")]);
    if let Some(model) = own.map(|model| graph.with_file_name(model)).find(|model| model.is_file()) {
        return Ok(vec![pair(name, &model)]);
    }
    let models = numbered_models(graph);
    if models.is_empty() {
        let stem = &stems[0];
        let message = format!("found no model `{stem}_RM.xml`, `{stem}RM.xml` or `RM1.xml`; name one with --resources");
        return Err(InputError::in_file(graph, message));
    }
    Ok(models.iter().map(|(_, model)| pair(bare(model), model)).collect())
}

fn numbered_models(graph: &Path) -> Vec<(u32, PathBuf)> {
    let entries = graph.with_file_name(".").read_dir().into_iter().flatten().flatten();
    let numbered = entries.filter_map(|entry| {
        let name = entry.file_name();
        let number = name.to_str()?.strip_prefix("RM")?.strip_suffix(".xml")?.parse().ok()?;
        Some((number, graph.with_file_name(name)))
    });
    let mut models: Vec<_> = numbered.collect();
    models.sort();
    models
}

fn bare(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).with_extension("").display().to_string()
}
