//! `sbn qre trace`

use std::path::PathBuf;

use anyhow::Result;
use sbn_qre::Game;
use sbn_qre::logit::{Branch, Equilibrium, Path};
use sbn_report::equilibria::{self, six_digits};
use sbn_report::{Page, short};
use serde_json::{Value, json};

use super::{show, source, timed};
use crate::Common;

/// How many points of the branch a table shows, besides the last.
const SHOWN: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sbn qre trace games/bend-back.nfg --report branch.html
  sbn qre trace kuhn --to 100 --out branch.csv")]
pub struct Arguments {
    #[arg(help = source::HELP)]
    game: PathBuf,
    /// Stop on first reaching this precision [default: go on to the Nash limit]
    #[arg(long, value_name = "X", alias = "precision", allow_negative_numbers = true)]
    to: Option<f64>,
    /// Also write a row for each point and action
    #[arg(long, value_name = "OUT.csv")]
    out: Option<PathBuf>,
    /// Also write a page with plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let game = source::open(&arguments.game, common.seed)?;
    common.check_outputs(&[&arguments.out, &arguments.report], &[&arguments.game])?;
    let (path, seconds) = timed(common, "tracing", || Branch::new(&game).path(arguments.to))?;
    let title = format!(
        "{}: the principal branch of the {}",
        source::title(&game, &arguments.game),
        show::model(&game).replace("Logit", "logit").replace("Agent", "agent")
    );

    if let Some(file) = &arguments.out {
        write_points(file, &game, &path)?;
    }
    if let Some(file) = &arguments.report {
        let mut report = Page::new(&title);
        let caption = "The probability of each action where it visibly changes, at up to 12 information sets.";
        report.plots(equilibria::branch_plots(&game, &path), caption);
        describe(report, &game, &path, seconds, show::REPORT_ROWS).write_html(file)?;
    }
    common.print(
        || to_json(&game, &path, seconds),
        || describe(Page::new(&title), &game, &path, seconds, show::TERMINAL_ROWS),
    )
}

/// Points at which play has gone equal parts of its way, and the last.
fn landmarks(path: &Path) -> Vec<&Equilibrium> {
    let strides = path.points.windows(2).map(|pair| {
        pair[0]
            .profile
            .iter()
            .zip(&pair[1].profile)
            .map(|(from, to)| (to - from).abs())
            .sum::<f64>()
    });
    let gone: Vec<f64> = strides
        .scan(0.0, |gone, stride| {
            *gone += stride;
            Some(*gone)
        })
        .collect();
    let whole = gone.last().copied().unwrap_or(0.0);
    let part = |part: usize| {
        1 + gone.partition_point(|&gone| gone < whole * part as f64 / (SHOWN + 1) as f64)
    };
    let mut places: Vec<usize> =
        (1..=SHOWN).map(part).chain([gone.len()]).map(|place| place.min(gone.len())).collect();
    places.dedup();
    places.into_iter().filter_map(|place| path.points.get(place)).collect()
}

fn describe(mut page: Page, game: &Game, path: &Path, seconds: f64, rows: usize) -> Page {
    let column = |point: &'_ Equilibrium| format!("precision {}", short(point.precision));
    let mut columns: Vec<_> =
        landmarks(path).into_iter().map(|point| (column(point), &point.profile[..], 4)).collect();
    if let Some(last) = columns.last_mut().filter(|_| path.at_limit) {
        last.0 = "Nash limit".into();
    }
    show::add_table(&mut page, game, &columns, rows);
    page.text(equilibria::events(game, &path.events));
    if let Some(last) = path.points.last() {
        page.text(format!(
            "{} points in {} s. The last is at precision {}, where a best response gains at most {}.",
            path.points.len(), short(seconds), six_digits(last.precision), short(last.regret)
        ));
    }
    if let Some(cause) = &path.stalled {
        page.warning(format!("The trace is incomplete, because {cause}."));
    }
    page
}

fn write_points(file: &std::path::Path, game: &Game, path: &Path) -> Result<()> {
    Ok(sbn_files::write_csv(file, |csv| {
        csv.row(
            [&["point", "precision"], equilibria::action_columns(game), &["probability"]].concat(),
        )?;
        for (point, number) in path.points.iter().zip(1..) {
            for ((infoset, action), probability) in equilibria::actions(game).zip(&point.profile) {
                csv.number(number)?;
                csv.number(point.precision)?;
                for cell in equilibria::action_cells(game, infoset, action) {
                    csv.text(&cell.to_string())?;
                }
                csv.number(probability)?;
                csv.end_row()?;
            }
        }
        Ok(())
    })?)
}

fn to_json(game: &Game, path: &Path, seconds: f64) -> Value {
    let point = |point: &Equilibrium| json!({ "precision": point.precision, "profile": show::profile(game, &point.profile), "residual": point.residual, "regret": point.regret });
    let stop = match path {
        Path { stalled: Some(_), .. } => "stalled",
        Path { at_limit: true, .. } => "nash-limit",
        _ => "precision-reached",
    };
    show::merged([
        json!({ "model": show::model(game) }),
        show::names(game).into(),
        Value::from_iter([("points", path.points.iter().map(point).collect::<Value>())]),
        json!({
            "events": show::events(game, &path.events),
            "limit": path.points.last().filter(|_| path.at_limit).map(point),
            "stop": stop,
            "warnings": Vec::from_iter(path.stalled.as_ref().map(ToString::to_string)),
            "seconds": seconds,
        }),
    ])
}
