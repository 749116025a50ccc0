//! The report for a terminal: what did not simply pass, then a table of category by device.

use std::collections::{BTreeMap, BTreeSet};

use syclone::conform::Status;

use super::{DeviceReport, Record};

pub fn text(reports: &[DeviceReport]) -> String {
    reports.iter().map(details).chain([table(reports)]).collect::<Vec<_>>().join("\n")
}

fn details(report: &DeviceReport) -> String {
    let (mut skips, mut notes) = (BTreeMap::<&str, usize>::new(), String::new());
    for record @ Record { category, name, status, .. } in &report.cases {
        match status {
            Status::Passed => {}
            Status::Skipped { reason } => *skips.entry(reason).or_default() += 1,
            _ => {
                let explanation = record.explanation().replace('\n', "\n    ");
                notes += &format!("  {}: {category}::{name}\n    {explanation}\n", status.label());
            }
        }
    }
    let skips: String = skips.iter().map(|(reason, count)| format!("  {count} skipped: {reason}\n")).collect();
    format!("{}\n{skips}{notes}", report.title())
}

fn table(reports: &[DeviceReport]) -> String {
    let row = |title: &str, cell: &dyn Fn(&DeviceReport) -> String| {
        std::iter::once(title.to_owned()).chain(reports.iter().map(cell)).collect::<Vec<_>>()
    };
    let categories: BTreeSet<&str> =
        reports.iter().flat_map(|report| &report.cases).map(|case| case.category).collect();
    let mut rows = vec![row("category", &|report| format!("device {}", report.index))];
    for category in categories {
        rows.push(row(category, &|report| tally(report.cases.iter().filter(|case| case.category == category))));
    }
    rows.push(row("total", &|report| tally(report.cases.iter())));

    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}   ", width(column)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Such as `12 passed, 1 skipped`.
fn tally<'a>(records: impl Iterator<Item = &'a Record>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for Record { status, .. } in records {
        *counts.entry((*status != Status::Passed, status.label())).or_default() += 1;
    }
    counts.iter().map(|((_, label), count)| format!("{count} {label}")).collect::<Vec<_>>().join(", ")
}
