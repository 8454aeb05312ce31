//! The built-in schedulers by name, with their parameters: `ims:budget=6:priority=height`.

use thiserror::Error;

use super::{Auto, Ims, NodeOrder, Priority, Scheduler, Sdc, Slack, Swing};
#[cfg(feature = "solvers")]
use super::{Ilp, Sat};

/// A built-in scheduler, for help texts.
#[derive(Clone, Copy, Debug)]
pub struct SchedulerInfo {
    /// What [`scheduler_named`] calls it.
    pub name: &'static str,
    /// One line about it.
    pub summary: &'static str,
    /// The names of its parameters.
    pub parameters: &'static [&'static str],
    build: fn(&Settings) -> Result<Box<dyn Scheduler>, String>,
}

/// Every built-in scheduler, the default first.
pub const SCHEDULERS: &[SchedulerInfo] = &[
    SchedulerInfo {
        name: "auto",
        summary: "lower bounds, a fast search and an exact solver for the gap; proves the optimum",
        parameters: &[],
        build: |_| Ok(Box::new(Auto)),
    },
    SchedulerInfo {
        name: "ims",
        summary: "Rau's iterative modulo scheduling",
        parameters: &["budget", "priority", "seed"],
        build: |settings| {
            let Ims { budget_ratio, priority } = Ims::default();
            let priority = settings.priority("priority")?.unwrap_or(priority);
            Ok(Box::new(Ims { budget_ratio: settings.budget(budget_ratio)?, priority }))
        },
    },
    SchedulerInfo {
        name: "swing",
        summary: "swing modulo scheduling, after Llosa and others",
        parameters: &["order", "seed"],
        build: |settings| {
            let priority = match settings.get("order") {
                Some("swing") => None,
                _ => {
                    settings.priority("order").map_err(|fault| fault.replace("choose from ", "choose from swing, "))?
                }
            };
            Ok(Box::new(Swing { order: priority.map_or(NodeOrder::Swing, NodeOrder::By) }))
        },
    },
    SchedulerInfo {
        name: "slack",
        summary: "Huff's lifetime-sensitive slack scheduling",
        parameters: &["budget"],
        build: |settings| Ok(Box::new(Slack { budget_ratio: settings.budget(Slack::default().budget_ratio)? })),
    },
    SchedulerInfo {
        name: "sdc",
        summary: "difference constraints with backtracking, after Canis and others",
        parameters: &["budget", "priority", "seed"],
        build: |settings| {
            let Sdc { budget_ratio, priority } = Sdc::default();
            let priority = settings.priority("priority")?.unwrap_or(priority);
            Ok(Box::new(Sdc { budget_ratio: settings.budget(budget_ratio)?, priority }))
        },
    },
    #[cfg(feature = "solvers")]
    SchedulerInfo {
        name: "sat",
        summary: "exact, on CaDiCaL; the budget counts conflicts",
        parameters: &["budget"],
        build: |settings| Ok(Box::new(Sat { conflicts: settings.budget(Sat::default().conflicts.into())? as u32 })),
    },
    #[cfg(feature = "solvers")]
    SchedulerInfo {
        name: "ilp",
        summary: "exact, with Eichenberger and Davidson's integer program; the budget counts nodes",
        parameters: &["budget"],
        build: |settings| Ok(Box::new(Ilp { nodes: settings.budget(Ilp::default().nodes.into())? as u32 })),
    },
];

/// A scheduler name or parameter that is not understood.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{0}")]
pub struct UnknownScheduler(String);

/// The scheduler that `spec` names, such as `auto` or `ims:budget=3:priority=slack`, in any letter case.
pub fn scheduler_named(spec: &str) -> Result<Box<dyn Scheduler>, UnknownScheduler> {
    let spec = spec.to_ascii_lowercase();
    let mut parts = spec.split(':').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let Some(info) = SCHEDULERS.iter().find(|info| info.name == name) else {
        let names: Vec<_> = SCHEDULERS.iter().map(|info| info.name).collect();
        return Err(UnknownScheduler(format!("unknown scheduler `{name}`; choose from {}", names.join(", "))));
    };
    let built = Settings::parse(info, parts).and_then(|settings| (info.build)(&settings));
    built.map_err(|fault| UnknownScheduler(format!("scheduler `{name}`: {fault}")))
}

struct Settings<'s>(Vec<(&'s str, &'s str)>);

impl<'s> Settings<'s> {
    fn parse(info: &SchedulerInfo, parts: impl Iterator<Item = &'s str>) -> Result<Self, String> {
        let mut settings = Self(Vec::new());
        for part in parts {
            let (key, value) = part.split_once('=').ok_or_else(|| format!("write `{part}` as NAME=VALUE"))?;
            let (key, value) = (key.trim(), value.trim());
            if !info.parameters.contains(&key) {
                let known = if info.parameters.is_empty() { "none".into() } else { info.parameters.join(", ") };
                return Err(format!("unknown parameter `{key}`; it has {known}"));
            }
            if settings.get(key).is_some() {
                return Err(format!("parameter `{key}` is set twice"));
            }
            settings.0.push((key, value));
        }
        Ok(settings)
    }

    fn get(&self, key: &str) -> Option<&'s str> {
        self.0.iter().find(|setting| setting.0 == key).map(|setting| setting.1)
    }

    fn budget(&self, default: f64) -> Result<f64, String> {
        let Some(text) = self.get("budget") else { return Ok(default) };
        let budget = text.parse().ok().filter(|budget: &f64| budget.is_finite() && *budget >= 1.0);
        budget.ok_or_else(|| format!("`budget` is `{text}`; it must be a number, at least 1"))
    }

    fn priority(&self, key: &str) -> Result<Option<Priority>, String> {
        let seed = self.get("seed").unwrap_or("0");
        let seed = seed.parse().map_err(|_| format!("`seed` is `{seed}`; it must be a whole number"))?;
        let choices = [
            ("height", Priority::Height),
            ("depth", Priority::Depth),
            ("slack", Priority::Slack),
            ("perturbation", Priority::Perturbation),
            ("source", Priority::Source),
            ("random", Priority::Random(seed)),
        ];
        let Some(text) = self.get(key) else { return Ok(None) };
        match choices.iter().find(|choice| choice.0 == text) {
            Some(choice) => Ok(Some(choice.1)),
            None => Err(format!("`{key}` is `{text}`; choose from {}", choices.map(|choice| choice.0).join(", "))),
        }
    }
}
