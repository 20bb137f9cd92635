//! The leaderboard.

use anyhow::{Context, Result};
use sbn_eval::fit::{Candidate, Panel};
use sbn_eval::{AgentScore, Estimate, Predictor};
use sbn_report::{Cell, Page, Table, scores};

use super::{Contest, OURS, Test, with_interval};

/// These have published values, so they enter with those too.
const PUBLISHED: [&str; 4] = ["sampler", "ibl", "isaw", "bisaw"];
/// Who is fitted unless all are asked for: the paper's agent, and the quick ones that do well somewhere.
const CONTENDERS: [&str; 9] =
    [OURS, "random", "nrl", "ewa", "stewa", "hmp", "impulse", "delta", "qre"];
/// Quick rivals on single choices.
const CHOICE_RIVALS: [&str; 3] = ["delta:perseveration=fit", "wsls", "repeat"];

impl Contest<'_> {
    pub fn leaderboard(&self) -> Result<Page> {
        let mut page = Page::new("The leaderboard");
        page.text(format!(
            "Every score is out of sample, and lower is better. ± is half of a 95% interval, over games, folds or independent groups. \
             The difference from {OURS} is paired, so it is the sharper test. `defaults` means that nothing was fitted."
        ));
        for test in self.tests([12, 10])? {
            self.add_games(&mut page, &test)?;
        }
        if !self.tables.is_empty() {
            let table = self.choices()?;
            table.write_csv(&self.out.join("leaderboard-choices.csv"))?;
            page.heading("Next choices")
                .text("Log loss on people who were not fitted, in five folds.")
                .table(table);
        }
        self.finish(page, "leaderboard")
    }

    fn add_games(&self, page: &mut Page, test: &Test) -> Result<()> {
        let Test { dataset, protocol, .. } = test;
        let mut agents = Predictor::applicable(dataset);
        // Our own defaults were fitted on all games but the competition set.
        let is_unfitted =
            |name: &&str| PUBLISHED.contains(name) || (*name == OURS && !dataset.sets().is_empty());
        let unfitted: Vec<&str> =
            agents.iter().map(|agent| agent.request().card().name).filter(is_unfitted).collect();
        agents.retain(|agent| {
            self.arguments.full || CONTENDERS.contains(&agent.request().card().name)
        });
        for name in unfitted {
            agents.push(format!("{name}:defaults").parse()?);
        }
        let mut found = self.evaluate(test, &agents)?;
        found.agents.sort_by(|one, other| one.mean.total_cmp(&other.mean));
        let ours = found
            .agents
            .iter()
            .find(|score| score.agent == OURS)
            .context("sbn-plus was not scored")?;

        let (factor, unit) = scores::scale(dataset);
        let mut table = Table::new(["agent", unit, "±", "less sbn-plus", "± paired", "free"]);
        for score in &found.agents {
            let own = with_interval(
                Estimate { mean: score.mean, error: score.standard_error() },
                factor,
                2,
            );
            let gap = if score.agent == OURS {
                [Cell::Empty, Cell::Empty]
            } else {
                with_interval(score.difference(ours), factor, 2)
            };
            table.row(
                [score.agent.as_str().into()]
                    .into_iter()
                    .chain(own)
                    .chain(gap)
                    .chain([Cell::count(score.free.len())]),
            );
        }
        table.row([
            scores::SAMPLING_ERROR.into(),
            Cell::number(found.sampling_error.map(|error| factor * error), 2),
        ]);
        table.write_csv(&self.out.join(format!("leaderboard-{}.csv", dataset.name)))?;
        page.heading(&dataset.title)
            .text(format!("Agents are {protocol}. {}", dataset.note))
            .table(table);
        for warning in scores::warnings(dataset, &found) {
            page.warning(warning);
        }
        let rival = found.agents.iter().find(|score| !score.agent.starts_with(OURS));
        let scatters: Vec<_> = [ours]
            .into_iter()
            .chain(rival)
            .map(|score: &AgentScore| scores::scatter(dataset, score))
            .collect();
        found.agents.truncate(12);
        page.plots(
            [scores::ranking(dataset, &found)].into_iter().chain(scatters),
            "The best twelve, and the predictions of sbn-plus and of its best rival.",
        );
        page.text(format!("Data: {}", dataset.credit));
        Ok(())
    }

    fn choices(&self) -> Result<Table> {
        let mut table =
            Table::new(["trials", "agent", "log loss", "±", "less sbn-plus", "± paired"]);
        for (name, trials) in self.tables {
            let panel = Panel::new(trials, &[], None)?;
            let ours = self.hold_out(&panel, &OURS.parse()?)?;
            table.row([name.as_str().into(), OURS.into()].into_iter().chain(with_interval(
                ours.log_loss(),
                1.0,
                4,
            )));
            for rival in CHOICE_RIVALS {
                let tested = self.hold_out(&panel, &rival.parse::<Candidate>()?)?;
                let numbers = [tested.log_loss(), tested.difference(&ours)]
                    .map(|each| with_interval(each, 1.0, 4));
                table.row(
                    [name.as_str().into(), rival.into()]
                        .into_iter()
                        .chain(numbers.into_iter().flatten()),
                );
            }
        }
        Ok(table)
    }
}
