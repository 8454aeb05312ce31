//! The machines that are compiled in.

/// Each name and description. The first is the default.
pub(super) const ALL: [(&str, &str); 8] = [
    ("vliw4", include_str!("../../../data/machines/vliw4.toml")),
    ("itanium2", include_str!("../../../data/machines/itanium2.toml")),
    ("c674x", include_str!("../../../data/machines/c674x.toml")),
    ("hexagon", include_str!("../../../data/machines/hexagon.toml")),
    ("cortex-a55", include_str!("../../../data/machines/cortex-a55.toml")),
    ("r10000", include_str!("../../../data/machines/r10000.toml")),
    ("zen3", include_str!("../../../data/machines/zen3.toml")),
    ("skewed", include_str!("../../../data/machines/skewed.toml")),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(name, _)| *name)
}

/// The machine of this name, in any letter case.
pub(super) fn find(wanted: &str) -> Option<(&'static str, &'static str)> {
    ALL.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))
}
