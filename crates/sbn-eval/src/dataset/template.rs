//! Values written `"$column"` in a manifest, which each row of the table fills in.

use sbn_files::{FileError, Row, Table};
use sbn_games::document::{Node, Place, Value};

fn column_of(node: &Node) -> Option<&str> {
    match &node.value {
        Value::Text(text) => text.strip_prefix('$'),
        _ => None,
    }
}

/// The columns that a part of a manifest uses.
pub(super) fn columns(node: &Node) -> Vec<&str> {
    match &node.value {
        Value::List(items) => items.iter().flat_map(columns).collect(),
        Value::Table(entries) => entries.iter().flat_map(|(_, node)| columns(node)).collect(),
        _ => column_of(node).into_iter().collect(),
    }
}

/// A part of a manifest with a row's values in it. Errors in them name the table's line and column.
pub(super) fn fill(node: &Node, table: &Table, row: &Row) -> Result<Node, FileError> {
    let value = match &node.value {
        Value::List(items) => {
            Value::List(items.iter().map(|item| fill(item, table, row)).collect::<Result<_, _>>()?)
        }
        Value::Table(entries) => {
            let filled =
                entries.iter().map(|(key, node)| Ok((key.clone(), fill(node, table, row)?)));
            Value::Table(filled.collect::<Result<_, FileError>>()?)
        }
        _ => {
            return column_of(node).map_or_else(|| Ok(node.clone()), |name| cell(name, table, row));
        }
    };
    Ok(Node { value, place: node.place.clone() })
}

fn cell(name: &str, table: &Table, row: &Row) -> Result<Node, FileError> {
    let column = table.column(name)?;
    let text = row.text(column)?;
    let value = match (row.as_number(column)?, text.to_lowercase().parse()) {
        (Some(number), _) => Value::Number(number),
        (_, Ok(flag)) => Value::Flag(flag),
        _ => Value::Text(text.into()),
    };
    Ok(Node {
        value,
        place: Place { source: table.file().into(), line: row.line(), key: name.into() },
    })
}
