//! Small kernels become one launch with no hint.

use syclone::Merge::{Batched, None as Apart};

use super::*;

#[test]
fn a_chain_is_cut_into_batches() {
    let graph = replayed_like_submitted(1, |queue, [x]| {
        (0..258).try_for_each(|step| launch(queue, 1, &kernel("mix_in"), (x.read_write(), step % 2u32)))
    });
    assert_steps(&graph, &[(Batched, 128), (Batched, 128), (Batched, 2)]);
    assert_reason(&graph, 1, "128 kernels at most");
    assert!(graph.to_string().starts_with("batched: \"mix_in\" × 128\n"), "{graph}");
}

#[test]
fn a_batch_is_one_launch_of_the_driver() {
    common::Child::new().layer("strict").run(|| {
        let (queue, [x]) = (Queue::new().unwrap(), numbered(1));
        let chain =
            |queue: &Queue| (0..8).try_for_each(|_| launch(queue, 1, &kernel("mix_in"), (x.read_write(), 1u32)));
        let graph = queue.record(chain).unwrap();
        let before = common::layer_count("launches");
        queue.replay(&graph).unwrap().wait().unwrap();
        assert_eq!(common::layer_count("launches") - before, 1);
    });
}

#[test]
fn items_see_what_their_neighbours_wrote_in_the_kernel_before() {
    let graph = replayed_like_submitted(16, |queue, [a, b]| {
        launch(queue, NdRange::new(16, 16), &kernel("mirror"), (a.read_write(), Local::<u32>::new(16)))?;
        for _ in 0..2 {
            launch(queue, 16, &kernel("turn"), (a.read(), b.discard_write(), 16usize))?;
            launch(queue, 7, &kernel("mix_in"), (b.read_write().range(3..10), 5u32))?;
            launch(queue, 16, &kernel("turn"), (b.read(), a.discard_write(), 16usize))?;
        }
        Ok(())
    });
    assert_steps(&graph, &[(Batched, 7)]);
}

/// As one kernel, these would take PoCL twice as long to compile for each.
#[test]
fn kernels_with_barriers_in_loops_are_merged_only_as_far_as_they_build() {
    let source = "#include <syclone/group.h>
        kernel void spread(global uint* x, local uint* scratch) {
            x[get_local_id(0)] += syclone_group_reduce(syclone_plus, x[get_local_id(0)], scratch);
        }";
    let spread = Program::new(source).unwrap().kernel("spread").unwrap();
    let graph = replayed_like_submitted(4, |queue, [x]| {
        (0..34).try_for_each(|_| launch(queue, NdRange::new(4, 4), &spread, (x.read_write(), Local::<u32>::new(4))))
    });
    if Queue::new().unwrap().device().to_string().contains("Portable Computing Language") {
        assert_steps(&graph, &[(Apart, 1); 34]);
        assert_reason(&graph, 1, "two kernels with barriers");
    } else {
        assert_steps(&graph, &[(Batched, 32), (Batched, 2)]);
        assert_reason(&graph, 1, "32 kernels that use their group");
    }
}

#[test]
fn a_kernel_that_asks_for_its_range_never_gets_a_larger_group() {
    let graph = replayed_like_submitted(16, |queue, [x]| {
        launch(queue, 16, &kernel("mix_in"), (x.read_write(), 1u32))?;
        launch(queue, 3, &kernel("stride"), (x.read_write(), 16usize))
    });
    assert_steps(&graph, &[(Apart, 1), (Apart, 1)]);
    assert_reason(&graph, 1, "`stride` needs a work-group of another shape");
}

#[test]
fn several_groups_and_local_variables_stay_apart() {
    let graph = replayed_like_submitted(16, |queue, [x]| {
        launch(queue, 1, &kernel("mix_in"), (x.read_write(), 1u32))?;
        launch(queue, NdRange::new(16, 8), &kernel("mix_in"), (x.read_write(), 1u32))?;
        launch(queue, 1, &kernel("with_tile"), x.read_write())
    });
    assert_steps(&graph, &[(Apart, 1); 3]);
    assert_reason(&graph, 1, "`mix_in` has more than one work-group");
    assert_reason(&graph, 2, "declares `local` variables");
}

#[test]
fn a_batch_ends_where_the_device_takes_no_more_arguments() {
    const BYTES: usize = 512;
    let source = "typedef struct { uint words[128]; } big;
        kernel void add(global uint* x, big step) { *x = 3 * *x + step.words[127]; }";
    let add = Program::new(source).unwrap().kernel("add").unwrap();
    let graph = replayed_like_submitted(1, |queue, [x]| {
        (0..10u32).try_for_each(|step| launch(queue, 1, &add, (x.read_write(), ByValue([step; BYTES / 4]))))
    });
    let room = Queue::new().unwrap().device().info().max_parameter_size;
    assert!(graph.steps().iter().all(|step| step.commands.len() * BYTES < room), "{graph}");
    if room < 10 * BYTES {
        assert_reason(&graph, 1, "no room for more arguments");
    }
}

#[test]
fn variables_are_read_at_each_replay() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [x], gate) = (Queue::new()?, numbered(1), common::Gate::new());
    // Equal values must not make them one argument.
    let (first, second) = (Variable::new(1u32), Variable::new(1u32));
    let graph = queue.record(|queue| {
        [&first, &second, &first]
            .into_iter()
            .try_for_each(|step| launch(queue, 1, &kernel("mix_in"), (x.read_write(), step)))
    })?;
    assert_steps(&graph, &[(Batched, 3)]);
    // Both replays are still held when their variables change.
    let wait = gate.waiter();
    queue.host_task(x.write(), move |_| wait())?;
    queue.replay(&graph)?;
    second.set(7);
    queue.replay(&graph)?;
    first.set(9);
    gate.open();
    assert_eq!(x.to_vec()?, [[1, 1, 1, 1, 7, 1].into_iter().fold(0, |x, step| 31 * x + step)]);
    Ok(())
}

#[test]
fn a_program_with_variables_of_its_own_is_not_built_twice() {
    let source = "global uint calls = 0; kernel void count(global uint* x) { *x = ++calls; }";
    let (queue, [x]) = (Queue::new().unwrap(), numbered(1));
    let Ok(program) = queue.build(source) else { return println!("skipped: no variables at program scope") };
    let count = |queue: &Queue| launch(queue, 1, &program.kernel("count")?, x.write());
    let graph = queue.record(|queue| count(queue).and_then(|()| count(queue))).unwrap();
    assert_steps(&graph, &[(Apart, 1); 2]);
    assert_reason(&graph, 1, "`global` variables");
}
