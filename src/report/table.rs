//! A small table, as plain text, Markdown or LaTeX.

use std::fmt;

use itertools::Itertools;

/// How many rows the plain text has.
const MAX_PRINTED_ROWS: usize = 12;

/// A titled table whose first column is text and whose others are figures.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) title: String,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    pub(super) note: String,
}

impl Table {
    pub(super) fn new(title: &str, header: &[&str], rows: Vec<Vec<String>>, note: String) -> Self {
        Self { title: title.into(), header: header.iter().map(|&name| name.into()).collect(), rows, note }
    }

    pub(super) fn markdown(&self) -> String {
        let escape = |cell: &String| translate(cell, |c| "\\`*_[]<>|&~$".contains(c).then(|| format!("\\{c}")));
        let line = |cells: &Vec<String>| format!("| {} |\n", cells.iter().map(escape).join(" | "));
        let (rule, body) = ("---:|".repeat(self.header.len() - 1), self.rows.iter().map(line).join(""));
        format!("## {}\n\n{}|---|{rule}\n{body}\n{}\n", self.title, line(&self.header), self.note)
    }

    pub(super) fn latex(&self) -> String {
        let escape = |cell: &String| {
            translate(cell, |c| match c {
                '&' | '%' | '$' | '#' | '_' | '{' | '}' => Some(format!("\\{c}")),
                '\\' => Some("\\textbackslash{}".into()),
                '~' => Some("\\textasciitilde{}".into()),
                '^' => Some("\\textasciicircum{}".into()),
                '<' | '>' | '|' => Some(format!("${c}$")),
                '[' | '*' => Some(format!("{{{c}}}")),
                'µ' => Some("$\\mu$".into()),
                _ => None,
            })
        };
        let line = |cells: &Vec<String>| format!("    {} \\\\\n", cells.iter().map(escape).join(" & "));
        let (columns, body) = ("r".repeat(self.header.len() - 1), self.rows.iter().map(line).join(""));
        format!(
            "% Needs \\usepackage{{booktabs}}.\n\\begin{{table}}\n  \\centering\n  \\caption{{{}. {}}}\n  \
             \\begin{{tabular}}{{l{columns}}}\n    \\toprule\n{}    \\midrule\n{body}    \\bottomrule\n  \
             \\end{{tabular}}\n\\end{{table}}\n",
            self.title,
            escape(&self.note),
            line(&self.header)
        )
    }
}

/// Replaces the characters that `special` spells, and turns control characters into spaces.
fn translate(text: &str, special: impl Fn(char) -> Option<String>) -> String {
    text.chars().map(|c| special(c).unwrap_or_else(|| if c.is_control() { ' ' } else { c }.into())).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || [&self.header].into_iter().chain(self.rows.iter().take(MAX_PRINTED_ROWS));
        let width = |column: usize| lines().map(|line| line[column].chars().count()).max().unwrap_or(0).min(100);
        let widths: Vec<_> = (0..self.header.len()).map(width).collect();
        for line in lines() {
            write!(f, "{:1$}", translate(&line[0], |_| None), widths[0])?;
            line.iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cell, &width)| write!(f, "  {:>width$}", translate(cell, |_| None)))?;
            writeln!(f)?;
        }
        if self.rows.len() > MAX_PRINTED_ROWS {
            writeln!(f, "... and {} more, in summary.md", self.rows.len() - MAX_PRINTED_ROWS)?;
        }
        writeln!(f, "{}", self.note)
    }
}
