//! The results of a run, and the forms in which they are written.

mod junit;
mod text;

use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;
use syclone::Device;
use syclone::conform::{Case, Status};

pub use junit::junit;
pub use text::text;

#[derive(Serialize)]
pub struct DeviceReport {
    index: usize,
    name: String,
    platform: String,
    version: String,
    driver_version: String,
    cases: Vec<Record>,
}

#[derive(Serialize)]
pub struct Record {
    category: &'static str,
    name: String,
    #[serde(flatten)]
    status: Status,
    seconds: f64,
    /// The command that runs this case alone.
    repeat: String,
}

impl DeviceReport {
    pub fn new(index: usize, device: Device, cases: Vec<Record>) -> Self {
        let (info, platform) = (device.info().clone(), device.platform().info().name.clone());
        Self { index, name: info.name, platform, version: info.version, driver_version: info.driver_version, cases }
    }

    fn title(&self) -> String {
        format!("device {}: {} ({}, {})", self.index, self.name, self.platform, self.driver_version)
    }
}

impl Record {
    pub fn new(case: &Case, device_index: usize, status: Status, time: Duration) -> Self {
        let id = case.id();
        let repeat =
            format!("syclone conform --device {device_index} --exact {}", shlex::try_quote(&id).unwrap_or_default());
        Self { category: case.category, name: case.name.clone(), status, seconds: time.as_secs_f64(), repeat }
    }

    fn explanation(&self) -> String {
        format!("{}\nrepeat with: {}", self.status.details(), self.repeat)
    }
}

pub fn has_failure(reports: &[DeviceReport]) -> bool {
    reports.iter().flat_map(|report| &report.cases).any(|record| record.status.is_failure())
}

pub fn json(reports: &[DeviceReport], out: &mut dyn Write) -> io::Result<()> {
    let all = serde_json::json!({ "syclone": env!("CARGO_PKG_VERSION"), "passed": !has_failure(reports), "devices": reports });
    writeln!(out, "{all:#}")
}

/// Spells out the characters that would steer a terminal, or that XML can't hold.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: &str = "<a b=\"c\">&amp;]]> é";

    /// One case of each status, on a driver whose words are full of markup.
    fn reports() -> [DeviceReport; 1] {
        let statuses = [
            Status::Passed,
            Status::Skipped { reason: "no fp64".into() },
            Status::Failed { message: format!("{ODD}\0\x1b[2J") },
            Status::KnownFailure { message: "got 2".into(), reason: "rounds up".into() },
            Status::UnexpectedPass { reason: "rounds down".into() },
        ];
        let case = &syclone::conform::cases()[0];
        let cases = statuses.map(|status| Record::new(case, 0, status, Duration::ZERO)).into();
        let [name, platform, version, driver_version] = [ODD; 4].map(String::from);
        [DeviceReport { index: 0, name, platform, version, driver_version, cases }]
    }

    fn written(write: fn(&[DeviceReport], &mut dyn Write) -> io::Result<()>) -> String {
        let mut bytes = Vec::new();
        write(&reports(), &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn text_stays_text_in_xml() {
        let xml = written(junit);
        let document = roxmltree::Document::parse(&xml).unwrap();
        let find = |tag: &str| document.descendants().find(|node| node.has_tag_name(tag)).unwrap();
        assert!(find("testsuite").attribute("name").unwrap().contains(ODD));
        assert_eq!(
            ["tests", "failures", "skipped"].map(|name| find("testsuite").attribute(name).unwrap()),
            ["5", "1", "2"]
        );
        assert!(find("failure").text().unwrap().starts_with(&format!("{ODD}\\u{{0}}\\u{{1b}}[2J")));
        assert!(xml.contains("rounds up") && xml.contains("rounds down"));
    }

    #[test]
    fn json_keeps_every_character_and_status() {
        let all: serde_json::Value = serde_json::from_str(&written(json)).unwrap();
        let cases = all["devices"][0]["cases"].as_array().unwrap();
        let statuses: Vec<_> = cases.iter().map(|case| case["status"].as_str().unwrap()).collect();
        assert_eq!(statuses, ["passed", "skipped", "failed", "known_failure", "unexpected_pass"]);
        assert_eq!(cases[2]["message"], format!("{ODD}\0\x1b[2J"));
    }

    #[test]
    fn the_text_shows_all_but_plain_passes() {
        let text = text(&reports());
        for words in ["no fp64", ODD, "rounds up", "got 2", "rounds down", "1 known failure", "1 unexpected pass"] {
            assert!(text.contains(words), "{words} is not in {text}");
        }
    }
}
