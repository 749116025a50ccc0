//! Element-wise neighbours become one kernel.

use syclone::Merge::{Fused, None as Apart};

use super::*;

/// Launches each source's kernel `apply` on one buffer, element-wise.
#[track_caller]
fn applied_in_turn<const N: usize>(sources: [Source; N]) -> Graph {
    let kernels = sources.map(|source| Program::new(source).unwrap().kernel("apply").unwrap());
    replayed_like_submitted(WIDE, |queue, [x]| {
        kernels.iter().try_for_each(|kernel| launch(queue, WIDE, kernel, own(x.read_write())))
    })
}

#[test]
fn kernels_over_one_range_fuse_with_aliased_arguments_and_sub_buffers() {
    let graph = replayed_like_submitted(2 * WIDE + 3, |queue, [a, b]| {
        let (low, high) = (a.sub_buffer(1..WIDE + 2)?, a.sub_buffer(WIDE + 2..)?);
        let other = b.sub_buffer(..WIDE + 1)?;
        blend(queue, [&low, &high, &other], 1u32)?;
        blend(queue, [&other, &other, &low], 2u32)?;
        blend(queue, [&low, &high, &high], 3u32)
    });
    assert_steps(&graph, &[(Fused, 3)]);
}

#[test]
fn data_that_is_only_read_or_not_shared_needs_no_declaration() {
    let graph = replayed_like_submitted(WIDE, |queue, [table, a, b]| {
        launch(queue, WIDE, &kernel("turn"), (table.read(), own(a.discard_write()), WIDE))?;
        launch(queue, WIDE, &kernel("blend"), (table.read(), own(a.read()), b.discard_write(), 0u32))
    });
    assert_steps(&graph, &[(Fused, 2)]);
}

#[test]
fn each_obstacle_is_named() {
    let graph = replayed_like_submitted(WIDE + 1, |queue, [a, b, sum]| {
        let mix_in = |part: Accessor<u32, 1, _>| launch(queue, part.shape(), &kernel("mix_in"), (own(part), 1u32));
        mix_in(a.read_write().range(..WIDE))?;
        mix_in(a.read_write().range(1..))?;
        mix_in(a.read_write())?;
        launch(queue, WIDE + 1, &kernel("turn"), (a.read(), own(b.write()), WIDE + 1))?;
        launch(queue, WIDE + 1, &kernel("total"), (own(b.read()), sum.write().range(..1).reduction(&Operator::sum())))?;
        queue.submit(|h| h.name("clear").fill(a.write().range(..2), 0)).map(drop)
    });
    assert_steps(&graph, &[(Apart, 1); 6]);
    assert_reason(&graph, 1, "two accessors overlap in buffer `b0`");
    assert_reason(&graph, 2, "`mix_in` has another range");
    assert_reason(&graph, 3, "`turn` does not declare buffer `b0` element-wise");
    assert_reason(&graph, 4, "`total`");
    assert_reason(&graph, 5, "`clear` is not a single launch");
}

#[test]
fn elements_of_different_sizes_do_not_fuse() {
    let pairs = Program::new("kernel void swap(global uint2* x) { x[get_global_id(0)] = x[get_global_id(0)].yx; }");
    let swap = pairs.unwrap().kernel("swap").unwrap();
    let graph = replayed_like_submitted(2 * WIDE, |queue, [x]| {
        launch(queue, WIDE, &kernel("mix_in"), (own(x.read_write()), 1u32))?;
        launch(queue, WIDE, &swap, own(x.read_write()))
    });
    assert_reason(&graph, 1, "elements of different sizes");
}

#[test]
fn programs_with_clashing_names_and_different_defines_fuse() {
    let shared = "typedef struct pair { uint a, b; } pair_t;
        enum { BIAS = STEP + 1 };
        constant uint table[2] = {STEP, 7};
        uint change(uint x) { pair_t p = {x, table[0]}; return p.a * p.b + BIAS; }
        kernel void apply(global uint* x) { x[get_global_id(0)] = change(x[get_global_id(0)]); }";
    let other = "#ifndef STEP
        #define STEP 11
        #endif
        typedef uint pair_t;
        #define table 4
        pair_t change(pair_t x) { return x ^ (STEP + table); }
        kernel void apply(global pair_t* x) { x[get_global_id(0)] = change(x[get_global_id(0)]); }";
    let graph =
        applied_in_turn([Source::new(shared).define("STEP", 3), Source::new(shared).option("-DSTEP=5"), other.into()]);
    assert_steps(&graph, &[(Fused, 3)]);
}

#[test]
fn the_compilers_own_macros_outlive_a_program_that_changes_them() {
    let apply = "kernel void apply(global uint* x) { x[get_global_id(0)] += CHAR_BIT; }";
    let changed = format!("#undef CHAR_BIT\n#define CHAR_BIT 100\n{apply}");
    let with_default = format!("#ifndef CHAR_BIT\n#define CHAR_BIT 1000\n#endif\n{apply}");
    assert_steps(&applied_in_turn([changed.into(), with_default.into()]), &[(Fused, 2)]);
}

#[test]
fn kernels_run_as_recorded_if_they_do_not_build_together() {
    // Only the compiler sees the name that this macro declares, so nothing renames it.
    let source = "#define DECLARE uint change(uint x)
        DECLARE { return x * FACTOR; }
        kernel void apply(global uint* x) { x[get_global_id(0)] = change(x[get_global_id(0)]); }";
    let graph = applied_in_turn([3, 5].map(|factor| Source::new(source).define("FACTOR", factor)));
    assert_steps(&graph, &[(Apart, 2)]);
    assert_reason(&graph, 0, "the merged kernel did not build");
}

#[test]
fn a_pasted_name_never_finds_the_other_programs_function() {
    let source = "uint change_it(uint x) { return x * FACTOR; }
        #define CALL(what) change_##what
        kernel void apply(global uint* x) { x[get_global_id(0)] = CALL(it)(x[get_global_id(0)]); }";
    assert_reason(&applied_in_turn([3, 5].map(|factor| Source::new(source).define("FACTOR", factor))), 0, "`##`");
}

#[test]
fn views_and_structs_pass_through_in_two_dimensions() {
    let source = "#include <syclone/view.h>
        typedef struct { uint factor; uint step; } line;
        kernel void apply(SYCLONE_VIEW(uint, x), line by) {
            global uint* own = &syclone_at2(x, get_global_id(1), get_global_id(0));
            *own = *own * by.factor + by.step + BIAS;
        }";
    let kernels =
        [1, 2].map(|bias| Program::new(Source::new(source).define("BIAS", bias)).unwrap().kernel("apply").unwrap());
    let graph = replayed_like_submitted(20 * 30, |queue, [x]| {
        let inner = x.reshape([20, 30])?.sub_buffer([1..18, 3..26])?;
        kernels
            .iter()
            .try_for_each(|kernel| launch(queue, [17, 23], kernel, (own(inner.read_write()), ByValue([3u32, 4]))))
    });
    assert_steps(&graph, &[(Fused, 2)]);
}
