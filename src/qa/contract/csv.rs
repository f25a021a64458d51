//! Reads a table as spreadsheets save it.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::document::SyntaxError;

/// Of two that a header has equally often, the later one is the separator.
const SEPARATORS: [char; 3] = [',', ';', '\t'];

#[derive(Debug, PartialEq)]
pub(super) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

/// Returns the text, and whether its encoding was a guess. A spreadsheet's plain "CSV" is in the
/// system's code page, and says nothing of it.
pub(super) fn decode(bytes: &[u8]) -> (String, bool) {
    let is_known = Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok();
    let encoding = if is_known { UTF_8 } else { WINDOWS_1252 };
    // A byte-order mark overrides the encoding, and is dropped.
    (encoding.decode(bytes).0.into_owned(), !is_known)
}

/// Returns the rows that have some text.
pub(super) fn parse(text: &str) -> Result<Vec<Row>, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Excel reads a first line such as `sep=;` as the separator.
    let (first, rest) = text.split_once('\n').unwrap_or_default();
    match first.strip_prefix("sep=").and_then(|named| named.parse().ok()) {
        Some(separator) => rows(rest, Some(separator), 2),
        None => rows(&text, separator_of(&text), 1),
    }
}

/// A table of one column has none.
fn separator_of(text: &str) -> Option<char> {
    let unquoted = text.split('"').step_by(2).collect::<Vec<_>>().join("x");
    let header = unquoted.lines().find(|line| !line.trim().is_empty())?;
    let count = |separator: &char| header.matches(*separator).count();
    SEPARATORS.into_iter().filter(|separator| count(separator) > 0).max_by_key(count)
}

fn rows(text: &str, separator: Option<char>, mut line: usize) -> Result<Vec<Row>, SyntaxError> {
    let ends_cell = |c: char| c == '\n' || Some(c) == separator;
    let mut rows = vec![Row { line, cells: Vec::new() }];
    let mut rest = text;
    while let Some(row) = rows.last_mut() {
        let (cell, after) = match rest.trim_start_matches(' ').strip_prefix('"') {
            Some(inside) => quoted(inside).ok_or_else(|| SyntaxError {
                line,
                message:
                    "a quote is opened here and never closed; inside quotes, write \"\" for \""
                        .into(),
            })?,
            None => {
                let (cell, after) = rest.split_at(rest.find(ends_cell).unwrap_or(rest.len()));
                (cell.to_owned(), after)
            }
        };
        line += cell.matches('\n').count();
        row.cells.push(cell);
        let mut after = after.trim_start_matches(' ').chars();
        match after.next() {
            None => break,
            Some('\n') => {
                line += 1;
                rows.push(Row { line, cells: Vec::new() });
            }
            Some(next) if ends_cell(next) => {}
            Some(_) => {
                let message = "text follows a closing quote; inside quotes, write \"\" for \"";
                return Err(SyntaxError { line, message: message.into() });
            }
        }
        rest = after.as_str();
    }
    rows.retain(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()));
    Ok(rows)
}

/// Takes what follows an opening quote. Returns the cell, and what follows its closing quote.
fn quoted(mut rest: &str) -> Option<(String, &str)> {
    let mut cell = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        cell += part;
        let Some(more) = after.strip_prefix('"') else { return Some((cell, after)) };
        cell.push('"');
        rest = more;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_table_comes_back_however_it_was_saved() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "aé東 ,;\t\"\n".chars().collect();
        for _ in 0..500 {
            let separator = random.choice([",", ";", "\t"]).unwrap();
            let line_end = random.choice(["\n", "\r\n", "\r"]).unwrap();
            let mut table = vec![vec!["Name, in full".to_owned(), "City".to_owned()]];
            for _ in 0..random.usize(..4) {
                let mut cell =
                    || (0..random.usize(..6)).map(|_| *random.choice(&alphabet).unwrap()).collect();
                let (first, second): (String, String) = (cell(), cell());
                table.push(vec![first, second + "x"]);
            }
            let write = |cell: &String| match cell.contains([',', ';', '\t', '"', '\n']) {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.clone(),
            };
            let mut text = String::new();
            for row in &table {
                text += random.choice(["", "\n", &format!("{separator}\n")]).unwrap();
                text += &(row.iter().map(write).collect::<Vec<_>>().join(separator) + "\n");
            }
            let text = text.trim_end_matches('\n').replace('\n', line_end);
            let utf16 =
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [text.clone().into_bytes(), format!("\u{feff}{text}").into_bytes(), utf16]
            {
                let rows = parse(&decode(&bytes).0).unwrap();
                assert_eq!(
                    rows.into_iter().map(|row| row.cells).collect::<Vec<_>>(),
                    table,
                    "{text:?}"
                );
            }
        }
    }

    #[test]
    fn a_row_knows_its_line_and_a_stray_quote_is_refused() {
        let lines =
            |text| parse(text).map(|rows| rows.iter().map(|it| it.line).collect::<Vec<_>>());
        assert_eq!(lines("sep=|\na|b\n\n\"1\n2\"|5\" disk\n3|4"), Ok(vec![2, 4, 6]));
        assert_eq!(lines("a,b\n1,2\n\"3,4\n5,6").unwrap_err().line, 3);
        assert_eq!(lines("a,b\n\"1\"2,3").unwrap_err().line, 2);
        assert_eq!(parse("only\n1,5").unwrap()[1].cells, ["1,5"]);
        assert_eq!(decode(b"caf\xe9"), ("café".to_owned(), true));
    }
}
