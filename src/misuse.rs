//! Misuse that must not compile. Each case has a twin that compiles and differs in one line, so the case
//! can fail for that line alone. Only a nightly compiler also checks the error's code.

macro_rules! misuses {
    ($($name:ident: $code:ident, $before:literal, wrong $wrong:literal, right $right:literal, $after:literal;)*) => {$(
        #[doc = concat!("```compile_fail,", stringify!($code), "\n", misuses!($before, $wrong, $after))]
        #[doc = concat!("```no_run\n", misuses!($before, $right, $after))]
        mod $name {}
    )*};
    ($($line:literal),*) => {
        concat!(
            "use syclone::prelude::*;\nlet (queue, x) = (Queue::new()?, Buffer::<i32>::new(4)?);\n",
            $($line, "\n",)*
            "Ok::<(), syclone::Error>(())\n```"
        )
    };
}

misuses! {
    reading_a_borrowed_slice: E0502,
        "let mut data = vec![1]; syclone::scope(|s| { let buffer = s.buffer_mut(&mut data);",
        wrong "let first = data[0];",
        right "let first = buffer.to_vec()?[0];",
        "Ok(first) })?;";
    reading_a_slice_after_forgetting_its_buffer: E0502,
        "let mut data = vec![1]; syclone::scope(|s| { std::mem::forget(s.buffer_mut(&mut data));",
        wrong "Ok(data[0]) })?;",
        right "Ok(()) })?; data[0];",
        "";
    freeing_a_slice_after_forgetting_its_buffer: E0597,
        "let data = vec![1]; syclone::scope(|s| { std::mem::forget(s.buffer(&data));",
        wrong "drop(data); Ok(()) })?;",
        right "Ok(()) })?; drop(data);",
        "";
    changing_a_shared_slice: E0502,
        "let mut data = vec![1]; syclone::scope(|s| { drop(s.buffer(&data));",
        wrong "data[0] = 2;",
        right "data[0];",
        "Ok(()) })?;";
    borrowing_what_ends_before_the_scope: E0597,
        "let outer = [1]; syclone::scope(|s| { let inner = [1];",
        wrong "s.buffer(&inner);",
        right "s.buffer(&outer);",
        "Ok(()) })?;";
    sending_a_blocking_guard: E0277,
        "",
        wrong "let guard = x.host_read()?;",
        right "let guard = pollster::block_on(x.read().into_future())?;",
        "std::thread::spawn(move || drop(guard));";
    writing_through_a_reading_guard: E0594,
        "",
        wrong "x.host_read()?[0] = 1;",
        right "x.host_write()?[0] = 1;",
        "";
    writing_through_a_host_tasks_read_accessor: E0594,
        "",
        wrong "let accessor = x.read();",
        right "let accessor = x.write();",
        "queue.host_task(accessor, |mut x| x[0] = 1)?;";
    filling_a_read_accessor: E0308,
        "",
        wrong "queue.fill(x.read(), 1)?;",
        right "queue.fill(x.write(), 1)?;",
        "";
    keeping_elements_past_their_guard: E0505,
        "let guard = x.host_read()?; let first = &guard[0];",
        wrong "drop(guard);",
        right "",
        "assert_eq!(*first, 0);";
    keeping_a_host_tasks_accessor: E0277,
        "let mut kept = Vec::new();",
        wrong "queue.host_task(x.read(), move |x| kept.push(x))?;",
        right "queue.host_task(x.read(), move |x| kept.push(x.to_vec()))?;",
        "";
    leaking_a_host_tasks_elements: E0521,
        "let mut kept: Vec<&'static [i32]> = Vec::new();",
        wrong "queue.host_task(x.read(), move |x| kept.push(Box::leak(Box::new(x))))?;",
        right "queue.host_task(x.read(), move |x| kept.push(x.to_vec().leak()))?;",
        "";
    borrowing_in_a_host_task: E0373,
        "let number = 1;",
        wrong "queue.host_task((), |()| assert_eq!(number, 1))?;",
        right "queue.host_task((), move |()| assert_eq!(number, 1))?;",
        "";
    launching_without_unsafe: E0133,
        "let kernel = Program::new(\"\")?.kernel(\"k\")?;",
        wrong "queue.parallel_for(4, &kernel, x.read())?;",
        right "unsafe { queue.parallel_for(4, &kernel, x.read()) }?;",
        "";
    declaring_element_wise_without_unsafe: E0133,
        "",
        wrong "let accessor = x.read().element_wise();",
        right "let accessor = unsafe { x.read().element_wise() };",
        "";
    rebinding_without_unsafe: E0133,
        "let mut graph = queue.record(|_| Ok(()))?;",
        wrong "graph.rebind(&x, &x)?;",
        right "unsafe { graph.rebind(&x, &x) }?;",
        "";
    a_buffer_in_place_of_an_accessor: E0277,
        "let kernel = Program::new(\"\")?.kernel(\"\")?;",
        wrong "let argument = &x;",
        right "let argument = x.read();",
        "unsafe { queue.single_task(&kernel, argument) }?;";
    elements_that_are_not_pod: E0277,
        "",
        wrong "Buffer::from_vec(vec![true]);",
        right "Buffer::from_vec(vec![1u8]);",
        "";
    a_buffer_of_four_dimensions: E0080,
        "",
        wrong "Buffer::<i32, 4>::new([1; 4])?;",
        right "Buffer::<i32, 3>::new([1; 3])?;",
        "";
    a_range_of_four_dimensions: E0080,
        "let kernel = Program::new(\"\")?.kernel(\"k\")?;",
        wrong "let range = [1; 4];",
        right "let range = [1; 3];",
        "unsafe { queue.parallel_for(range, &kernel, ()) }?;";
}
