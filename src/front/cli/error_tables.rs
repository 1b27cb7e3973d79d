//! Writes the tables of docs/errors.md from the comments of the codes.

use strum::{EnumMessage, IntoEnumIterator};

use super::output::Exit;
use crate::base::error::Code;
use crate::base::warning::WarningCode;

fn meaning(code: impl EnumMessage) -> String {
    code.get_documentation().expect("every code has a comment").lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Replaces the rows of the table that has this heading.
fn with_rows(page: &str, heading: &str, rows: impl Iterator<Item = String>) -> String {
    let (before, table) = page.split_once(heading).expect(heading);
    let after = table.split_once("\n\n").map(|(_, after)| format!("\n{after}")).unwrap_or_default();
    format!("{before}{heading}{}{after}", rows.collect::<String>())
}

#[test]
fn the_manual_has_every_error_code_and_warning() {
    let mut codes: Vec<(u8, Code)> =
        Code::iter().map(|code| (Exit::Failure(code.class()).exit_status(), code)).collect();
    codes.sort_by_key(|(exit, _)| *exit);
    let errors = codes.into_iter().map(|(exit, code)| format!("| {exit} | `{code}` | {} |\n", meaning(code)));
    let warnings = WarningCode::iter().map(|code| format!("| `{}` | {} |\n", <&str>::from(code), meaning(code)));
    let page = std::fs::read_to_string(crate::support::repository().join("docs/errors.md")).unwrap();
    let page = with_rows(&page, "| Exit | `errorCode` | Meaning |\n|---|---|---|\n", errors);
    crate::support::assert_current("docs/errors.md", &with_rows(&page, "| Warning | Meaning |\n|---|---|\n", warnings));
}
