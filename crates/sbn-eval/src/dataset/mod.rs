//! What people did in a set of games. `docs/formats.md` describes the files.

mod manifest;
mod template;

use std::path::{Path, PathBuf};

pub(crate) use manifest::read_measure;
use sbn_core::names::hint;
use sbn_datasets::{DATASETS, Files};
use sbn_files::{FileError, Table};
use sbn_games::Game;
use sbn_games::document::Node;

use crate::{Estimate, EvalError, GroupStatistics, Summary};

/// Games with the behaviour statistics of the people who played them.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// Its name, or its path.
    pub name: String,
    /// What it is, in a line.
    pub title: String,
    /// Whose data they are.
    pub credit: String,
    /// What a reader of the results should know.
    pub note: String,
    /// How predictions are scored.
    pub score: Score,
    /// The rounds in a block; by default all of them.
    pub block: Option<usize>,
    /// Its games, in the order of its table.
    pub experiments: Vec<Experiment>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
}

/// One game and how people played it.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// Its name, unique in the dataset. It also names the game's random streams.
    pub name: String,
    /// The set that it belongs to, if the dataset has sets.
    pub set: Option<String>,
    /// The game.
    pub game: Game,
    /// What was observed.
    pub statistics: Vec<Statistic>,
}

/// One observed number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistic {
    /// What was measured.
    pub measure: Measure,
    /// Of which role.
    pub role: usize,
    /// In which block, from 0.
    pub block: usize,
    /// Its value.
    pub observed: f64,
    /// The variance of that value from the sampling of people.
    pub error_variance: Option<f64>,
}

/// A kind of behaviour statistic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The share of choices of this action.
    Rate(usize),
    /// On an interval, the mean amount.
    Amount,
    /// The mean payoff.
    Efficiency,
    /// The share of choices that differ from the last.
    Alternation,
}

impl Measure {
    /// What it is, in words, for a role of a game: such as `row up rate`.
    pub fn describe(self, game: &Game, role: usize) -> String {
        let role = &game.roles()[role];
        let measure = match self {
            Self::Rate(action) => format!("{} rate", role.actions[action]),
            Self::Amount => "amount".into(),
            Self::Efficiency => "efficiency".into(),
            Self::Alternation => "alternation".into(),
        };
        if game.roles().len() > 1 { format!("{} {measure}", role.name) } else { measure }
    }

    /// Its value in a block of a simulation, if that has one.
    pub fn of(self, group: &GroupStatistics) -> Option<Estimate> {
        match self {
            Self::Rate(action) => group.rates.get(action).copied(),
            Self::Amount => group.amount,
            Self::Efficiency => Some(group.efficiency),
            Self::Alternation => group.alternation,
        }
    }
}

/// How far predictions are from the observations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    /// The mean squared deviation.
    Msd,
    /// The mean of each squared deviation over its error variance.
    Nmsd,
}

impl Score {
    /// `MSD` or `NMSD`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Msd => "MSD",
            Self::Nmsd => "NMSD",
        }
    }

    fn weigh(self, square: f64, statistic: &Statistic) -> f64 {
        match self {
            Self::Msd => square,
            Self::Nmsd => square / statistic.error_variance.unwrap_or(f64::NAN),
        }
    }

    /// The score of a prediction for each statistic of an experiment.
    pub fn of(self, experiment: &Experiment, predicted: &[f64]) -> f64 {
        let terms = experiment.statistics.iter().zip(predicted);
        terms
            .map(|(statistic, value)| self.weigh((value - statistic.observed).powi(2), statistic))
            .sum::<f64>()
            / predicted.len() as f64
    }

    /// Numbers whose squares add up to that score.
    pub(crate) fn residuals(
        self,
        experiment: &Experiment,
        predicted: &[f64],
    ) -> impl Iterator<Item = f64> {
        experiment.statistics.iter().zip(predicted).map(move |(statistic, value)| {
            (value - statistic.observed)
                * self.weigh(1.0 / predicted.len() as f64, statistic).sqrt()
        })
    }

    /// The score that a perfect model would expect, if the error variances are known.
    pub fn sampling_error(self, experiment: &Experiment) -> Option<f64> {
        let terms = experiment
            .statistics
            .iter()
            .map(|statistic| Some(self.weigh(statistic.error_variance?, statistic)));
        Some(terms.sum::<Option<f64>>()? / experiment.statistics.len() as f64)
    }
}

impl Experiment {
    /// A simulation's value of each statistic; not a number for one that it lacks.
    pub fn predictions(&self, summary: &Summary) -> Vec<f64> {
        let predict = |statistic: &Statistic| {
            statistic.measure.of(summary.blocks.get(statistic.block)?.groups.get(statistic.role)?)
        };
        self.statistics
            .iter()
            .map(|statistic| predict(statistic).map_or(f64::NAN, |estimate| estimate.mean))
            .collect()
    }

    /// What a statistic measures, in words, such as `row up rate`.
    pub fn describe(&self, statistic: &Statistic) -> String {
        statistic.measure.describe(&self.game, statistic.role)
    }
}

impl Dataset {
    /// The name of a dataset's manifest in its folder.
    pub const MANIFEST: &'static str = "dataset.toml";

    /// A built-in dataset by its name, or a user's by its path.
    pub fn open(name: &str) -> Result<Self, EvalError> {
        match DATASETS.iter().find(|files| files.name.eq_ignore_ascii_case(name)) {
            Some(files) => Self::from_text(files),
            None if Path::new(name).exists() => Self::read(Path::new(name)),
            None => Err(EvalError::UnknownDataset {
                name: name.into(),
                hint: hint(name, DATASETS.iter().map(|files| files.name)),
            }),
        }
    }

    /// A dataset from the text of its two files.
    pub fn from_text(files: &Files) -> Result<Self, EvalError> {
        let manifest = Node::parse(files.manifest, &format!("{}/{}", files.name, Self::MANIFEST))?;
        manifest::read(files.name, &manifest, |name, columns| {
            Table::parse(files.games, &format!("{}/{name}", files.name), columns)
        })
    }

    /// Reads a manifest, or the one in a folder, and the table that it names.
    pub fn read(path: &Path) -> Result<Self, EvalError> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")) {
            let problem = format!(
                "a table alone does not say what the games are; give the `{}` that names it",
                Self::MANIFEST
            );
            return Err(FileError::about(path, problem).into());
        }
        let mut files = vec![if path.is_dir() { path.join(Self::MANIFEST) } else { path.into() }];
        let manifest =
            Node::parse(&sbn_files::read_text(&files[0], 8)?, &files[0].display().to_string())?;
        let dataset = manifest::read(&path.display().to_string(), &manifest, |name, columns| {
            files.push(files[0].parent().unwrap_or(Path::new("")).join(name));
            Table::read(&files[1], columns)
        })?;
        Ok(Self { files, ..dataset })
    }

    /// The names of its sets, in order of appearance.
    pub fn sets(&self) -> Vec<&str> {
        let mut seen = std::collections::HashSet::new();
        self.experiments
            .iter()
            .filter_map(|experiment| experiment.set.as_deref())
            .filter(|set| seen.insert(*set))
            .collect()
    }
}
