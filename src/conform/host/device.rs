//! What platforms and devices say of themselves, and how one is chosen. These categories run no kernel.

use super::data::expect_true;
use crate::conform::case::{Case, Outcome, expect_eq, expect_error};
use crate::{Aspect, Device, DeviceKind, Error, ErrorKind, Platform, Queue, UsmBacking};

pub fn cases() -> Vec<Case> {
    [
        plain!("platform"; lists_its_devices, names_itself),
        plain!("device"; limits_meet_the_specification, info_is_the_drivers, aspects_are_consistent),
        plain!("device_selector"; default, by_kind, by_aspect, by_score, by_text),
    ]
    .concat()
}

fn lists_its_devices(queue: &Queue) -> Outcome {
    let platforms = Platform::all()?;
    expect_true("the platform is listed", platforms.contains(&queue.device().platform()))?;
    let owned = |platform: &Platform| platform.devices().iter().all(|device| device.platform() == *platform);
    expect_true("each device knows its platform", platforms.iter().all(owned))?;
    expect_eq("the devices", Device::all()?, platforms.iter().flat_map(Platform::devices).copied().collect())
}

fn names_itself(queue: &Queue) -> Outcome {
    let info = queue.device().platform().info();
    expect_true("it has a name and a vendor", !info.name.is_empty() && !info.vendor.is_empty())?;
    expect_version(&info.version)
}

fn expect_version(text: &str) -> Outcome {
    let number = text.strip_prefix("OpenCL ").and_then(|rest| rest.split(' ').next()?.parse::<f32>().ok());
    expect_true(&format!("{text:?} is OpenCL 1.2 or later"), number.is_some_and(|number| number >= 1.2))
}

/// The least that OpenCL 1.2 allows, in its embedded profile.
fn limits_meet_the_specification(queue: &Queue) -> Outcome {
    let info = queue.device().info();
    let limits = [
        ("compute units", info.compute_units.into(), 1),
        ("work-group size", info.max_work_group_size as u64, 1),
        ("work-item sizes", info.max_work_item_sizes.into_iter().min().unwrap_or(0) as u64, 1),
        ("largest allocation", info.max_allocation, 1 << 20),
        ("global memory", info.global_memory, info.max_allocation),
        ("local memory", info.local_memory, 1 << 10),
        ("constant buffer", info.max_constant_buffer, 1 << 10),
        ("parameter size", info.max_parameter_size as u64, 256),
    ];
    for (name, actual, least) in limits {
        expect_true(&format!("the {name} of {actual} is at least {least}"), actual >= least)?;
    }
    expect_true("addresses have 32 or 64 bits", [32, 64].contains(&info.address_bits))?;
    expect_true("the alignment is a power of two", info.base_alignment.is_power_of_two())?;
    expect_version(&info.version)
}

fn info_is_the_drivers(queue: &Queue) -> Outcome {
    let (info, native) = (queue.device().info(), queue.device().native());
    let ask = || {
        let sizes = native.max_work_item_sizes()?;
        let texts = [native.name()?, native.vendor()?, native.driver_version()?].map(|text| text.trim().to_owned());
        let numbers = (native.max_compute_units()?, native.max_work_group_size()?, native.local_mem_size()?);
        Ok::<_, Error>((texts, numbers, [sizes[2], sizes[1], sizes[0]]))
    };
    let texts = [&info.name, &info.vendor, &info.driver_version].map(|text| text.trim().to_owned());
    let numbers = (info.compute_units, info.max_work_group_size, info.local_memory);
    expect_eq("the device's info", ask()?, (texts, numbers, info.max_work_item_sizes))
}

fn aspects_are_consistent(queue: &Queue) -> Outcome {
    let (device, aspects) = (queue.device(), queue.device().aspects());
    let kinds = [Aspect::Cpu, Aspect::Gpu, Aspect::Accelerator];
    expect_eq("the number of its kinds", 1, kinds.iter().filter(|kind| aspects.contains(kind)).count())?;
    let images = device.native().image_support().map_err(Error::from)?;
    expect_eq("image support", images, device.has(Aspect::Images))?;
    let doubles = device.native().double_fp_config().is_ok_and(|config| config != 0);
    expect_true("fp64 comes with its configuration", doubles || !device.has(Aspect::Fp64))?;
    expect_eq("the last USM backing", Some(&UsmBacking::Object), device.info().usm_backings.last())?;
    expect_eq("USM addresses", device.info().usm_backings.len() > 1, device.has(Aspect::UsmAddresses))
}

fn default(_: &Queue) -> Outcome {
    let (best, wish) = (Device::best()?, std::env::var("SYCLONE_DEVICE").unwrap_or_default());
    let allowed = Device::matching(&wish)?;
    expect_true("the default is allowed", allowed.contains(&best))?;
    expect_eq("a GPU is preferred", allowed.iter().any(|device| device.has(Aspect::Gpu)), best.has(Aspect::Gpu))?;
    expect_eq("the default queues' device", [best; 2], [Queue::new()?.device(), Queue::global()?.device()])
}

fn by_kind(queue: &Queue) -> Outcome {
    for (kind, chosen) in [(DeviceKind::Cpu, Device::cpu()), (DeviceKind::Gpu, Device::gpu())] {
        match Device::all()?.iter().any(|device| device.kind() == kind) {
            true => expect_eq("the kind", kind, chosen?.kind())?,
            false => expect_error(chosen, ErrorKind::NoDevice, &[queue.device().name()])?,
        }
    }
    Ok(())
}

fn by_aspect(queue: &Queue) -> Outcome {
    let wanted = Device::best()?.aspects();
    let chosen = Device::with_aspects(&wanted)?;
    expect_true("it has the aspects", wanted.iter().all(|&aspect| chosen.has(aspect)))?;
    expect_error(Device::with_aspects(&[Aspect::Cpu, Aspect::Gpu]), ErrorKind::NoDevice, &[queue.device().name()])
}

fn by_score(queue: &Queue) -> Outcome {
    let own = queue.device();
    expect_eq("the highest score", own, Device::best_by(|&device| Some(device == own))?)?;
    expect_eq("the first of equals", Device::all()?[0], Device::best_by(|_| Some(0))?)?;
    expect_error(Device::best_by(|_| None::<u8>), ErrorKind::NoDevice, &[own.name()])
}

fn by_text(queue: &Queue) -> Outcome {
    let own = queue.device();
    for (index, device) in Device::all()?.into_iter().enumerate() {
        expect_eq("the device at an index", vec![device], Device::matching(&index.to_string())?)?;
    }
    for wish in [format!("{:?}", own.kind()), own.name().to_uppercase(), own.platform().info().name.clone()] {
        expect_true(&format!("{wish:?} matches"), Device::matching(&wish)?.contains(&own))?;
    }
    expect_error(Device::matching("no such device"), ErrorKind::NoDevice, &["no such device", own.name()])
}
