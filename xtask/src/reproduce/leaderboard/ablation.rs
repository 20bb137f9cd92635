//! `sbn-plus` without each of its parts, fitted afresh.

use anyhow::Result;
use sbn_eval::Predictor;
use sbn_eval::fit::Panel;
use sbn_report::{Cell, Page, Table, scores};

use super::{Contest, OURS, with_interval};

/// Each is the parameter that is held at 0.
const PARTS: [&str; 11] = [
    "precision",
    "foresight",
    "inertia",
    "reaction",
    "curiosity",
    "habit",
    "routine",
    "imitation",
    "recency",
    "spread",
    "drift",
];

impl Contest<'_> {
    pub fn ablation(&self) -> Result<Page> {
        let agents: Vec<String> =
            [OURS.into()].into_iter().chain(PARTS.map(|part| format!("{OURS}:{part}=0"))).collect();
        let mut page = Page::new("sbn-plus without each part");
        page.text(
            "The first row is the whole model's loss out of sample. Each other row is what is added to it when one parameter is \
             held at 0 and the rest are fitted again. ± is half of a paired 95% interval.",
        );
        let predictors =
            agents.iter().map(|agent| agent.parse()).collect::<Result<Vec<Predictor>, _>>()?;
        let mut columns = Vec::new();
        for test in self.tests([3, 3])?.into_iter().take(if self.arguments.full { 3 } else { 1 }) {
            let (found, (factor, unit)) =
                (self.evaluate(&test, &predictors)?.agents, scores::scale(&test.dataset));
            let gaps = found[1..]
                .iter()
                .map(|score| with_interval(score.difference(&found[0]), factor, 2));
            let whole = [Cell::number(factor * found[0].mean, 2), Cell::Empty];
            columns.push((test.dataset.name.clone(), [whole].into_iter().chain(gaps).collect()));
            page.text(format!("{}: {unit}, {}.", test.dataset.name, test.protocol));
        }
        self.add_table(&mut page, "games", &columns)?;

        columns.clear();
        for (name, trials) in self.tables {
            let panel = Panel::new(trials, &[], None)?;
            let tested = agents.iter().map(|agent| self.hold_out(&panel, &agent.parse()?));
            let tested = tested.collect::<Result<Vec<_>>>()?;
            let gaps = tested[1..]
                .iter()
                .map(|each| with_interval(each.difference(&tested[0]), 1000.0, 1));
            let whole = [Cell::number(1000.0 * tested[0].log_loss().mean, 1), Cell::Empty];
            columns.push((name.clone(), [whole].into_iter().chain(gaps).collect()));
        }
        if !columns.is_empty() {
            page.heading("Next choices")
                .text("Log loss x 1000 on people who were not fitted, in five folds.");
            self.add_table(&mut page, "choices", &columns)?;
        }
        self.finish(page, "ablation")
    }

    fn add_table(
        &self,
        page: &mut Page,
        name: &str,
        columns: &[(String, Vec<[Cell; 2]>)],
    ) -> Result<()> {
        let headings = columns.iter().flat_map(|(name, _)| [name.as_str(), "±"]);
        let mut table = Table::new(["without"].into_iter().chain(headings));
        for (row, part) in ["nothing"].into_iter().chain(PARTS).enumerate() {
            table.row(
                [part.into()]
                    .into_iter()
                    .chain(columns.iter().flat_map(|(_, cells)| cells[row].clone())),
            );
        }
        table.write_csv(&self.out.join(format!("ablation-{name}.csv")))?;
        page.table(table);
        Ok(())
    }
}
