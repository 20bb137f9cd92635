//! An agent that is written in Python, as a model like any other.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sbn_agents::{Card, Model, Outcomes, Parameter, Replay, Scale, Seat, agents, replay_in_seats};
use sbn_core::lanes::{LANES, Pack};
use sbn_core::names::hint;
use sbn_core::play::{Feedback, Information, PayoffTable, Setting};

use crate::refusal;
use crate::work::call_back;

/// 2,048 agents, for which NumPy's work outweighs its calls.
const MEMBERS: usize = 256;

#[derive(FromPyObject)]
pub struct Declared {
    default: f64,
    low: f64,
    high: f64,
    log: bool,
    fitted: bool,
    varies: bool,
    meaning: String,
}

struct Guest {
    card: &'static Card,
    needs: Feedback,
    /// From a setting and the parameters' values, it makes an object with `policy` and `learn`.
    start: Py<PyAny>,
}

/// A card lasts as long as the process.
fn lasting(text: String) -> &'static str {
    text.leak()
}

#[pyfunction]
pub fn register(
    name: String,
    rule: String,
    parameters: Vec<(String, Declared)>,
    needs: Vec<String>,
    start: Py<PyAny>,
) -> PyResult<()> {
    let parameter = |(name, Declared { default, low, high, log, fitted, varies, meaning }): (
        String,
        Declared,
    )| Parameter {
        domain: (low, high),
        search: (low, high),
        scale: if log { Scale::Logarithmic } else { Scale::Linear },
        fitted,
        estimated: fitted,
        varies,
        ..Parameter::share(lasting(name), lasting(meaning), default)
    };
    let need = |name: &String| {
        let known =
            Information::ALL.into_iter().find(|known| known.name() == name.replace('_', "-"));
        known.ok_or_else(|| {
            refusal(format!(
                "an agent cannot need `{name}`: {}",
                hint(name, Information::ALL.map(Information::name))
            ))
        })
    };
    let needs = needs.iter().map(need).collect::<PyResult<_>>()?;
    let (name, parameters) =
        (lasting(name), Vec::from_iter(parameters.into_iter().map(parameter)).leak());
    let card = Box::leak(Box::new(Card {
        name,
        title: name,
        rule: lasting(rule),
        source: "Python",
        parameters,
    }));
    agents::add(Arc::new(Guest { card, needs, start })).map_err(refusal)
}

/// Packs that run member by member, as rows of `width` numbers for each agent.
fn rows<'py>(
    python: Python<'py>,
    packs: &[Pack],
    width: usize,
) -> Option<Bound<'py, PyArray1<f64>>> {
    let numbers = packs
        .chunks(width.max(1))
        .flat_map(|own| (0..LANES).flat_map(move |lane| own.iter().map(move |pack| pack.0[lane])));
    let mut all = Vec::with_capacity(packs.len() * LANES);
    numbers.for_each(|number| all.push(number));
    (!packs.is_empty()).then(|| PyArray1::from_vec(python, all))
}

impl Model for Guest {
    fn card(&self) -> &'static Card {
        self.card
    }

    fn needs(&self) -> Feedback {
        self.needs
    }

    fn reads(&self) -> Feedback {
        self.needs
    }

    fn best_members(&self) -> usize {
        MEMBERS
    }

    fn seat(&self, setting: &Setting, members: &[&[Pack]]) -> Box<dyn Seat> {
        let agents = call_back(|python| {
            let table = |table: &Option<Arc<PayoffTable>>| {
                table.as_ref().map(|table| Vec::from_iter(table.by_profile().map(<[f64]>::to_vec)))
            };
            let known = PyDict::new(python);
            known.set_item("count", members.len() * LANES)?;
            known.set_item("actions", setting.actions.count())?;
            known.set_item("rounds", setting.rounds)?;
            known.set_item("other_players", setting.other_players)?;
            known.set_item("others_profiles", setting.others_profiles)?;
            known.set_item("payoff_range", setting.payoff_range)?;
            known.set_item("mean_payoff", setting.mean_payoff)?;
            for (key, needed, shown) in [
                ("own_table", Information::OwnTable, &setting.own_table),
                ("others_table", Information::OthersTable, &setting.others_table),
            ] {
                known.set_item(key, self.needs.has(needed).then(|| table(shown)).flatten())?;
            }
            self.start
                .call1(python, (known, rows(python, &members.concat(), self.card.parameters.len())))
        });
        Box::new(Batch { agents, actions: setting.actions, needs: self.needs })
    }

    fn replay(&self, replay: Replay<'_>) -> Vec<Pack> {
        self.replay_all(vec![replay]).swap_remove(0)
    }

    fn replay_all(&self, replays: Vec<Replay<'_>>) -> Vec<Vec<Pack>> {
        replay_in_seats(self, replays)
    }
}

struct Batch {
    agents: Py<PyAny>,
    actions: sbn_core::play::Actions,
    needs: Feedback,
}

impl Seat for Batch {
    fn draws(&self) -> usize {
        0
    }

    fn policies(&mut self, _: &[Pack], probabilities: &mut [Pack]) {
        let actions = self.actions.count();
        call_back(|python| {
            let found = self.agents.bind(python).call_method0("policy")?;
            let found: PyReadonlyArray1<f64> = found.extract()?;
            for (own, rows) in probabilities
                .chunks_mut(actions)
                .zip(found.as_slice()?.chunks_exact(actions * LANES))
            {
                for (action, pack) in own.iter_mut().enumerate() {
                    pack.0 = std::array::from_fn(|lane| rows[lane * actions + action]);
                }
            }
            Ok(())
        });
    }

    fn learn(&mut self, outcomes: &Outcomes<'_>) {
        let channels = [
            (Information::Forgone, outcomes.forgone, self.actions.count()),
            (Information::OthersActions, outcomes.others_actions, 1),
            (Information::OthersPayoffs, outcomes.others_payoffs, 1),
        ];
        // As for any agent, a round that lacks something it needs teaches it nothing.
        if channels
            .iter()
            .any(|(information, packs, _)| self.needs.has(*information) && packs.is_empty())
        {
            return;
        }
        let taken = Vec::from_iter(
            outcomes
                .choices
                .iter()
                .map(|choices| Pack(choices.0.map(|choice| self.actions.option(choice)))),
        );
        call_back(|python| {
            let [forgone, profiles, theirs] = channels.map(|(information, packs, width)| {
                rows(python, if self.needs.has(information) { packs } else { &[] }, width)
            });
            let seen = (
                rows(python, &taken, 1),
                rows(python, outcomes.payoffs, 1),
                forgone,
                profiles,
                theirs,
            );
            self.agents.call_method1(python, "learn", seen).map(drop)
        });
    }
}
