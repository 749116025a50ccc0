//! A trace as a Graphviz graph.

use std::sync::Arc;

use super::record::{Record, edges};
use crate::Device;

/// Graphviz refuses a very long label, and a replay can have thousands of transfers.
const MOST_LISTED: usize = 8;
const HOST_COLOUR: &str = "#e6e6e6";
const COLOURS: [&str; 6] = ["#a6cee3", "#b2df8a", "#fdbf6f", "#cab2d6", "#fb9a99", "#ffff99"];

pub fn render(records: &[Arc<Record>]) -> String {
    let mut lines = vec![
        "digraph syclone {".to_owned(),
        "  ranksep=0.3".to_owned(),
        r#"  node [shape=box style="rounded,filled" fontname=Helvetica fontsize=11 height=0.3]"#.to_owned(),
        "  edge [fontname=Helvetica fontsize=9 color=gray40 arrowsize=0.7]".to_owned(),
    ];
    let mut devices: Vec<Device> = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let colour = record.device.map_or(HOST_COLOUR, |device| {
            if !devices.contains(&device) {
                devices.push(device);
            }
            COLOURS[devices.iter().position(|known| *known == device).unwrap_or(0) % COLOURS.len()]
        });
        let details = record.details.lock();
        let border = if details.failed { " color=red penwidth=3" } else { "" };
        // As nodes of their own, transfers would crowd out the commands.
        let (listed, rest) = details.transfers.split_at(details.transfers.len().min(MOST_LISTED));
        let more = (!rest.is_empty()).then(|| format!("\n(and {} more)", rest.len()));
        let transfers = listed.iter().map(|(label, _)| format!("\n({label})")).chain(more);
        let label = quote(&transfers.fold(record.name.clone(), |label, line| label + &line));
        lines.push(format!("  c{index} [label={label} fillcolor=\"{colour}\"{border}]"));
    }
    // The space keeps a label off its line.
    let edge = |(from, to, label)| format!("  c{from} -> c{to} [label={}]", quote(&format!(" {label}")));
    lines.extend(edges(records).into_iter().map(edge));
    for (index, (device, colour)) in devices.iter().zip(COLOURS.iter().cycle()).enumerate() {
        lines.push(format!(
            "  d{index} [label={} shape=note style=filled fillcolor=\"{colour}\"]",
            quote(device.name())
        ));
    }
    lines.push("}\n".to_owned());
    lines.join("\n")
}

/// Graphviz reads escapes and HTML entities inside a string, so neither may get through.
fn quote(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        '&' => "&amp;".to_owned(),
        '\n' => "\\n".to_owned(),
        _ if character.is_control() => " ".to_owned(),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
