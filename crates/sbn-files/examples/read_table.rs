//! Reads a table as a German spreadsheet saves it.

use sbn_files::{FileError, Table};

fn main() -> Result<(), FileError> {
    let text = "Sitzung 1;\r\n\r\nSubject;Payoff\r\n1;6,5\r\n2;-0,25\r\n";
    let table = Table::parse(text, "session.csv", &["subject", "payoff"])?;
    let (subject, payoff) = (table.column("subject")?, table.column("payoff")?);
    for row in table.rows() {
        println!(
            "line {}: subject {} earned {}",
            row.line(),
            row.text(subject)?,
            row.number(payoff)?
        );
    }
    Ok(())
}
