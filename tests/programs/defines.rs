//! Defines, options and constants.

use syclone::Number;
use syclone::bytemuck::cast_slice;

use super::*;

#[test]
fn a_defines_value_stays_text() -> Result<()> {
    let source = "kernel void k(global uchar* x) {
        constant char* text = TEXT ALSO;
        for (int i = 0; text[i]; i++) x[i] = SAME(text[i]);
    }";
    let source = Source::new(source)
        .define("TEXT", r#""a 'b' \"c\" -D X=1 $HOME `d`; // \\""#)
        .option(r#"-D 'ALSO=" and -I more"' "-DSAME(c)=(c)""#);
    let expected = r#"a 'b' "c" -D X=1 $HOME `d`; // \ and -I more"#;
    assert_eq!(stored::<u8>(&Program::new(source)?, expected.len())?, expected.as_bytes());
    Ok(())
}

#[test]
fn a_define_that_would_leave_its_line_is_refused() {
    for value in ["1\n#define OTHER 2", "1\r", "1 \\", "1 /* open", "1 ??/", "\0"] {
        assert_refused(Source::new(STORE_VALUE).define("VALUE", value), &["`VALUE` would run past its line"]);
    }
    for name in ["", "1A", "A B", "A\n", "F(x", "F(x) y(z)", "é"] {
        assert_refused(Source::new(STORE_VALUE).define(name, 1), &["no name for a macro"]);
    }
}

#[test]
fn options_reach_the_compiler_and_bad_ones_are_named() {
    let source = Source::new(STORE_VALUE).option("-DVALUE=__OPENCL_C_VERSION__+FLAG -DFLAG");
    assert_eq!(value_of(source.clone().option("-cl-std=CL1.1")), 111);
    for (options, words) in [
        ("-D 'A=1", "open quote"),
        ("-I", "nothing follows -I"),
        ("fast", "no OpenCL option"),
        ("-include a.h", "no OpenCL option"),
    ] {
        assert_refused(source.clone().option(options), &[words]);
    }
}

#[test]
fn the_latest_value_of_a_name_holds() -> Result<()> {
    let program = Program::new(Source::new(STORE_VALUE).define("VALUE", 1).define("VALUE", 2).option("-Werror"))?;
    let specialised = program.with_constant("VALUE", 3)?.with_constant("VALUE", 4)?;
    assert_eq!([stored::<i32>(&program, 1)?, stored(&specialised, 1)?], [[2], [4]]);
    Ok(())
}

/// Sets a constant to each value, and demands its bits and its size in the kernel.
fn assert_exact<T: Number + std::fmt::Debug>(type_name: &str, values: &[T]) -> Result<()> {
    let stores: String =
        (0..values.len()).map(|i| format!("x[{i}] = sizeof(C{i}) == sizeof(*x) ? C{i} : 1;\n")).collect();
    let mut program = Program::new(format!("kernel void k(global {type_name}* x) {{\n{stores}}}"))?;
    for (index, &value) in values.iter().enumerate() {
        program = program.with_constant(&format!("C{index}"), value)?;
    }
    let found = stored::<T>(&program, values.len())?;
    assert_eq!(cast_slice::<T, u8>(&found), cast_slice::<T, u8>(values), "{found:?}");
    Ok(())
}

#[test]
fn constants_keep_their_type_and_every_bit() -> Result<()> {
    assert_exact("char", &[i8::MIN, i8::MAX])?;
    assert_exact("int", &[i32::MIN, -1, i32::MAX])?;
    assert_exact("long", &[i64::MIN, 0, i64::MAX])?;
    assert_exact("ulong", &[0, u64::MAX])?;
    assert_exact("float", &[0.1, -0.0, 1e-30, f32::MAX, f32::NEG_INFINITY])?;
    if Queue::new()?.device().has(Aspect::Fp64) {
        assert_exact("double", &[0.1, f64::MIN_POSITIVE, f64::INFINITY])?;
    }
    Ok(())
}
