//! Unified shared memory, of each kind, on each backing that the device has.

use super::buffer::expect_to_outlive;
use super::data::{Element, Model, Place, USM_KINDS, expect_number, expect_true, inverted, parts, pattern};
use super::work::{append, invert, invert_view, kernel};
use crate::conform::case::{Case, Outcome, Verdict, expect_all, expect_eq};
use crate::{Address, Aspect, Buffer, Pod, Queue, Usm, UsmBacking, UsmKind, UsmOptions, Zeroable};

/// Checks one kind of allocation on one backing.
type Check = fn(&Queue, UsmOptions) -> Outcome;

const BACKINGS: [(&str, UsmBacking); 4] = [
    ("intel", UsmBacking::Intel),
    ("fine_svm", UsmBacking::FineSvm),
    ("coarse_svm", UsmBacking::CoarseSvm),
    ("object", UsmBacking::Object),
];

pub fn cases() -> Vec<Case> {
    let on = |backings: &[(&str, UsmBacking)], checks: &[(&str, Check)]| -> Vec<Case> {
        checks.iter().flat_map(|&check| backings.iter().map(move |&backing| case(check, backing))).collect()
    };
    let anywhere: [(&str, Check); 4] =
        [("zeroed", zeroed), ("views", views), ("pitched", pitched), ("free_waits", free_waits)];
    let with_addresses: [(&str, Check); 3] =
        [("alignment", alignment), ("queries", queries), ("stored_pointers", stored_pointers)];
    let plain = plain!("usm"; default_backing, empty);
    [on(&BACKINGS, &anywhere), on(&BACKINGS[..3], &with_addresses), swept!("usm"; ranged), plain].concat()
}

fn case((name, check): (&str, Check), (backing_name, backing): (&str, UsmBacking)) -> Case {
    Case::new("usm", format!("{name}_on_{backing_name}"), move |queue| {
        if !queue.device().info().usm_backings.contains(&backing) {
            return Err(Verdict::Skipped(format!("the device lacks USM on {backing:?}")));
        }
        USM_KINDS.into_iter().try_for_each(|kind| {
            check(queue, UsmOptions::new(kind).backing(backing)).map_err(|verdict| match verdict {
                Verdict::Failed(message) => Verdict::Failed(format!("in {kind:?} USM: {message}")),
                skipped => skipped,
            })
        })
    })
}

fn ranged<T: Element, const D: usize>(queue: &Queue) -> Outcome {
    Model::<T, D>::in_each(queue, &USM_KINDS.map(|kind| Place::usm(queue, kind)).concat(), |model| {
        for part in parts::<D>() {
            invert_view(queue, model.buffer.read_write().range(part.clone()))?;
            model.invert(&part);
        }
        Ok(())
    })
}

fn zeroed(queue: &Queue, options: UsmOptions) -> Outcome {
    let new = || Usm::<u32>::new(queue.device(), 100, options);
    let used = new()?;
    invert(queue, used.read_write())?;
    expect_all("inverted zeros", &[!0; 100], &used.to_vec()?)?;
    drop(used);
    expect_all("a new allocation", &[0; 100], &new()?.to_vec()?)
}

fn views(queue: &Queue, options: UsmOptions) -> Outcome {
    let (data, mut expected) = (Usm::<u8>::new(queue.device(), 600, options)?, pattern::<u8>(600, 0));
    data.host_write()?.copy_from_slice(&expected);
    for part in [0, 1, 3, 127, 128, 512].map(|start| start..start + 9) {
        let view = data.view(part.start..)?.view(..9)?;
        invert(queue, view.read_write())?;
        expected[part.clone()].iter_mut().for_each(|byte| *byte = !*byte);
        expect_all("a view", &expected[part], &view.to_vec()?)?;
    }
    expect_all("the allocation", &expected, &data.to_vec()?)
}

