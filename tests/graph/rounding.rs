//! Merging and floating point.

use syclone::Merge::{Batched, Fused, None as Apart};

use super::*;

/// `square` rounds its product, unless the compiler contracts it with the sum in `lower`.
const SOURCE: &str = "kernel void square(global float* x) { size_t i = get_global_id(0); x[i] = x[i] * x[i]; }
    kernel void lower(global float* x) { size_t i = get_global_id(0); x[i] = x[i] - 1.0f; }";

/// Squares numbers just above 1 and takes 1 off. Gives the graph, the numbers and the results.
fn square_less_one(len: usize, [first, second]: [Source; 2]) -> Result<(Graph, Vec<f32>, Vec<f32>)> {
    let _limit = common::time_limit();
    let numbers: Vec<f32> = (0..len).map(|i| 1.0 + (2 * i + 1) as f32 / 8192.0).collect();
    let (queue, x) = (Queue::new()?, Buffer::from_slice(&numbers));
    let kernels = [Program::new(first)?.kernel("square")?, Program::new(second)?.kernel("lower")?];
    let graph =
        queue.record(|queue| kernels.iter().try_for_each(|kernel| launch(queue, len, kernel, own(x.read_write()))))?;
    queue.replay(&graph)?;
    Ok((graph, numbers, x.to_vec()?))
}

fn rounded_twice(numbers: &[f32]) -> Vec<f32> {
    numbers.iter().map(|x| x * x - 1.0).collect()
}

fn rounded_once(numbers: &[f32]) -> Vec<f32> {
    numbers.iter().map(|x| x.mul_add(*x, -1.0)).collect()
}

#[test]
fn batching_changes_no_bit_even_under_fast_math() -> Result<()> {
    for (len, options) in [(16, ""), (1, "-cl-fast-relaxed-math")] {
        let (graph, numbers, results) = square_less_one(len, [(); 2].map(|()| Source::new(SOURCE).option(options)))?;
        assert_steps(&graph, &[(Batched, 2)]);
        assert_ne!(rounded_once(&numbers), rounded_twice(&numbers));
        assert_eq!(results, rounded_twice(&numbers), "{options}");
    }
    Ok(())
}

#[test]
fn fusion_at_most_contracts_a_product_and_a_sum() -> Result<()> {
    for options in ["", "-cl-fast-relaxed-math"] {
        let (graph, numbers, results) = square_less_one(WIDE, [(); 2].map(|()| Source::new(SOURCE).option(options)))?;
        assert_steps(&graph, &[(Fused, 2)]);
        let contracts = results == rounded_once(&numbers);
        println!("with the options {options:?}, contracts across fused kernels: {contracts}");
        assert!(contracts || results == rounded_twice(&numbers), "{results:?}");
    }
    Ok(())
}

#[test]
fn fusion_changes_no_bit_with_contraction_off() -> Result<()> {
    let source = Source::new(format!("#pragma OPENCL FP_CONTRACT OFF\n{SOURCE}"));
    let (graph, numbers, results) = square_less_one(WIDE, [source.clone(), source])?;
    assert_steps(&graph, &[(Fused, 2)]);
    assert_eq!(results, rounded_twice(&numbers));
    Ok(())
}

#[test]
fn each_kernel_keeps_its_own_options_and_pragmas() -> Result<()> {
    for other in
        [Source::new(SOURCE).option("-cl-mad-enable"), format!("#pragma OPENCL FP_CONTRACT OFF\n{SOURCE}").into()]
    {
        let (graph, numbers, results) = square_less_one(16, [other, SOURCE.into()])?;
        assert_steps(&graph, &[(Apart, 1); 2]);
        assert_reason(&graph, 1, "`lower` has other build options or pragmas");
        assert_eq!(results, rounded_twice(&numbers));
    }
    Ok(())
}
