//! Kernel files as people save them, and errors that point into them.

use super::*;

const HEADER: &str = "// Größe, déjà vu\n#pragma once\n#define TWICE(x) \\\n  (2 * (x)) /* à la carte */\n";
const MAIN: &str =
    "#include \"twice it.h\" // señal\nkernel void k(global int* x) {\n  // café\n  *x = TWICE(100) + __LINE__;\n}\n";

type Saver = fn(&str) -> Vec<u8>;

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn files_build_however_they_were_saved() {
    let savers: [(&str, Saver); 8] = [
        ("byte-order mark", |text| format!("\u{feff}{text}").into()),
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("Latin-1", |text| text.chars().map(|character| character as u8).collect()),
        ("UTF-16LE", |text| utf_16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("UTF-16BE", |text| utf_16(text, u16::to_be_bytes)),
        ("no final newline", |text| text.trim_end().into()),
        ("Ctrl-Z", |text| format!("{text}\x1a").into()),
    ];
    let folder = Folder::new();
    for (name, save) in savers {
        folder.write("twice it.h", save(HEADER));
        assert_eq!(value_of(folder.write("main.cl", save(MAIN))), 204, "{name}");
    }
}

#[test]
fn embedded_text_may_have_a_mark_and_crlf_too() {
    let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    assert_eq!(value_of(Source::new(saved(MAIN)).header("twice it.h", saved(HEADER))), 204);
}

#[test]
fn build_errors_name_the_users_own_file_and_line() {
    let folder = Folder::new();
    folder.write("good.h", "#pragma once\n\n\nint one(void) { return 1; }\n");
    folder.write("bad.h", "#include \"good.h\"\n/* two\n lines */\nint two(void) { return lost_in_header; }\n");
    let main = "#include <syclone/item.h>\n#if 0\n#include \"good.h\"\n#else\n#include \\\n \"bad.h\"\n#endif\n\
                kernel void k(global int* x) { *x = lost_in_main; }";
    let source = Source::file(folder.write("main.cl", main)).define("UNUSED", 1);
    assert_refused(source, &["bad.h:4:", "lost_in_header", "main.cl:8:", "lost_in_main"]);
    assert_refused("\n\nkernel void k() { oops; }", &["source:3:", "oops"]);
}

#[test]
fn what_cannot_be_read_is_named() {
    let folder = Folder::new();
    assert_refused(folder.join("absent.cl"), &["could not read", "absent.cl"]);
    assert_refused(&folder.path, &["could not read"]);
    let huge = folder.write("huge.cl", "");
    fs::File::options().write(true).open(&huge).unwrap().set_len(65 << 20).unwrap();
    assert_refused(huge, &["huge.cl", "the limit"]);
    assert_refused(Source::spirv(*b"kernel void k() {} ..."), &["no SPIR-V module"]);
}

#[test]
fn a_wrong_kernel_name_lists_the_right_ones() -> Result<()> {
    let (queue, source) = (Queue::new()?, Source::new(STORE_VALUE).define("VALUE", 1));
    let unbuilt = Program::new(source.clone())?.kernel("c")?;
    for error in [queue.build(source)?.kernel("c").unwrap_err(), launch(&queue, 1, &unbuilt, ()).unwrap_err()] {
        assert!(error.to_string().contains("no kernel `c`; its kernels are [\"k\"]"), "{error}");
    }
    assert!(queue.build("int helper(void) { return 1; }")?.kernel_names(queue.device())?.is_empty());
    Ok(())
}