fn pitched(queue: &Queue, options: UsmOptions) -> Outcome {
    let (data, values) = (Usm::<u32, 3>::new(queue.device(), [2, 4, 6], options.pitched())?, pattern::<u32>(48, 0));
    expect_eq("the shape and the pitch", ([2, 4, 6], 32), (data.shape(), data.row_pitch()))?;
    let packed = Buffer::from_slice(&values);
    queue.copy(packed.read(), data.discard_write())?;
    expect_eq("an element", values[24 + 12 + 3], data.host_read()?[[1, 2, 3]])?;
    invert_view(queue, data.read_write())?;
    queue.copy(data.read(), packed.discard_write())?;
    expect_all("the packed copy", &inverted(&values), &packed.to_vec()?)
}

fn free_waits(queue: &Queue, options: UsmOptions) -> Outcome {
    let only_handle = Buffer::clone(&*Usm::new(queue.device(), 1, options)?);
    expect_to_outlive(queue, only_handle)
}

fn alignment(queue: &Queue, options: UsmOptions) -> Outcome {
    let own_address = kernel(queue, "own_address")?;
    for alignment in [1, 8, 128, 256, 4096, 1 << 16] {
        let data = Usm::<u64>::new(queue.device(), 3, options.alignment(alignment))?;
        let start = data.address()?.get();
        expect_eq(&format!("the address modulo {alignment}"), 0, start % alignment.max(8) as u64)?;
        // SAFETY: the kernel writes one element.
        unsafe { queue.single_task(&own_address, data.view(2..)?.write()) }?;
        expect_all("the address that a kernel sees", &[0, 0, start + 16], &data.to_vec()?)?;
    }
    Ok(())
}

fn queries(queue: &Queue, options: UsmOptions) -> Outcome {
    let data = Usm::<u32>::new(queue.device(), 10, options)?;
    let (info, address) = (data.allocation(), data.address()?);
    expect_eq("the allocation", (queue.device(), address.get(), 40), (info.device, info.start, info.bytes))?;
    expect_eq("a view's address", address.offset(9), data.view(9..)?.address()?)?;
    expect_eq("what is around each end", [Some(info); 2], [address, address.offset(9)].map(Address::allocation))?;
    expect_true("the end is outside", address.offset(10).allocation() != Some(info))?;
    drop(data);
    expect_eq("what is around a freed and a null address", [None; 2], [address, Address::NULL].map(Address::allocation))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Link {
    next: Address<Link>,
    value: u64,
}

/// A list that runs through three allocations, of which the kernel gets the first.
fn stored_pointers(queue: &Queue, options: UsmOptions) -> Outcome {
    let (running_sums, mut links, mut next) = (kernel(queue, "running_sums")?, Vec::new(), Address::NULL);
    for value in [300, 20, 1] {
        let link = Usm::<Link>::new(queue.device(), 2, options)?.view(1..)?;
        link.host_write()?[0] = Link { next, value };
        next = link.address()?;
        links.insert(0, link);
    }
    // SAFETY: the kernel follows the links, and each is declared.
    queue.submit(|h| unsafe {
        h.require((links[1].read_write(), links[2].read_write())).single_task(&running_sums, links[0].read_write())
    })?;
    let sums = links.iter().map(|link| Ok(link.host_read()?[0].value)).collect::<Outcome<Vec<_>>>()?;
    expect_all("the sums", &[1, 21, 321], &sums)
}

fn default_backing(queue: &Queue) -> Outcome {
    let allocations = [queue.malloc_device(1)?, queue.malloc_host(1)?, queue.malloc_shared(1)?];
    for (kind, data) in USM_KINDS.into_iter().zip(allocations) {
        expect_eq("the kind", kind, data.allocation().kind)?;
        expect_eq("it has an address", queue.device().has(Aspect::UsmAddresses), data.address().is_ok())?;
        data.host_write()?[0] = 4;
        append(queue, &data, 2)?;
        expect_number(42, &data)?;
    }
    Ok(())
}

fn empty(queue: &Queue) -> Outcome {
    let data = Usm::<u32>::new(queue.device(), 0, UsmOptions::new(UsmKind::Shared))?;
    invert(queue, data.read_write())?;
    expect_all("the elements", &[], &data.to_vec()?)
}
