//! Lines of C, indented by their braces.

use rustc_hash::FxHashSet;

/// C text being written.
#[derive(Default)]
pub(super) struct Statements {
    lines: Vec<String>,
    depth: usize,
}

impl Statements {
    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.depth -= usize::from(text.starts_with('}'));
        let is_flush = text.is_empty() || text.ends_with(":;");
        self.lines.push(format!("{}{text}", "    ".repeat(if is_flush { 0 } else { self.depth + 1 })));
        self.depth += usize::from(text.ends_with('{'));
    }

    /// Marks a place that may be jumped to.
    pub fn label(&mut self, name: &str) {
        self.line(format!("{name}:;"));
    }

    /// The text, without jumps to the next line, and without the labels that nothing then jumps to.
    pub fn finish(self) -> String {
        let falls_through = |index: usize| {
            let mut labels = self.lines[index + 1..].iter().map_while(|line| line.strip_suffix(":;"));
            let line = self.lines[index].trim_start();
            line.starts_with("goto ") && labels.any(|label| target(line) == Some(label))
        };
        let lines: Vec<&str> =
            (0..self.lines.len()).filter(|&index| !falls_through(index)).map(|index| &*self.lines[index]).collect();
        let targets: FxHashSet<&str> = lines.iter().copied().filter_map(target).collect();
        let is_needed = |line: &&str| line.strip_suffix(":;").is_none_or(|label| targets.contains(label));
        lines.into_iter().filter(is_needed).flat_map(|line| [line, "\n"]).collect()
    }
}

fn target(line: &str) -> Option<&str> {
    line.rsplit_once("goto ")?.1.strip_suffix(';')
}
