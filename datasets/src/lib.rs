//! The text of the datasets built into `sbn`. `sbn_eval::Dataset` reads them as it reads a user's.
//!
//! The figures belong to the experimenters named in each dataset's `credit`.
//!
//! ```
//! let technion = sbn_datasets::DATASETS[0];
//! assert_eq!(technion.games.lines().count(), 1 + 120);
//! ```

/// The two files of a dataset.
#[derive(Clone, Copy, Debug)]
pub struct Files {
    /// Its name.
    pub name: &'static str,
    /// `dataset.toml`
    pub manifest: &'static str,
    /// `games.csv`
    pub games: &'static str,
}

macro_rules! files {
    ($folder:literal, $name:literal) => {
        Files {
            name: $name,
            manifest: include_str!(concat!($folder, $name, "/dataset.toml")),
            games: include_str!(concat!($folder, $name, "/games.csv")),
        }
    };
}

/// Results of experiments on people.
pub const DATASETS: &[Files] =
    &[files!("../", "technion"), files!("../", "selten-chmura"), files!("../", "el-farol")];

/// The protocols of the paper's Tables 6 and 7, whose data could not be obtained, with no rows.
pub const TEMPLATES: &[Files] =
    &[files!("../templates/", "table-6"), files!("../templates/", "table-7")];
