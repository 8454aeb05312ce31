//! Preprocessed text, and the way back from it to the user's files and lines.

use std::path::{Path, PathBuf};
use std::process::Command;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Options, nesting};
use crate::input::{InputError, read_text};

/// Spells the extensions that the parser lacks in terms that it has.
const SPELLINGS: [&str; 5] = [
    "-D__int128=long __attribute__((mode(TI)))",
    "-D__int128_t=__int128",
    "-D__uint128_t=unsigned __int128",
    "-D__thread=_Thread_local",
    "-Dasm=__asm__",
];

/// A file that the preprocessor read.
pub(super) struct File {
    pub name: String,
    pub is_system_header: bool,
}

/// Where a line of preprocessed text came from.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// Its offset in the preprocessed text.
    pub start: usize,
    /// An index into [`Text::files`], of which the first is the input itself.
    pub file: usize,
    pub number: u32,
}

/// The output of the preprocessor.
pub(super) struct Text {
    pub code: String,
    pub files: Vec<File>,
    pub lines: Vec<Line>,
    path: PathBuf,
    /// The user's flags, quoted for a shell.
    flags: String,
}

impl Text {
    pub fn preprocess(path: &Path, options: &Options) -> Result<Text, InputError> {
        let defines = options.defines.iter().map(|define| format!("-D{define}"));
        let flags: Vec<String> =
            defines.chain(options.include_dirs.iter().map(|dir| format!("-I{}", dir.display()))).collect();
        std::fs::metadata(path).map_err(|error| InputError::in_file(path, error))?;
        let output = Command::new("cc")
            .args(["-E", "-std=gnu11", "-w", "-x", "c"])
            .args(SPELLINGS)
            .args(&flags)
            // The dot keeps a name that starts with a dash from being taken as an option.
            .arg(Path::new(".").join(path))
            .env("LC_ALL", "C")
            .output()
            .map_err(|error| InputError::in_file(path, format!("cannot run the C preprocessor `cc`: {error}")))?;
        if !output.status.success() {
            return Err(preprocessor_error(path, &String::from_utf8_lossy(&output.stderr)));
        }
        if output.stdout.len() as u64 > crate::input::MAX_TEXT_BYTES {
            return Err(InputError::in_file(path, "the preprocessed text is longer than the limit on a file's size"));
        }
        let flags = flags.iter().map(|flag| format!("{} ", quoted(flag))).collect();
        Ok(Text::new(String::from_utf8_lossy(&output.stdout).into_owned(), path, flags))
    }

    pub fn new(code: String, path: &Path, flags: String) -> Text {
        let (mut files, lines) = follow_line_markers(&code);
        if files.is_empty() {
            files.push(File { name: path.display().to_string(), is_system_header: false });
        }
        Text { code, files, lines, path: path.into(), flags }
    }

    /// The index in [`Text::lines`] of the line that holds `offset`.
    pub fn line_index(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.start <= offset).saturating_sub(1)
    }

    pub fn line_at(&self, offset: usize) -> Line {
        self.lines[self.line_index(offset)]
    }

    /// The preprocessed text of the line with this index.
    pub fn line_text(&self, index: usize) -> &str {
        &self.code[self.lines[index].start..self.lines.get(index + 1).map_or(self.code.len(), |line| line.start)]
    }

    fn path_of(&self, line: Line) -> &Path {
        if line.file == 0 { &self.path } else { Path::new(&self.files[line.file].name) }
    }

    pub fn error(&self, offset: usize, message: &str) -> InputError {
        let line = self.line_at(offset);
        InputError::at_line(self.path_of(line), line.number, message)
    }

    /// The user's line that holds `offset`, under `title`; with `suggest_clang`, also the way round through LLVM IR.
    pub fn snippet(&self, offset: usize, title: &str, suggest_clang: bool) -> String {
        let line = self.line_at(offset);
        let file = read_text(self.path_of(line)).unwrap_or_default();
        let written = file.lines().nth((line.number as usize).saturating_sub(1));
        let written = written.unwrap_or_else(|| self.line_text(self.line_index(offset))).trim_end();
        // Macros move columns, so the mark goes on the same token if it is there, and otherwise on the whole line.
        let token = nesting::tokens(&self.code[offset..]).next().map_or("", |(_, token)| token);
        let earlier = nesting::tokens(&self.code[line.start..offset]).filter(|&(_, other)| other == token).count();
        let found = nesting::tokens(written).filter(|&(_, other)| other == token).nth(earlier);
        let span =
            found.map_or(written.len() - written.trim_start().len()..written.len(), |(at, _)| at..at + token.len());
        let name = self.path_of(line).display().to_string();
        let snippet = Snippet::source(written).line_start(line.number as usize).path(&name);
        let mut group = Group::with_title(Level::NOTE.primary_title(title))
            .element(snippet.annotation(AnnotationKind::Primary.span(span)));
        if suggest_clang {
            let path = quoted(&self.path.display().to_string());
            let command = format!(
                "clang -O2 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm {}{path}",
                self.flags
            );
            group = group.element(Level::HELP.message(format!("make a .ll file and read that instead: {command}")));
        }
        Renderer::plain().render(&[group])
    }
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_=./+:,".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// The first `file:line:column: error: message` that the preprocessor printed.
fn preprocessor_error(path: &Path, output: &str) -> InputError {
    let located = output.lines().find_map(|line| {
        let (place, message) = line.split_once(": fatal error: ").or_else(|| line.split_once(": error: "))?;
        let (file, numbers) = place.split_once(':')?;
        let number = numbers.split(':').next()?.parse().ok()?;
        Some(InputError::at_line(file.strip_prefix("./").unwrap_or(file), number, message))
    });
    located.unwrap_or_else(|| InputError::in_file(path, format!("the C preprocessor failed: {}", output.trim())))
}

fn follow_line_markers(code: &str) -> (Vec<File>, Vec<Line>) {
    let mut files: Vec<File> = Vec::new();
    let mut lines = Vec::new();
    let mut next = Line { start: 0, file: 0, number: 1 };
    for text in code.split_inclusive('\n') {
        lines.push(next);
        next = Line { start: next.start + text.len(), number: next.number.saturating_add(1), ..next };
        let marker = text.strip_prefix("# ").and_then(|rest| rest.split_once(" \""));
        if let Some((number, rest)) = marker
            && let (Ok(number), Some((name, flags))) = (number.parse(), rest.rsplit_once('"'))
        {
            let name = name.strip_prefix("./").unwrap_or(name);
            next.number = number;
            next.file = files.iter().position(|file| file.name == name).unwrap_or_else(|| {
                files.push(File { name: name.into(), is_system_header: flags.contains('3') });
                files.len() - 1
            });
        }
    }
    lines.push(next);
    (files, lines)
}
