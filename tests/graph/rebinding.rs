//! Other buffers between replays.

use syclone::ErrorKind;
use syclone::Merge::{Batched, Fused, None as Apart};

use super::*;

fn two_blends(queue: &Queue, [a, b, c]: [&Buffer<u32>; 3]) -> Result<()> {
    blend(queue, [a, a, b], 1u32)?;
    blend(queue, [a, b, c], 2u32)
}

/// Replays `two_blends` under bindings that alias more, then less. `after_replay` learns whether they do.
fn replay_under_changing_aliasing(len: usize, mut after_replay: impl FnMut(&Graph, bool)) -> Result<()> {
    let _limit = common::time_limit();
    let (queue, replayed, submitted) = (Queue::new()?, numbered::<4>(len), numbered::<4>(len));
    let mut graph = queue.record(|queue| two_blends(queue, [0, 1, 2].map(|index| &replayed[index])))?;
    for choice in [[0, 1, 2], [1, 0, 2], [3, 3, 2], [0, 0, 0], [2, 3, 1]] {
        replayed.iter().zip(choice).try_for_each(|(recorded, index)| rebind(&mut graph, recorded, &replayed[index]))?;
        queue.replay(&graph)?;
        two_blends(&queue, choice.map(|index| &submitted[index]))?;
        assert_eq!(contents(&replayed), contents(&submitted), "{choice:?}");
        after_replay(&graph, choice[0] == choice[1]);
    }
    Ok(())
}

#[test]
fn a_fusion_is_set_aside_while_its_buffers_alias() -> Result<()> {
    replay_under_changing_aliasing(WIDE, |graph, aliases| {
        assert_steps(graph, &[(if aliases { Apart } else { Fused }, 2)]);
        if aliases {
            assert_reason(graph, 0, "with the new bindings two accessors overlap");
        }
    })
}

#[test]
fn a_batch_takes_any_aliasing() -> Result<()> {
    replay_under_changing_aliasing(8, |graph, _| assert_steps(graph, &[(Batched, 2)]))
}

#[test]
fn rebinding_builds_nothing() {
    common::Child::new().layer("strict").run(|| {
        let mut builds = Vec::new();
        replay_under_changing_aliasing(WIDE, |_, _| builds.push(common::layer_count("calls.clBuildProgram"))).unwrap();
        assert_eq!(builds, [builds[0]; 5]);
    });
}

#[test]
fn parts_follow_their_buffer_to_any_offset() -> Result<()> {
    let _limit = common::time_limit();
    let commands = |queue: &Queue, x: &Buffer<u32>| {
        queue.fill(x.write().range(..3), 77)?;
        launch(queue, 8, &kernel("mix_in"), (x.read_write().range(..8), 1u32))?;
        queue.copy(x.read().range(..4), x.write().range(10..14))?;
        queue.host_task(x.read_write().range(12..), |mut x| x[0] += 1).map(drop)
    };
    let (queue, [recorded], [replayed], [submitted]) = (Queue::new()?, numbered(16), numbered(40), numbered(40));
    let mut graph = queue.record(|queue| commands(queue, &recorded))?;
    for start in [0, 1, 21] {
        rebind(&mut graph, &recorded, &replayed.sub_buffer(start..start + 16)?)?;
        queue.replay(&graph)?;
        commands(&queue, &submitted.sub_buffer(start..start + 16)?)?;
    }
    assert_eq!(replayed.to_vec()?, submitted.to_vec()?);
    assert_eq!(contents(&[recorded]), contents(&numbered::<1>(16)));
    Ok(())
}

#[test]
fn a_binding_that_cannot_work_is_refused_and_changes_nothing() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, [a, b, c], [long]) = (Queue::new()?, numbered(8), numbered(9));
    let mut graph = queue.record(|queue| queue.copy(a.read(), b.write()).map(drop))?;
    for (recorded, new, words) in [
        (&a, &long, "another shape"),
        (&c, &a, "was not recorded with"),
        (&a.sub_buffer(..4)?, &c.sub_buffer(..4)?, "uses more of"),
    ] {
        let error = rebind(&mut graph, recorded, new).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    rebind(&mut graph, &a, &b)?;
    assert!(queue.replay(&graph).unwrap_err().to_string().contains("overlap"));
    rebind(&mut graph, &a, &c)?;
    queue.replay(&graph)?;
    assert_eq!(b.to_vec()?, c.to_vec()?);

    let frozen = b.freeze();
    assert_eq!(queue.replay(&graph).unwrap_err().kind(), ErrorKind::Invalid);
    drop(frozen);
    Ok(())
}

#[test]
fn a_binding_keeps_the_alignment_that_the_commands_need() -> Result<()> {
    let source = "kernel void swap(global uint4* x) { *x = x->wzyx; }";
    let (queue, [x], swap) = (Queue::new()?, numbered(8), Program::new(source)?.kernel("swap")?);
    let first = x.sub_buffer(..4)?;
    let mut graph = queue.record(|queue| launch(queue, 1, &swap, first.read_write()))?;
    assert_eq!(rebind(&mut graph, &first, &x.sub_buffer(1..5)?).unwrap_err().kind(), ErrorKind::Shape);
    rebind(&mut graph, &first, &x.sub_buffer(4..)?)?;
    queue.replay(&graph)?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, 7, 6, 5, 4]);
    Ok(())
}
