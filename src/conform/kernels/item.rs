//! Where an item is in its launch: the categories `id`, `range` and `nd_range`.

use std::array::from_fn;

use super::support::{Kernels, indices, many, untouched};
use crate::conform::case::{Case, Outcome, expect_all, expect_eq, expect_error, program};
use crate::vector::Uint2;
use crate::{Buffer, ErrorKind, LaunchRange, NdRange, Pod, Queue, Zeroable, split};

const SOURCE: &str = include_str!("item.cl");

pub fn cases() -> Vec<Case> {
    let case = |category, name, run: fn(&Queue) -> Outcome| Case::new(category, name, run);
    vec![
        case("id", "row_major_1d", |queue| row_major(queue, [13])),
        case("id", "row_major_2d", |queue| row_major(queue, [3, 5])),
        case("id", "row_major_3d", |queue| row_major(queue, [2, 3, 5])),
        case("id", "offsets", offsets),
        case("range", "1d", |queue| [[1], [97]].into_iter().try_for_each(|shape| range(queue, shape))),
        case("range", "2d", |queue| [[1, 6], [11, 4]].into_iter().try_for_each(|shape| range(queue, shape))),
        case("range", "3d", |queue| [[3, 1, 1], [5, 3, 2]].into_iter().try_for_each(|shape| range(queue, shape))),
        case("range", "awkward", awkward),
        case("range", "empty", empty),
        case("range", "too_large", too_large),
        case("nd_range", "1d", |queue| nd_range(queue, [21], [7]).and(nd_range(queue, [3], [1]))),
        case("nd_range", "2d", |queue| nd_range(queue, [6, 20], [3, 5]).and(nd_range(queue, [8, 2], [8, 1]))),
        case("nd_range", "3d", |queue| nd_range(queue, [8, 9, 10], [2, 3, 5])),
        case("nd_range", "largest_group", largest_group),
        case("nd_range", "covering", covering),
        case("nd_range", "required_group", required_group),
        case("nd_range", "bad_groups", bad_groups),
    ]
}

/// The host's last dimension is OpenCL's first.
fn row_major<const D: usize>(queue: &Queue, shape: [usize; D]) -> Outcome {
    let ids = |id: [usize; D]| id.into_iter().rev().chain([0; 2]).take(3).chain([D]).map(|number| number as u32);
    let expected: Vec<u32> = indices(shape).flat_map(ids).collect();
    Kernels::new(queue, SOURCE)?.expect("opencl_ids", shape, (), "the ids and dimensions", &expected)
}

/// The chunks of a split are the launches that start at an offset. Its program may not ask for a range.
fn offsets(queue: &Queue) -> Outcome {
    let source = "#include <syclone/item.h>
        kernel void ids(global uint2 *out) {
          out[get_global_id(1) * 5 + get_global_id(0)] = (uint2)(syclone_global_id(0), syclone_global_id(1));
        }";
    let (kernel, out) = (program(source)?.kernel("ids")?, Buffer::<Uint2, 2>::new([9, 5])?);
    // SAFETY: each item writes its own element.
    unsafe { split(&vec![queue.clone(); 3], [9, 5], &kernel, |chunk| out.write().own(chunk)) }?;
    let expected: Vec<Uint2> = indices([9, 5]).map(|id| id.map(|number| number as u32).into()).collect();
    expect_all("the ids", &expected, &out.to_vec()?)
}

/// An item's place at one level: in its launch, in its group, or its group's in the launch.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Place {
    id: [u32; 3],
    linear_id: u32,
    range: [u32; 3],
    linear_range: u32,
}

impl Place {
    fn new<const D: usize>(id: [usize; D], range: [usize; D]) -> Self {
        Self {
            id: from_fn(|axis| id.get(axis).map_or(0, |&id| id as u32)),
            linear_id: (0..D).fold(0, |linear, axis| linear * range[axis] + id[axis]) as u32,
            range: from_fn(|axis| range.get(axis).map_or(1, |&length| length as u32)),
            linear_range: range.iter().product::<usize>() as u32,
        }
    }
}

