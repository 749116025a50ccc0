//! Programs and kernels: their sources, options and queries.

use std::fs;

use super::data::{expect_number, expect_true};
use super::work::{kernel, number};
use crate::conform::case::{Case, Outcome, Verdict, expect_eq, expect_error};
use crate::{ErrorKind, Local, NdRange, Program, Queue, Source};

pub fn cases() -> Vec<Case> {
    plain!("kernel";
        names, info, required_group_size, defines_options_and_headers, fast_math_option, from_files,
        built_at_first_launch,
    )
}

fn names(queue: &Queue) -> Outcome {
    let append = kernel(queue, "append")?;
    let names = append.program().kernel_names(queue.device())?;
    expect_eq("the kernel's name", "append", append.name())?;
    expect_true(&format!("{names:?} has it"), names.iter().any(|name| name == "append"))?;
    names.iter().try_for_each(|name| Ok(append.program().kernel(name).map(drop)?))
}

fn info(queue: &Queue) -> Outcome {
    let (device, info) = (queue.device(), kernel(queue, "reverse_eight")?.info(queue.device())?);
    expect_eq("the parameters and the required size", (1, None), (info.parameters, info.required_work_group_size))?;
    let sizes = 1..=device.info().max_work_group_size;
    let fits = sizes.contains(&info.max_work_group_size) && info.preferred_work_group_multiple >= 1;
    expect_true(&format!("{info:?} fits the device"), fits && info.local_memory <= device.info().local_memory)
}

fn required_group_size(queue: &Queue) -> Outcome {
    let (kernel, out) = (kernel(queue, "group_size")?, number(0));
    expect_eq("the required size", Some([1, 2, 4]), kernel.info(queue.device())?.required_work_group_size)?;
    let arguments = || (out.write(), Local::<u32>::new(1));
    // SAFETY: one item writes one element.
    let (wrong, right) = unsafe {
        (
            queue.parallel_for(NdRange::new([4, 8], [4, 2]), &kernel, arguments()),
            queue.parallel_for([4, 8], &kernel, arguments()),
        )
    };
    expect_error(wrong, ErrorKind::Shape, &["group_size"])?;
    right?;
    expect_number(42, &out)
}

const ANSWER: &str = "kernel void answer(global uint *out) { *out = ANSWER; }";

fn expect_answer(queue: &Queue, program: &Program, expected: u32) -> Outcome {
    let out = number(0);
    // SAFETY: the kernel writes one element.
    unsafe { queue.single_task(&program.kernel("answer")?, out.discard_write()) }?;
    expect_number(expected, &out)
}

fn defines_options_and_headers(queue: &Queue) -> Outcome {
    let source = Source::new(format!("#include \"answer.h\"\n{ANSWER}"))
        .header("answer.h", "#define ANSWER (SUM) * FACTOR")
        .define("SUM", "3 + sizeof \"a b\"")
        .option("-w -D FACTOR=6");
    expect_answer(queue, &queue.build(source)?, 42)
}

fn fast_math_option(queue: &Queue) -> Outcome {
    let source = format!("#ifdef __FAST_RELAXED_MATH__\n#define ANSWER 1\n#else\n#define ANSWER 2\n#endif\n{ANSWER}");
    expect_answer(queue, &queue.build(Source::new(source).option("-cl-fast-relaxed-math"))?, 1)
}

fn from_files(queue: &Queue) -> Outcome {
    let write = || {
        let folder = tempfile::Builder::new().prefix("syclone conform ").tempdir()?;
        fs::create_dir(folder.path().join("include"))?;
        fs::write(folder.path().join("include/far.h"), "#define FAR 40")?;
        fs::write(folder.path().join("near.h"), "#include <far.h>\n#define ANSWER FAR + 3")?;
        fs::write(folder.path().join("main.cl"), format!("#include \"near.h\"\n{ANSWER}")).map(|()| folder)
    };
    let folder = write().map_err(|error| Verdict::Failed(format!("the files could not be written: {error}")))?;
    let program = Program::new(Source::file(folder.path().join("main.cl")).include_dir(folder.path().join("include")))?;
    drop(folder);
    expect_answer(queue, &program, 43)
}

fn built_at_first_launch(queue: &Queue) -> Outcome {
    let program = Program::new(Source::new(ANSWER).define("ANSWER", 44))?;
    // SAFETY: the launch is refused.
    expect_error(unsafe { queue.single_task(&program.kernel("question")?, ()) }, ErrorKind::Build, &["question"])?;
    expect_answer(queue, &program, 44)?;
    expect_true("the build log has no error", !program.build_log(queue.device())?.contains("error:"))
}
