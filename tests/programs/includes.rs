//! `#include`, which syclone resolves itself.

use super::*;

fn including(lines: &str) -> Source {
    Source::new(format!("{lines}\n{STORE_VALUE}"))
}

#[test]
fn quotes_look_beside_the_file_and_then_in_the_folders_in_turn() {
    let folder = Folder::new();
    for (name, text) in [
        ("src/lib/outer.h", "#include \"inner.h\"\n#include \"../up.h\""),
        ("src/lib/inner.h", "#define INNER 1"),
        ("src/up.h", "#define UP 20"),
        ("src/angled.h", "#error beside the file"),
        ("first dir/inner.h", "#error not beside the file"),
        ("first dir/angled.h", "#define ANGLED 300"),
        ("second dir/angled.h", "#error in the later folder"),
        ("second dir/last.h", "#define LAST 4000"),
    ] {
        folder.write(name, text);
    }
    let main = format!("#include \"lib/outer.h\"\n  #  include <angled.h>\n#include\"last.h\"\n{STORE_VALUE}");
    let source = Source::file(folder.write("src/main.cl", main))
        .include_dir(folder.join("first dir"))
        .option(format!("-I '{}'", folder.join("second dir").display()))
        .define("VALUE", "INNER + UP + ANGLED + LAST");
    assert_eq!(value_of(source), 4321);
}

#[test]
fn guards_and_pragma_once_hold_in_cycles_and_under_other_names() {
    let folder = Folder::new();
    folder.write("a.h", "#ifndef A_H\n#define A_H\n#include \"sub/b.h\"\nint a(void) { return 1 + b(); }\n#endif");
    folder.write("sub/b.h", "#pragma once\n#include \"../a.h\"\nint b(void) { return 20; }");
    let lines = "#if 0\n#include \"sub/b.h\"\n#endif\n#if 1\n#include \"a.h\"\n#endif\n\
                 #include \"sub/../sub/b.h\"\n#include \"./a.h\"\n#define VALUE a()";
    assert_eq!(value_of(including(lines).include_dir(&folder.path)), 21);
}

#[test]
fn a_header_without_a_guard_is_included_each_time() {
    let lines = "#define NAME one\n#include \"template.h\"\n#define NAME two\n#include \"template.h\"\n\
                 #define VALUE one() + two()";
    assert_eq!(value_of(including(lines).header("template.h", "int NAME(void) { return 4; }\n#undef NAME")), 8);
}

#[test]
fn conditions_choose_among_includes_and_may_skip_a_missing_one() {
    let lines = "// #include \"absent.h\"\n/*\n#include \"absent.h\"\n*/\n\
                 #if PICK == 1\n#include \"one.h\"\n#elif PICK == 2\n#include \"two.h\"\n#else\n#include <absent.h>\n#endif";
    let source = including(lines).header("one.h", "#define VALUE 10").header("two.h", "#define VALUE 20");
    assert_eq!([1, 2].map(|pick| value_of(source.clone().define("PICK", pick))), [10, 20]);
    assert_refused(source.define("PICK", 3), &["source:10:", "absent.h was not found", "include_dir"]);
}

#[test]
fn an_include_through_a_macro_says_what_to_do() {
    assert_refused(including("#define NAME \"a.h\"\n#include NAME").header("a.h", ""), &["source:2:", "in quotes"]);
}

#[test]
fn includes_that_never_end_meet_a_limit() {
    let chain = |length: usize, text: &dyn Fn(usize) -> String| {
        let start = including("#include \"0.h\"");
        (0..length).fold(start, |source, index| source.header(format!("{index}.h"), text(index + 1)))
    };
    assert_refused(chain(300, &|next| format!("#include \"{next}.h\"")), &["more than 200 deep"]);
    let filler = format!("/*{}*/", " ".repeat(1 << 20));
    assert_refused(
        chain(40, &|next| format!("{filler}\n#include \"{next}.h\"\n#include \"{next}.h\"")),
        &["the limit"],
    );
}