/// Every query of every item. The driver chooses the groups where `local` doesn't.
fn describe<const D: usize>(
    queue: &Queue,
    launch: impl LaunchRange<D>,
    global: [usize; D],
    local: Option<[usize; D]>,
) -> Outcome {
    let out: Vec<u32> = Kernels::new(queue, SOURCE)?.output("describe", launch, (), 24 * indices(global).count())?;
    let places: &[[Place; 3]] = bytemuck::cast_slice(&out);
    let groups_are_uniform = places.iter().all(|place| place[1].range == places[0][1].range);
    let chosen = groups_are_uniform.then(|| from_fn(|axis| places[0][1].range[axis].max(1) as usize));
    indices(global).zip(places).try_for_each(|(id, [in_launch, in_group, of_group])| {
        expect_eq(&format!("item {id:?} in its launch"), &Place::new(id, global), in_launch)?;
        let Some(local) = local.or(chosen) else { return Ok(()) };
        let expected = Place::new(from_fn(|axis| id[axis] % local[axis]), local);
        expect_eq(&format!("item {id:?} in its group"), &expected, in_group)?;
        let expected = Place::new(from_fn(|axis| id[axis] / local[axis]), NdRange { global, local }.groups());
        expect_eq(&format!("the group of item {id:?}"), &expected, of_group)
    })
}

fn range<const D: usize>(queue: &Queue, shape: [usize; D]) -> Outcome {
    describe(queue, shape, shape, None)
}

fn nd_range<const D: usize>(queue: &Queue, global: [usize; D], local: [usize; D]) -> Outcome {
    describe(queue, NdRange { global, local }, global, Some(local))
}

fn largest_group(queue: &Queue) -> Outcome {
    let largest = Kernels::new(queue, SOURCE)?.largest_group("describe")?;
    let largest = largest.min(queue.device().info().max_work_item_sizes[2]);
    nd_range(queue, [2 * largest], [largest])
}

/// What `count` leaves in `len` elements when each of `items` has run once.
fn counted(items: usize, len: usize) -> Vec<u32> {
    (0..len).map(|index| untouched::<u32>() + u32::from(index < items)).collect()
}

/// Around a power of two, where a range that is rounded to whole groups would touch too much or too little.
fn awkward(queue: &Queue) -> Outcome {
    let (kernels, round) = (Kernels::new(queue, SOURCE)?, many(queue).next_power_of_two());
    (round - 1..=round + 1).try_for_each(|items| {
        kernels.expect("count", items, (), &format!("after {items} items, the counts"), &counted(items, round + 300))
    })
}

/// Counts with one item after `launches`, none of which may have run.
fn only_the_last_runs(queue: &Queue, launches: impl Fn(&Kernels<'_>, &Buffer<u32>) -> Outcome) -> Outcome {
    let (kernels, counts) = (Kernels::new(queue, SOURCE)?, Buffer::from_vec(counted(0, 16)));
    launches(&kernels, &counts)?;
    kernels.run("count", 1, counts.read_write())?;
    expect_all("the counts", &counted(1, 16), &counts.to_vec()?)
}

fn empty(queue: &Queue) -> Outcome {
    only_the_last_runs(queue, |kernels, counts| {
        kernels.run("count", 0, counts.read_write())?;
        kernels.run("count", [1, 0], counts.read_write())?;
        kernels.run("count", [4, 0, 4], counts.read_write())?;
        Ok(kernels.run("count", NdRange::new([0, 4], [2, 2]), counts.read_write())?.wait()?)
    })
}

fn too_large(queue: &Queue) -> Outcome {
    only_the_last_runs(queue, |kernels, counts| {
        [[1 << 16, (1 << 16) + 1], [usize::MAX; 2]].into_iter().try_for_each(|shape| {
            expect_error(kernels.run("count", shape, counts.read_write()), ErrorKind::Shape, &["`count`", "4294967295"])
        })
    })
}

fn bad_groups(queue: &Queue) -> Outcome {
    only_the_last_runs(queue, |kernels, counts| {
        let refused = |range: NdRange<2>, words: &[&str]| {
            expect_error(kernels.run("count", range, counts.read_write()), ErrorKind::Shape, words)
        };
        refused(NdRange::new([4, 4], [2, 3]), &["[2, 3]", "[4, 4]"])?;
        refused(NdRange::new([4, 4], [0, 2]), &["[0, 2]"])?;
        let largest = kernels.largest_group("count")?;
        refused(NdRange::new([2, largest], [2, largest]), &[&largest.to_string(), &(2 * largest).to_string()])
    })
}

fn covering(queue: &Queue) -> Outcome {
    let range = NdRange::covering([5, 13], [4, 8]);
    Kernels::new(queue, SOURCE)?.expect("count_up_to", range, (5u32, 13u32), "the counts", &counted(65, 128))
}

/// A plain range takes the group that the kernel requires.
fn required_group(queue: &Queue) -> Outcome {
    let kernels = Kernels::new(queue, SOURCE)?;
    let refused = kernels.output::<u32, 2>("required", NdRange::new([4, 8], [4, 2]), (), 32);
    expect_error(refused, ErrorKind::Shape, &["requires", "2, 4]", "[4, 2]"])?;
    kernels.expect("required", [4, 8], (), "the groups' lengths, as digits", &[24u32; 32])
}
