//! Programs from SPIR-V, which belong to the category of specialisation constants.

use super::support::{Kernels, singly};
use crate::conform::case::{Case, Outcome, expect_error, require};
use crate::{Aspect, ErrorKind, Program, Queue, Source};

const FACTOR_ID: u32 = 7;

pub fn cases() -> Vec<Case> {
    let case = |name, run: fn(&Queue) -> Outcome| Case::new("spec_constants", name, run);
    vec![case("spirv_default", |queue| scale(queue, program(queue)?, 3)), case("spirv_constant", constant)]
}

fn scale(queue: &Queue, program: Program, factor: u32) -> Outcome {
    let what = format!("with a factor of {factor}, out");
    Kernels { queue, program }.expect("scale", singly(1), 14u32, &what, &[14 * factor])
}

fn constant(queue: &Queue) -> Outcome {
    let default = program(queue)?;
    expect_error(default.with_constant("FACTOR", 5u32), ErrorKind::Invalid, &["with_spirv_constant"])?;
    let five = default.with_spirv_constant(FACTOR_ID, 5u32)?;
    scale(queue, five.with_spirv_constant(FACTOR_ID, 1000u32)?, 1000)?;
    scale(queue, five, 5)
}

/// `kernel void scale(global uint *out, uint x) { *out = x * FACTOR; }`, with a factor of 3 by default.
fn program(queue: &Queue) -> Outcome<Program> {
    require(queue, Aspect::Spirv)?;
    let [void, uint, pointer, signature, factor, function, out, x, label, product, bound] =
        std::array::from_fn(|index| index as u32 + 1);
    let [scal, e] = [*b"scal", *b"e\0\0\0"].map(u32::from_le_bytes);
    let addressing = queue.device().info().address_bits / 32;
    let instructions: [(u32, &[u32]); 18] = [
        (17, &[4]),                              // OpCapability Addresses
        (17, &[6]),                              // OpCapability Kernel
        (14, &[addressing, 2]),                  // OpMemoryModel Physical32 or Physical64, OpenCL
        (15, &[6, function, scal, e]),           // OpEntryPoint Kernel
        (71, &[factor, 1, FACTOR_ID]),           // OpDecorate SpecId
        (19, &[void]),                           // OpTypeVoid
        (21, &[uint, 32, 0]),                    // OpTypeInt
        (32, &[pointer, 5, uint]),               // OpTypePointer CrossWorkgroup
        (33, &[signature, void, pointer, uint]), // OpTypeFunction
        (50, &[uint, factor, 3]),                // OpSpecConstant
        (54, &[void, function, 0, signature]),   // OpFunction
        (55, &[pointer, out]),                   // OpFunctionParameter
        (55, &[uint, x]),                        // OpFunctionParameter
        (248, &[label]),                         // OpLabel
        (132, &[uint, product, x, factor]),      // OpIMul
        (62, &[out, product]),                   // OpStore
        (253, &[]),                              // OpReturn
        (56, &[]),                               // OpFunctionEnd
    ];
    // The magic number, version 1.0, no generator, and the bound on ids.
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    Ok(Program::new(Source::spirv(bytemuck::cast_slice(&words)))?)
}
