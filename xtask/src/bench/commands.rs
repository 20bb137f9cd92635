//! The commands as users call them: from a terminal, and from Python.

use std::path::Path;

use anyhow::Result;
use sbn_report::{Cell, Table};

use super::peers::{Peers, json_lines, number};

pub fn table(peers: &Peers, python: Option<&Path>) -> Result<Table> {
    eprintln!("Building the command and the Python package, and timing both");
    let (program, python) = peers.ourselves(python)?;
    let mut table =
        Table::new(["command, on all cores", "ms in a terminal", "ms in Python", "ratio"]);
    for line in
        json_lines(&python, &[Peers::source("commands.py").as_os_str(), program.as_os_str()])?
    {
        let [terminal, python] = [number(&line, "terminal")?, number(&line, "python")?];
        let numbers = [
            Cell::number(1e3 * terminal, 1),
            Cell::number(1e3 * python, 1),
            Cell::number(python / terminal, 2),
        ];
        table.row([line["work"].as_str().unwrap_or_default().into()].into_iter().chain(numbers));
    }
    Ok(table)
}
