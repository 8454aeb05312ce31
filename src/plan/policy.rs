//! What the user lets the planner do.

use std::fmt;
use std::str::FromStr;

use crate::lower;

/// The greatest factor that may be asked for.
pub const MAX_FACTOR: u32 = 64;

/// The settings of one planning.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Unroll-and-jam of the loop around the innermost.
    pub jam: JamPolicy,
    /// Unrolling of the innermost loop.
    pub unroll: UnrollPolicy,
    /// The form of conditions.
    pub select: SelectPolicy,
    /// How often the less likely side of a condition is taken, where the input does not say. Otherwise one half.
    pub mispredict_rate: Option<f64>,
    /// The trip count to assume for each loop whose own is not a constant.
    pub trip_count: u64,
    /// The most instructions to which `auto` may grow a loop's code.
    pub max_instructions: u64,
    /// Whether a floating-point product and sum may be fused where the input does not allow it.
    pub fp_contract: bool,
    /// Whether floating-point reductions may be reordered where the input does not allow it.
    pub reassociate: bool,
    /// The registers and the loads that there are.
    pub lowering: lower::Options,
    /// The most stages that a schedule may have.
    pub max_stages: Option<u32>,
}

impl Policy {
    /// The trip count to plan for, given a loop's constant count and its greatest, where those are known.
    pub(super) fn trips(&self, constant: Option<u64>, most: Option<u64>) -> u64 {
        constant.unwrap_or(self.trip_count.min(most.unwrap_or(u64::MAX))).max(1)
    }
}

impl Default for Policy {
    fn default() -> Policy {
        Policy {
            jam: JamPolicy::Auto,
            unroll: UnrollPolicy::Auto,
            select: SelectPolicy::Auto,
            mispredict_rate: None,
            trip_count: 100,
            max_instructions: 2000,
            fp_contract: false,
            reassociate: false,
            lowering: lower::Options::default(),
            max_stages: None,
        }
    }
}

/// How the factor of unroll-and-jam is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum JamPolicy {
    /// By cost, unless a pragma says otherwise.
    #[default]
    Auto,
    /// Never jam.
    Off,
    /// By LLVM's size thresholds.
    Llvm,
    /// This one, where it is legal.
    Factor(u32),
}

/// How the factor of unrolling is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum UnrollPolicy {
    /// By cost, unless a pragma says otherwise.
    #[default]
    Auto,
    /// Never unroll.
    Off,
    /// This one.
    Factor(u32),
}

/// How each condition gets its [`SelectForm`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SelectPolicy {
    /// By cost.
    #[default]
    Auto,
    /// Always selects.
    Cmov,
    /// Always a branch, unless the condition is marked unpredictable.
    Branch,
    /// By LLVM's estimate of the critical path.
    Llvm,
}

/// How a condition is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SelectForm {
    /// Both sides run, and selects or predicates pick one.
    Cmov,
    /// The likely side is the kernel, and the other a side exit.
    Branch,
}

impl fmt::Display for SelectForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == SelectForm::Cmov { "cmov" } else { "branch" })
    }
}

/// Reads and writes an enum by the names of its variants, and by number for one that holds a factor.
macro_rules! spelled {
    ($type:ident { $($variant:ident = $name:literal),+ $(; $factor:ident)? }) => {
        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $(if text.eq_ignore_ascii_case($name) {
                    return Ok(Self::$variant);
                })+
                $(if let Ok(factor @ 1..=MAX_FACTOR) = text.parse() {
                    return Ok(Self::$factor(factor));
                })?
                let forms = [
                    $($name.to_owned(),)+
                    $(format!("or a {} from 1 to {MAX_FACTOR}", stringify!($factor).to_lowercase()),)?
                ];
                Err(format!("`{text}` is not one of {}", forms.join(", ")))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($name),)+
                    $(Self::$factor(factor) => factor.fmt(f),)?
                }
            }
        }
    };
}

spelled!(JamPolicy { Auto = "auto", Off = "off", Llvm = "llvm"; Factor });
spelled!(UnrollPolicy { Auto = "auto", Off = "off"; Factor });
spelled!(SelectPolicy { Auto = "auto", Cmov = "cmov", Branch = "branch", Llvm = "llvm" });
spelled!(Stage { Input = "input", Hoist = "hoist", Analysis = "analysis", Jam = "jam", Body = "body" });

/// A point on a loop's way after which its IR can be printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// As the front end hands it over.
    Input,
    /// With invariant loads and stores moved out of loops.
    Hoist,
    /// The same, followed by each loop's recurrences, trip count and dependences.
    #[default]
    Analysis,
    /// After the unroll-and-jam that the plan chose for each loop.
    Jam,
    /// The straight-line body that the plan chose for each loop.
    Body,
}
