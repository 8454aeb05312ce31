//! About how much memory it takes to read a file.

/// No shorter text takes much.
const MIN_TEXT_BYTES: usize = 256 << 10;
/// For a line outside any function, which is only indexed.
const PER_DEFINITION: usize = 100;
/// For a line of a function: its instructions, and the room that their table grows into.
const PER_STATEMENT: usize = 400;
/// For a function: its blocks, and the copy and the analyses that its loops share.
const PER_FUNCTION: usize = 7000;
/// For each line of the longest function: the tables of the reader, the passes and the analyses.
const PER_STATEMENT_AT_WORK: usize = 500;
/// For each comma of the line that has most: the tokens of a list's item.
const PER_ITEM: usize = 200;
/// For each lane of a vector type, which may be that of a new constant.
const PER_LANE: usize = 16;

pub(super) fn bytes_needed(text: &str) -> usize {
    if text.len() < MIN_TEXT_BYTES {
        return 0;
    }
    let (mut bytes, mut statements, mut most_statements, mut longest) = (0, None, 0, "");
    for line in text.lines().map(str::trim_ascii_start) {
        longest = std::cmp::max_by_key(longest, line, |line| line.len());
        match (&mut statements, line.as_bytes().first()) {
            (_, None | Some(b';' | b'#')) => {}
            (None, _) if line.starts_with("define ") => (statements, bytes) = (Some(0), bytes + PER_FUNCTION),
            (None, _) => bytes += PER_DEFINITION,
            (Some(_), Some(b'}')) => statements = None,
            (Some(count), _) => {
                *count += 1;
                most_statements = most_statements.max(*count);
                bytes += PER_STATEMENT + PER_LANE * lanes(line);
            }
        }
    }
    bytes + most_statements * PER_STATEMENT_AT_WORK + longest.matches(',').count() * PER_ITEM
}

/// The lanes of all the vector types on a line.
fn lanes(line: &str) -> usize {
    let counts = line.split('<').skip(1).filter_map(|rest| rest.split_once(' ')?.0.parse::<u16>().ok());
    counts.map(usize::from).sum()
}
