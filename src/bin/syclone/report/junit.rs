//! JUnit XML: a suite for each device, and a class for each category.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use syclone::conform::Status;

use super::{DeviceReport, Record, printable};

type Xml<'a> = Writer<&'a mut dyn Write>;

pub fn junit(reports: &[DeviceReport], out: &mut dyn Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attribute(("name", "syclone conform"))
        .write_inner_content(|xml| reports.iter().try_for_each(|report| suite(xml, report)))?;
    writeln!(xml.get_mut())
}

/// The element that tells of a status. JUnit has no expected failure, so that counts as a skip.
fn element(status: &Status) -> Option<&'static str> {
    match status {
        Status::Passed => None,
        Status::Failed { .. } => Some("failure"),
        Status::Skipped { .. } | Status::KnownFailure { .. } => Some("skipped"),
        Status::UnexpectedPass { .. } => Some("system-out"),
    }
}

fn suite(xml: &mut Xml<'_>, report: &DeviceReport) -> io::Result<()> {
    let count = |name| report.cases.iter().filter(|record| element(&record.status) == Some(name)).count().to_string();
    let seconds: f64 = report.cases.iter().map(|record| record.seconds).sum();
    xml.create_element("testsuite")
        .with_attributes([
            ("name", &*printable(&report.title())),
            ("tests", &report.cases.len().to_string()),
            ("failures", &count("failure")),
            ("errors", "0"),
            ("skipped", &count("skipped")),
            ("time", &format!("{seconds:.3}")),
        ])
        .write_inner_content(|xml| report.cases.iter().try_for_each(|record| case(xml, report.index, record)))?;
    Ok(())
}

fn case(xml: &mut Xml<'_>, device_index: usize, record: &Record) -> io::Result<()> {
    let case = xml.create_element("testcase").with_attributes([
        ("classname", &*format!("device{device_index}.{}", record.category)),
        ("name", &record.name),
        ("time", &format!("{:.3}", record.seconds)),
    ]);
    let Some(name) = element(&record.status) else { return case.write_empty().map(drop) };
    let explanation = printable(&record.explanation());
    let summary = explanation.lines().next().filter(|_| name != "system-out");
    case.write_inner_content(|xml| {
        let told = xml.create_element(name).with_attributes(summary.map(|summary| ("message", summary)));
        told.write_text_content(BytesText::new(&explanation)).map(drop)
    })?;
    Ok(())
}
