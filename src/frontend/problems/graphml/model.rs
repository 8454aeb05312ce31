//! Reads a resource model. Each of its resources is a class, and a counted resource too if it has a limit.

use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::xml::{File, resource_key};
use crate::input::InputError;
use crate::problem::{Class, ClassId, Problem};
use crate::resources::{ReservationTable, Resource, Use};

/// Classes by [`resource_key`].
pub type Classes = FxHashMap<String, ClassId>;

const ATTRIBUTES: [&str; 5] = ["name", "limit", "latency", "blockingTime", "physicalDelay"];

pub fn read(file: &File, problem: &mut Problem) -> Result<Classes, InputError> {
    if let Some(table) = file.elements("rt").next() {
        return Err(file.error(table, "<rt> tables are not read, as in HatScheT; the JSON format has tables"));
    }
    let mut classes = Classes::default();
    for node in file.elements("Resource") {
        let name = resource_key(file.attribute(node, "name")?);
        let class = read_class(file, node, &name, problem)?;
        if classes.insert(name.clone(), problem.classes.push(class)).is_some() {
            return Err(file.error(node, format!("duplicate resource name `{name}`")));
        }
    }
    if classes.is_empty() {
        return Err(file.error(file.root(), "the model has no <Resource>"));
    }
    Ok(classes)
}

fn read_class(file: &File, node: Node, name: &str, problem: &mut Problem) -> Result<Class, InputError> {
    if let Some(unknown) = node.attributes().find(|attribute| !ATTRIBUTES.contains(&attribute.name())) {
        return Err(file.error(node, format!("resource `{name}` has the unknown attribute `{}`", unknown.name())));
    }
    let number = |what| file.number(node, what, file.attribute(node, what)?);
    let mut table = ReservationTable::default();
    if !["-1", "inf"].contains(&file.attribute(node, "limit")?.trim()) {
        let (count, cycles) = (number("limit")?, number("blockingTime")?);
        if cycles == 0 {
            return Err(file.error(node, format!("resource `{name}` has a limit, so its `blockingTime` cannot be 0")));
        }
        let resource = problem.resources.push(Resource { name: name.into(), count });
        table.uses.push(Use { cycles, ..Use::at_issue(resource) });
    }
    Ok(Class::new(name, number("latency")?, table))
}
