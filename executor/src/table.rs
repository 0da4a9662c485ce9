//! Prints rows in aligned columns.

use handoff_cli::print;

pub fn print_table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) {
    let width_of =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: [_; COLUMNS] = std::array::from_fn(width_of);
    for row in rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        print(line.trim_end());
    }
}
