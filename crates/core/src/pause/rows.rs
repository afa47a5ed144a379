//! The entries of a section, whether they were typed as a table, a list or plain lines.

use super::Unreadable;
use super::markdown::{cells, is_nothing, item, key};
use super::outline::{Line, Section};

/// For each of a table's three columns, how its heading may begin.
pub(super) type Columns = [&'static [&'static str]; 3];

/// One entry of a section.
pub(super) enum Entry {
    Row { line: usize, cells: Vec<String>, is_header: bool },
    Text { line: usize, text: String, is_item: bool },
}

/// A section's entries. An item's further lines are joined to it, and a row is checked against the table's first.
pub(super) fn entries(section: &Section<'_>, unreadable: &mut Vec<Unreadable>) -> Vec<Entry> {
    let (mut entries, mut width) = (Vec::new(), None::<usize>);
    let (mut previous, mut nests) = (0, false);
    for line in section.lines.iter().filter(|line| !line.text.is_empty()) {
        let is_next = std::mem::replace(&mut previous, line.number) + 1 == line.number;
        if is_row(line, width) {
            let plain = cells(line.text, false);
            let spared = cells(line.text, true);
            let cells =
                if width.is_some_and(|width| width == spared.len() && width != plain.len()) { spared } else { plain };
            let expected = *width.get_or_insert(cells.len());
            if cells.iter().all(|cell| is_nothing(cell)) {
                continue;
            }
            if cells.len() == expected {
                entries.push(Entry::Row { line: line.number, cells, is_header: line.underlined });
                continue;
            }
            let reason =
                format!("a row has {} where the table has {expected}", crate::text::count(cells.len(), "cell"));
            unreadable.push(section.unreadable(line.number, reason + " (a bar in text is written \\|)"));
            entries.push(Entry::Text { line: line.number, text: cells.join(" / "), is_item: false });
            continue;
        }
        let own = item(line.text).filter(|_| !line.fenced);
        match entries.last_mut() {
            Some(Entry::Text { text, is_item: true, .. })
                if line.indented && nests && (is_next || own.is_some()) && section.part != super::Part::InProgress =>
            {
                *text = format!("{text}{} {}", if own.is_some() { ";" } else { "" }, own.unwrap_or(line.text));
            }
            _ => {
                nests = !line.indented;
                let text = own.unwrap_or(line.text).to_owned();
                entries.push(Entry::Text { line: line.number, text, is_item: own.is_some() });
            }
        }
    }
    entries.retain(|entry| !matches!(entry, Entry::Text { text, .. } if is_nothing(text)));
    entries
}

/// A row may do without its outer bars, once a header has said that this is a table.
fn is_row(line: &Line<'_>, width: Option<usize>) -> bool {
    let is_bare = line.text.contains('|') && item(line.text).is_none() && (line.underlined || width.is_some());
    !line.fenced && (line.text.starts_with('|') || is_bare)
}

/// The entries of a table of three columns, in any order. What is not a row is read by `from_text`.
pub(super) fn table<T>(
    entries: Vec<Entry>,
    columns: Columns,
    from_cells: impl Fn([String; 3]) -> T,
    from_text: impl Fn(&str) -> T,
) -> Vec<T> {
    // The longest match wins: "decision made" is not the column "decision".
    let column_of = |name: &String| {
        let name = key(name);
        let starts = (0..3).flat_map(|at| columns[at].iter().map(move |start| (at, *start)));
        starts.filter(|(_, start)| name.starts_with(start)).max_by_key(|(_, start)| start.len()).map(|(at, _)| at)
    };
    let (mut header, mut read) = (None::<Vec<String>>, Vec::new());
    for entry in entries {
        let (cells, is_header) = match entry {
            Entry::Text { text, .. } => {
                read.push(from_text(&text));
                continue;
            }
            Entry::Row { cells, is_header, .. } => (cells, is_header),
        };
        let names_columns = || {
            let places: Option<Vec<usize>> = cells.iter().map(column_of).collect();
            places.is_some_and(|places| places.len() > 1 && places[0] != places[1])
        };
        if (header.is_none() && read.is_empty() && (is_header || names_columns())) || header.as_ref() == Some(&cells) {
            header = Some(cells);
            continue;
        }
        let names = header.as_ref().filter(|names| names.iter().any(|name| column_of(name) == Some(0)));
        let mut fields: [String; 3] = Default::default();
        for (at, cell) in cells.iter().enumerate().filter(|(_, cell)| !is_nothing(cell)) {
            let name = names.and_then(|names| names.get(at));
            let (place, text) = match name.map(|name| (name, column_of(name))) {
                None => (at.min(2), cell.clone()),
                Some((_, Some(place))) => (place, cell.clone()),
                Some((name, None)) if key(name).is_empty() && cell.parse::<u32>().is_ok() => continue,
                Some((name, None)) => (2, format!("{name}: {cell}")),
            };
            fields[place] = joined(&fields[place], &text);
        }
        read.push(from_cells(fields));
    }
    read
}

/// Both, or the one that is not empty.
pub(super) fn joined(first: &str, second: &str) -> String {
    format!("{first}{}{second}", if first.is_empty() || second.is_empty() { "" } else { "; " })
}
