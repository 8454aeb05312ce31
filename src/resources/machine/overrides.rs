//! Changes to single parameters of a machine.

use std::fmt;
use std::str::FromStr;

use toml::de::DeTable;

/// A new value for one parameter of a machine, written `units.mem=3` or `classes.load.latency=5`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Override {
    /// The parameter's keys in a machine file, joined by dots.
    pub path: String,
    /// The value, in TOML. A bare word is a string.
    pub value: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, value) = text.split_once('=').ok_or_else(|| format!("`{text}` is not like `units.mem=3`"))?;
        Ok(Self { path: path.trim().into(), value: value.trim().into() })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}

impl Override {
    pub(super) fn to_toml(&self) -> String {
        let value = self.value.parse().unwrap_or_else(|_| toml::Value::String(self.value.clone()));
        format!("{} = {value}", self.path)
    }

    /// Refuses a path that would make a new unit or table, since that is a misspelling.
    pub(super) fn check_path(&self, machine: &DeTable) -> Result<(), String> {
        let keys: Vec<&str> = self.path.split('.').map(str::trim).collect();
        let must_exist = if keys[0] == "units" { keys.len() } else { keys.len() - 1 };
        let mut table = machine;
        for key in &keys[..must_exist] {
            let known = || table.keys().map(|key| key.get_ref().as_ref()).collect::<Vec<_>>().join(", ");
            let value = table.get(*key).ok_or_else(|| format!("there is no `{key}`, only {}", known()))?;
            table = value.get_ref().as_table().unwrap_or(table);
        }
        Ok(())
    }
}
