//! Reads a resource model. Each of its resources is a class, and a counted resource too if it has a limit.

use rustc_hash::FxHashMap;

use super::xml::{Cursor, Element, resource_key};
use crate::frontend::problems::reading::check_count;
use crate::input::Fault;
use crate::problem::limits::MAX_KINDS;
use crate::problem::{Class, ClassId, Problem};
use crate::resources::{ReservationTable, Resource, Use};

/// Classes by [`resource_key`].
pub type Classes = FxHashMap<String, ClassId>;

const ATTRIBUTES: [&str; 5] = ["name", "limit", "latency", "blockingTime", "physicalDelay"];

pub fn read(mut cursor: Cursor, problem: &mut Problem) -> Result<Classes, Fault> {
    let mut classes = Classes::default();
    while let Some(element) = cursor.next()? {
        if element.is("rt") {
            return Err(element.fault("<rt> tables are not read, as in HatScheT; the JSON format has tables"));
        } else if element.is("Resource") {
            check_count(classes.len(), MAX_KINDS, "resources", element.offset)?;
            let name = resource_key(element.require("name")?);
            let class = read_class(&element, &name, problem)?;
            if classes.insert(name.clone(), problem.classes.push(class)).is_some() {
                return Err(element.fault(format!("duplicate resource name `{name}`")));
            }
        }
    }
    if classes.is_empty() { Err(Fault::new(0, "the model has no <Resource>")) } else { Ok(classes) }
}

fn read_class(element: &Element, name: &str, problem: &mut Problem) -> Result<Class, Fault> {
    let is_unknown = |key: &&str| !ATTRIBUTES.contains(key) && !key.starts_with("xmlns");
    if let Some(unknown) = element.attributes.iter().map(|(key, _)| *key).find(is_unknown) {
        return Err(element.fault(format!("resource `{name}` has the unknown attribute `{unknown}`")));
    }
    let number = |what| element.number(what, element.require(what)?);
    let mut table = ReservationTable::default();
    if !["-1", "inf"].contains(&element.require("limit")?.trim()) {
        let (count, cycles) = (number("limit")?, number("blockingTime")?);
        if cycles == 0 {
            return Err(element.fault(format!("resource `{name}` has a limit, so its `blockingTime` cannot be 0")));
        }
        let resource = problem.resources.push(Resource { name: name.into(), count });
        table.uses.push(Use { cycles, ..Use::at_issue(resource) });
    }
    Ok(Class::new(name, number("latency")?, table))
}
