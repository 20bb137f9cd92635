//! Users' text stays text, and odd data still make a plot.

use sbn_report::{Axis, Cell, Mark, Page, Plot, Series, Table, short};

#[test]
fn labels_cannot_become_markup_or_terminal_codes() {
    let label = "<script>\u{1b}[2J&";
    let axis = Axis { names: vec![label.into()], ..Axis::new(label) };
    let plot = Plot {
        title: label.into(),
        x: axis.clone(),
        y: axis,
        series: vec![Series::new(label, 0, Mark::Dots(vec![(0.0, 0.0, 0.1)]))],
    };
    assert_eq!(plot.to_svg().matches("&lt;script&gt; [2J&amp;").count(), 6);
    let mut table = Table::new([label]);
    table.row([Cell::from(label)]);
    let mut page = Page::new(label);
    page.heading(label).text(label).warning(label).table(table).plots([plot], label);
    assert!(!page.to_html().contains("<script") && !page.to_text().contains('\u{1b}'));
}

#[test]
fn flat_empty_tiny_and_huge_data_are_plotted() {
    for values in
        [&[][..], &[0.0], &[1e15, 1e15], &[1e15, 1e15 + 1.0], &[-1e-300, 1e-300], &[-1e15, 1e15]]
    {
        let line = Mark::Line(values.iter().map(|&value| (value, value, 0.0)).collect());
        let svg = Plot { series: vec![Series::new("a", 0, line)], ..Plot::default() }.to_svg();
        assert!(svg.trim_end().ends_with("</svg>") && !svg.contains("NaN"), "{values:?}");
    }
}

#[test]
fn short_numbers_have_three_digits() {
    assert_eq!(
        [2.8284, 4.0, -0.0, 0.0078125, 1234.0, 2.2e-16].map(short),
        ["2.83", "4", "0", "0.00781", "1230", "2.2e-16"]
    );
}
