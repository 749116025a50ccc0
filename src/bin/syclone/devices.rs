//! `syclone devices`.

use indicatif::HumanBytes;
use syclone::{Aspect, Device, UsmBacking};

use crate::Result;

pub fn describe_all() -> Result<String> {
    let (devices, default) = (Device::all()?, Device::best()?);
    let describe = |(index, &device): (usize, &Device)| {
        let mark = if device == default { ", the default" } else { "" };
        let lines: String = facts(device).iter().map(|(name, fact)| format!("  {name:<12}{fact}\n")).collect();
        format!("{index}: {device}{mark}\n{lines}")
    };
    Ok(devices.iter().enumerate().map(describe).collect::<Vec<_>>().join("\n"))
}

fn facts(device: Device) -> Vec<(&'static str, String)> {
    let info = device.info();
    let [memory, allocation, local] = [info.global_memory, info.max_allocation, info.local_memory].map(HumanBytes);
    let aspects: Vec<String> = device.aspects().iter().map(|aspect| format!("{aspect:?}")).collect();
    let backings: Vec<&str> = info.usm_backings.iter().map(|&backing| backing_name(backing)).collect();
    let either = |aspect, with: &str, without: &str| if device.has(aspect) { with } else { without }.to_owned();
    vec![
        ("driver", format!("{}; {}", info.driver_version, info.version)),
        ("compute", format!("{} units; work-groups of up to {} items", info.compute_units, info.max_work_group_size)),
        ("memory", format!("{memory}; {allocation} in one allocation; {local} local")),
        ("aspects", aspects.join(", ")),
        (
            "buffers",
            either(Aspect::HostUnifiedMemory, "used in place where that pays", "copied to the device when stale there"),
        ),
        ("USM", format!("on {}", backings.join(", or "))),
        ("sub-groups", either(Aspect::SubGroups, "the driver's own", "emulated by the device library")),
    ]
}

fn backing_name(backing: UsmBacking) -> &'static str {
    match backing {
        UsmBacking::Intel => "Intel's USM extension",
        UsmBacking::FineSvm => "fine-grained SVM",
        UsmBacking::CoarseSvm => "coarse-grained SVM",
        UsmBacking::Object => "memory objects (no stable address)",
    }
}
