//! `sbn datasets`

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use sbn_core::names::hint;
use sbn_datasets::{DATASETS, TEMPLATES};
use sbn_eval::{Dataset, Predictor};
use sbn_files::FileError;
use sbn_report::{Cell, Page, Table};
use serde_json::json;

use crate::Common;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sbn datasets\n  sbn datasets --copy table-6 --to my-data")]
pub struct Arguments {
    /// Copy a dataset, or the empty template `table-6` or `table-7`, to start your own from
    #[arg(long, value_name = "NAME", requires = "to")]
    copy: Option<String>,
    /// The folder to copy it to
    #[arg(long, value_name = "FOLDER", requires = "copy")]
    to: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    if let (Some(name), Some(folder)) = (&arguments.copy, &arguments.to) {
        return copy(name, folder, common);
    }
    let datasets: Vec<Dataset> =
        DATASETS.iter().map(Dataset::from_text).collect::<Result<_, _>>()?;
    let agents = |dataset: &Dataset| {
        Predictor::applicable(dataset)
            .iter()
            .map(|each| each.request().to_string())
            .collect::<Vec<_>>()
    };
    let describe = |dataset: &Dataset| {
        let Dataset { name, title, credit, note, score, experiments, .. } = dataset;
        json!({
            "name": name, "title": title, "credit": credit, "note": note, "score": score.name(),
            "games": experiments.len(), "sets": dataset.sets(), "agents": agents(dataset),
        })
    };
    let templates: Vec<_> = TEMPLATES.iter().map(|files| files.name).collect();
    let page = || {
        let (mut page, mut table) =
            (Page::new("Datasets"), Table::new(["dataset", "games", "score", "sets", "title"]));
        for dataset @ Dataset { name, title, score, experiments, .. } in &datasets {
            table.row([
                name.into(),
                Cell::count(experiments.len()),
                score.name().into(),
                dataset.sets().join(", ").into(),
                title.into(),
            ]);
        }
        page.table(table);
        for dataset in &datasets {
            page.text(format!(
                "{}: {} {} Agents: {}.",
                dataset.name,
                dataset.credit,
                dataset.note,
                agents(dataset).join(" ")
            ));
        }
        page.text(format!("Empty templates for the paper's other data: {}. Use `sbn datasets --copy NAME --to FOLDER`.", templates.join(", ")));
        page
    };
    common.print(|| json!({ "datasets": datasets.iter().map(describe).collect::<Vec<_>>(), "templates": templates }),
        page,
    )
}

fn copy(name: &str, folder: &Path, common: &Common) -> Result<()> {
    let known = || DATASETS.iter().chain(TEMPLATES);
    let files = (known().find(|files| files.name.eq_ignore_ascii_case(name))).ok_or_else(|| {
        anyhow!("unknown dataset `{name}`: {}", hint(name, known().map(|files| files.name)))
    })?;
    let copies =
        [(folder.join(Dataset::MANIFEST), files.manifest), (folder.join("games.csv"), files.games)];
    for (path, _) in &copies {
        ensure!(!path.exists(), "{} exists already; name another folder", path.display());
    }
    std::fs::create_dir_all(folder).map_err(FileError::io("create", folder))?;
    for (path, text) in &copies {
        sbn_files::write_whole(path, |file| file.write_all(text.as_bytes()))?;
    }
    let written = copies.map(|(path, _)| path.display().to_string());
    common.print(
        || json!({ "written": written }),
        || Page::new(format!("Wrote {}", written.join(" and "))),
    )
}
