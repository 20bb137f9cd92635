//! `sbn qre convert` and `sbn qre games`

use std::path::PathBuf;

use anyhow::{Result, bail};
use sbn_qre::builtin::{Builtin, GAMES};
use sbn_report::Page;
use serde_json::{Value, json};

use super::source;
use crate::Common;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sbn qre convert games/matrix.toml matrix.nfg
  sbn qre convert leduc leduc.efg")]
pub struct Convert {
    #[arg(help = source::HELP)]
    game: PathBuf,
    /// The file to write. Any game can be an .efg, and a table also an .nfg
    #[arg(value_name = "OUT.nfg|OUT.efg")]
    out: PathBuf,
}

pub fn convert(Convert { game: path, out }: &Convert, common: &Common) -> Result<()> {
    let game = source::open(path, common.seed)?;
    sbn_files::check_output(out, &[path])?;
    let text = if source::has_extension(out, "nfg") {
        game.to_nfg()?
    } else if source::has_extension(out, "efg") {
        game.to_efg()?
    } else {
        bail!("{}: the name must end in .nfg or .efg", out.display());
    };
    sbn_files::write_whole(out, |file| file.write_all(text.as_bytes()))?;
    let name = out.display().to_string();
    common.print(|| json!({ "file": name }), || Page::new(format!("Wrote {name}.")))
}

pub fn list(common: &Common) -> Result<()> {
    let describe = |Builtin { name, rules, source, parameters, .. }: &Builtin| {
        let parameters = parameters.iter().map(
            |size| json!({ "name": size.name, "default": size.default, "domain": size.range }),
        );
        json!({ "name": name, "rules": rules, "source": source, "parameters": parameters.collect::<Value>() })
    };
    let page = || {
        let mut page = Page::new("Built-in games");
        for game in GAMES {
            let sizes: Vec<String> = game
                .parameters
                .iter()
                .map(|size| format!("{}={}", size.name, size.default))
                .collect();
            page.heading(if sizes.is_empty() {
                game.name.into()
            } else {
                format!("{}:{}", game.name, sizes.join(","))
            });
            page.text(format!("{} Source: {}.", game.rules, game.source));
        }
        page
    };
    common.print(|| json!({ "games": GAMES.iter().map(describe).collect::<Value>() }), page)
}
