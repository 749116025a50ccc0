//! `SYCLONE_CHECK=1`.

use syclone::{Accessor, Unchecked};

use super::*;

/// Runs `body` under the check, with a queue and the kernels by name.
fn checked(body: impl FnOnce(&Queue, &dyn Fn(&str) -> Kernel) -> Result<()>) {
    Child::new().env("SYCLONE_CHECK", "1").run(|| {
        let queue = Queue::new().unwrap();
        let program = queue.build(include_str!("check.cl")).unwrap();
        body(&queue, &|name| program.kernel(name).unwrap()).unwrap();
        queue.wait().unwrap();
    });
}

#[track_caller]
fn assert_caught(submitted: Result<Event>, words: &str) {
    let error = submitted.and_then(|event| event.wait()).unwrap_err();
    assert!(error.kind() == ErrorKind::Check && error.to_string().contains(words), "{error}, not: {words}");
}

fn counting(len: usize) -> Buffer<i32> {
    Buffer::from_iter(0..len as i32).named("data")
}

fn own<const D: usize, M>(accessor: Accessor<i32, D, M>) -> Accessor<i32, D, M> {
    // SAFETY: under the check no kernel is fused, so a false declaration does no harm.
    unsafe { accessor.element_wise() }
}

#[test]
fn a_write_just_outside_is_named_and_harms_nothing() {
    checked(|queue, kernel| {
        for (part, at) in [(0..16, 16), (0..16, -1), (3..8, 5), (3..8, -1), (3..8, 500)] {
            let (other, data) = (counting(1), counting(16));
            let words =
                format!("kernel `store_at` wrote element {at} of its argument `target` (buffer `data`), outside");
            assert_caught(
                launch(queue, 1, &kernel("store_at"), (other.write(), data.write().range(part.clone()), at)),
                &words,
            );
            assert_eq!(data.sub_buffer(part.end..)?.to_vec()?, Vec::from_iter(part.end as i32..16));
        }
        let inner = counting(16).reshape([4, 4])?.sub_buffer([1..3, 1..3])?;
        assert_caught(
            launch(queue, 1, &kernel("store_in_view"), (inner.write(), 0, 2)),
            "`grid` (buffer `data`), outside",
        );
        let touched = counting(16).write().touching(..4);
        assert_caught(launch(queue, 1, &kernel("store_at"), (counting(1).write(), touched, 4)), "element 4");
        Ok(())
    });
}

#[test]
fn a_write_through_a_read_accessor_is_named_in_a_graph_too() {
    checked(|queue, kernel| {
        let words =
            "kernel `store_at` wrote element 2 of its argument `target` (buffer `data`), through a `read` accessor";
        let data = counting(4);
        let store =
            |queue: &Queue| launch(queue, 1, &kernel("store_at"), (counting(1).write(), Unchecked(data.read()), 2));
        assert_caught(store(queue), words);
        assert_eq!(data.to_vec()?, [0, 1, 2, 3]);
        let graph = queue.record(|queue| queue.fill(data.write(), 0).and_then(|_| store(queue)).map(drop))?;
        assert_caught(queue.replay(&graph), words);
        Ok(())
    });
}

#[test]
fn a_false_element_wise_declaration_is_named() {
    checked(|queue, kernel| {
        let shift = |read: i32, write: i32, start: usize| {
            let (from, to) = (counting(start + 9).sub_buffer(start..)?, counting(9));
            launch(queue, 9, &kernel("shift"), (own(from.read()), own(to.write()), read, write, 9))
        };
        for start in [0, 1] {
            let words = "kernel `shift` declares its argument `from` (buffer `data`) element-wise, but an item reads";
            assert_caught(shift(1, 0, start), words);
            assert_caught(shift(0, 1, start), "`to` (buffer `data`) element-wise, but an item writes");
            shift(0, 0, start)?.wait()?;
        }
        Ok(())
    });
}

#[test]
fn correct_programs_give_their_results_and_no_alarm() {
    checked(|queue, kernel| {
        let (x, y, shift, sum) = (counting(600), Buffer::<i32>::new(600)?, kernel("shift"), Operator::sum());
        // In place, on overlapping parts at odd offsets, in two dimensions, on a part of the buffer, on the host.
        launch(queue, 600, &shift, (own(x.read()), own(x.write()), 0, 0, 600))?;
        launch(queue, 1, &shift, (x.read().range(1..5), x.write().range(2..7), 0, 0, 1))?;
        launch(queue, [20, 30], &shift, (own(x.read()), own(y.discard_write()), 0, 0, 30))?;
        launch(queue, [10, 30], &shift, (own(y.read()), own(y.write()), 0, 0, 30))?;
        launch(queue, NdRange::new(16, 4), &shift, (own(y.read().on_host()), own(x.write()), 0, 0, 16))?;
        let expected: Vec<i32> = (0..600).map(|i| i + 2 + i32::from(i < 300)).collect();
        assert_eq!(y.to_vec()?, expected);

        let totals = Buffer::<i32>::new(2)?;
        queue.reduce(y.read(), totals.discard_write().range(..1), &sum)?;
        launch(queue, 600, &kernel("total"), (own(y.read()), totals.read_write().range(1..).reduction(&sum)))?;
        queue.inclusive_scan(y.read(), y.write(), &sum)?;
        assert_eq!([totals.to_vec()?, y.to_vec()?.split_off(599)].concat(), [expected.iter().sum::<i32>(); 3]);

        // The check runs a kernel many times, but only one run counts.
        let next = Buffer::<i32>::new(1)?;
        launch(queue, 600, &kernel("take_ticket"), (x.discard_write(), next.read_write()))?;
        assert_eq!(next.to_vec()?, [600]);

        let shared = queue.malloc_shared::<i32, 1>(1)?;
        launch(queue, 1, &shift, (shared.read(), shared.write(), 0, 0, 1))?;
        let Ok(address) = shared.address() else {
            println!("skipped in part: no stable addresses");
            return Ok(());
        };
        // SAFETY: the kernel touches the one element that is required.
        queue.submit(|h| unsafe { h.require(shared.read_write()).single_task(&kernel("follow"), address.get()) })?;
        assert_eq!(shared.to_vec()?, [2]);
        Ok(())
    });
}
