//! Ranges that no group size divides.

use super::*;

const PRIME: usize = 8209;

#[test]
fn every_item_runs_once_in_one_to_three_dimensions() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, count) = (Queue::new()?, kernel("count_3d"));
    let check = |items: usize, submit: &dyn Fn(&Buffer<u32>) -> Result<()>| {
        let x = Buffer::new(items + 5)?;
        submit(&x)?;
        assert_eq!(x.to_vec()?, [vec![1; items], vec![0; 5]].concat());
        Ok(())
    };
    check(PRIME, &|x| launch(&queue, PRIME, &count, (x.read_write(), 1usize, PRIME)))?;
    check(89 * 97, &|x| launch(&queue, [89, 97], &count, (x.read_write(), 89usize, 97usize)))?;
    check(241 * 5 * 7, &|x| launch(&queue, [241, 5, 7], &count, (x.read_write(), 5usize, 7usize)))
}

#[test]
fn a_grid_stride_kernel_is_launched_as_asked() -> Result<()> {
    let _limit = common::time_limit();
    let (queue, x) = (Queue::new()?, Buffer::<u32>::new(PRIME + 9)?);
    let stride = |queue: &Queue| launch(queue, PRIME, &kernel("stride"), (own(x.read_write().range(..PRIME)), PRIME));
    launch(&queue, PRIME, &kernel("stride"), (x.read_write(), x.len()))?;
    assert_eq!(x.to_vec()?, [PRIME as u32; PRIME + 9]);

    let graph = queue.record(|queue| {
        launch(queue, PRIME, &kernel("mix_in"), (own(x.read_write().range(..PRIME)), 0u32))?;
        stride(queue)
    })?;
    assert_steps(&graph, &[(Merge::Fused, 2)]);
    queue.replay(&graph)?;
    assert_eq!(x.to_vec()?[..PRIME], [32 * PRIME as u32; PRIME]);
    Ok(())
}

#[test]
fn only_a_kernel_that_cannot_tell_is_split() {
    common::Child::new().layer("strict").run(|| {
        let (queue, [x]) = (Queue::new().unwrap(), numbered(PRIME));
        let launches = |submit: &dyn Fn() -> Result<()>| {
            let before = common::layer_count("launches");
            submit().and_then(|()| queue.wait()).unwrap();
            common::layer_count("launches") - before
        };
        let fused = queue.record(|queue| (0..2).try_for_each(|_| blend(queue, [&x; 3], 1u32))).unwrap();
        assert_eq!(launches(&|| launch(&queue, PRIME, &kernel("mix_in"), (x.read_write(), 1u32))), 2);
        assert_eq!(launches(&|| launch(&queue, PRIME, &kernel("stride"), (x.read_write(), PRIME))), 1);
        assert_eq!(launches(&|| queue.replay(&fused).map(drop)), 2);
    });
}
