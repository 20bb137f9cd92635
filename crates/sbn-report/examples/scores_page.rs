//! Scores two agents on the gambles, prints the table, and writes a page with a plot.

use sbn_eval::{Dataset, EvalError, Evaluation, Monitor};
use sbn_report::{Page, scores};

fn main() -> Result<(), EvalError> {
    let dataset = Dataset::open("technion")?;
    let found =
        Evaluation::default().run(&dataset, &["random".parse()?, "hmp".parse()?], Monitor::NONE)?;
    let mut page = Page::new(&dataset.title);
    page.table(scores::table(&dataset, &found))
        .plots([scores::ranking(&dataset, &found)], &dataset.credit);

    let path = std::env::temp_dir().join("sbn-scores.html");
    page.write_html(&path)?;
    println!("{}\nThe plot is in {}", page.to_text(), path.display());
    Ok(())
}
