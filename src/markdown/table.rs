//! Writes a table. Its first row is the header, since Markdown has no table without one.

use super::atom::Place;
use super::inline::Run;
use super::tree::Align;

const NARROWEST: usize = 3;
/// Columns are lined up only while that makes the table at most this many times as large.
const MOST_GROWTH: usize = 2;

pub fn write(rows: &[Vec<Run>], align: &[Align]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|run| run.write(Place::Cell)).collect()).collect();
    let mut widths = vec![NARROWEST; rows.iter().map(Vec::len).max().unwrap_or(0)];
    let mut compact_size = 0;
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        let width = cell.chars().count().max(NARROWEST);
        widths[column] = widths[column].max(width);
        compact_size += width + NARROWEST;
    }
    if widths.iter().map(|width| width + NARROWEST).sum::<usize>() * rows.len() > MOST_GROWTH * compact_size {
        widths.fill(NARROWEST);
    }
    let rule = |(column, &width): (usize, &usize)| match align.get(column) {
        Some(Align::Center) => format!(":{}:", "-".repeat(width - 2)),
        Some(Align::Right) => format!("{}:", "-".repeat(width - 1)),
        Some(Align::None) | None => "-".repeat(width),
    };
    let line = |row: &Vec<String>| {
        let padded = |(column, &width): (usize, &usize)| {
            let cell = row.get(column).map_or("", String::as_str);
            format!("| {cell}{} ", " ".repeat(width.saturating_sub(cell.chars().count())))
        };
        widths.iter().enumerate().map(padded).collect::<String>() + "|"
    };
    let rules = widths.iter().enumerate().map(rule).collect();
    // Each row is dropped as it is written, since a table can be megabytes long.
    let mut rows = rows.into_iter();
    let header = rows.next().map(|row| line(&row)).unwrap_or_default();
    std::iter::once(rules).chain(rows).fold(header, |text, row| text + "\n" + &line(&row))
}
