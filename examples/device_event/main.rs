//! `device_event [GROUPS]`: a work-group's async copy from local to global memory, with strides from 1 to 15.

use syclone::prelude::*;

const GROUP: usize = 16;

pub(crate) fn main() -> Result<(), Box<dyn std::error::Error>> {
    let groups: usize = std::env::args().nth(1).map_or(Ok(8192), |groups| groups.parse())?;
    let (report, reported) = std::sync::mpsc::channel();
    let queue = Queue::builder().async_handler(move |errors| _ = report.send(errors)).build()?;
    println!("running on {}", queue.device());
    let scatter = queue.build(include_str!("scatter.cl"))?.kernel("scatter")?;

    for stride in 1..GROUP {
        let mut out = vec![0i32; groups * GROUP];
        syclone::scope(|s| {
            let range = NdRange::new(out.len(), GROUP);
            let arguments = (s.buffer_mut(&mut out).write(), Local::<i32>::new(GROUP), GROUP.div_ceil(stride), stride);
            // SAFETY: each group writes its own elements, and the copy ends within them.
            unsafe { queue.parallel_for(range, &scatter, arguments) }
        })?;

        for (i, &value) in out.iter().enumerate() {
            let (first, place) = (i - i % GROUP, i % GROUP);
            let expected = if place % stride == 0 { 300 + first + place / stride } else { 700 + i };
            assert_eq!(value as usize, expected, "element {i} with stride {stride}");
        }
    }
    queue.wait_and_throw()?;
    if let Ok(errors) = reported.try_recv() {
        return Err(format!("the queue reports {errors:?}").into());
    }
    println!("all {} strides are right", GROUP - 1);
    Ok(())
}
