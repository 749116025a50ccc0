//! What a kernel's source shows that it might do. Every doubt counts against the kernel.

use std::collections::HashMap;

use super::lexer::{Kind, Token, directives, tokens};
use crate::memory::ElementType;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habits {
    /// It can learn the size or the offset of its launch.
    pub sees_extent: bool,
    /// It can learn how its items are grouped.
    pub sees_groups: bool,
    /// It has `local` variables, so no other kernel may call it.
    pub declares_local: bool,
    /// Its program has variables that outlive a launch, which a second build of the text would not share.
    pub has_state: bool,
    pub has_loops: bool,
    /// It may reach a barrier under a condition or in a loop.
    pub has_branching_barriers: bool,
    /// The widest vector that it may reach through a pointer, in bytes.
    pub alignment: u8,
}

impl Habits {
    /// Of a kernel whose source is unknown.
    pub const ANY: Self = Self {
        sees_extent: true,
        sees_groups: true,
        declares_local: true,
        has_state: true,
        has_loops: true,
        has_branching_barriers: true,
        alignment: 128,
    };

    /// Whether it can't tell one launch from several, or from a padded one with a guard.
    #[inline]
    pub fn is_blind(&self) -> bool {
        !(self.sees_extent || self.sees_groups || self.declares_local)
    }

    fn or(self, other: Self) -> Self {
        Self {
            sees_extent: self.sees_extent || other.sees_extent,
            sees_groups: self.sees_groups || other.sees_groups,
            declares_local: self.declares_local || other.declares_local,
            has_state: self.has_state || other.has_state,
            has_loops: self.has_loops || other.has_loops,
            has_branching_barriers: self.has_branching_barriers || other.has_branching_barriers,
            alignment: self.alignment.max(other.alignment),
        }
    }

    /// Of the token that `rest` starts with.
    fn of(rest: &[Token<'_>], in_body: bool, in_typedef: bool) -> Self {
        let (token, mut habits) = (rest[0], Self::default());
        let (word, starts) =
            (token.text, |prefixes: &[&str]| prefixes.iter().any(|prefix| token.text.starts_with(prefix)));
        let ends_declarator = |token: &&Token<'_>| token.kind == Kind::DirectiveEnd || ";[=,)*".contains(token.text);
        let is_pointer = || rest.iter().take(16).find(ends_declarator).is_some_and(|end| end.text == "*");
        match word {
            "get_global_id" | "get_work_dim" | "syclone_global_id" | "SYCLONE_VIEW" => {}
            "for" | "while" | "do" | "goto" => habits.has_loops = true,
            "local" | "__local" => {
                habits.declares_local = (in_body || in_typedef || token.in_directive) && !declares_only_pointers(rest)
            }
            // Pasted or spliced names, and assembly, could be anything. A barrier hidden so only slows a build.
            _ if word == "##" || starts(&["\\", "asm", "__asm", "__nvvm", "__builtin_amdgcn", "__spirv"]) => {
                habits = Self { declares_local: false, has_state: false, has_branching_barriers: false, ..Self::ANY };
            }
            _ if starts(&["get_global_", "get_num_groups", "get_group_id", "syclone_global_", "syclone_group_id"])
                || starts(&["syclone_group_range", "syclone_group_linear"]) =>
            {
                habits.sees_extent = true
            }
            _ if starts(&["simd", "syclone_atomic"]) => {
                (habits.has_loops, habits.alignment) = (true, if word.contains("aligned") { 128 } else { 0 })
            }
            _ if starts(&[
                "syclone_at",
                "syclone_view",
                "syclone_index",
                "syclone_plus",
                "syclone_m",
                "syclone_bit",
            ]) => {}
            _ if starts(&[
                "syclone_",
                "SYCLONE__",
                "get_local_",
                "get_enqueued_",
                "barrier",
                "async_work",
                "wait_group",
                "reqd_",
                "intel_reqd_",
            ]) || word.contains("sub_group")
                || word.starts_with("work_group_") =>
            {
                (habits.sees_groups, habits.has_loops) = (true, word.to_lowercase().starts_with("syclone_"));
                // A CPU's fold has one barrier, on every path.
                habits.has_branching_barriers = word == "SYCLONE__FOLD_TOGETHER"
                    || !starts(&["get_", "reqd_", "intel_reqd_", "syclone_local_", "SYCLONE__FOLD_"]);
            }
            _ if word.ends_with(['4', '8', '6', '3']) && (in_typedef || token.in_directive || is_pointer()) => {
                habits.alignment = ElementType::parse(word).map_or(0, |vector| vector.size as u8);
            }
            _ => {}
        }
        habits
    }
}

/// The habits of a whole text. A kernel that nothing calls counts against itself alone.
#[derive(Default)]
pub struct Survey {
    common: Habits,
    kernels: HashMap<String, Habits>,
    any_alignment: bool,
    pub has_float_pragmas: bool,
}

impl Survey {
    pub fn new(text: &str) -> Self {
        let tokens = tokens(text);
        let mut counts: HashMap<&str, usize> = HashMap::new();
        tokens.iter().for_each(|token| *counts.entry(token.text).or_default() += 1);
        let is_float_pragma = |token: &Token<'_>| ["FP_CONTRACT", "fp", "float_control", "STDC"].contains(&token.text);
        let mut survey = Self {
            any_alignment: counts.contains_key("SYCLONE_ANY_ALIGNMENT"),
            has_float_pragmas: counts.contains_key("_Pragma")
                || directives(&tokens).any(|line| line[1].text == "pragma" && line.iter().any(is_float_pragma)),
            ..Self::default()
        };
        survey.common.has_state = declares_state(&tokens);
        let (mut depth, mut in_typedef, mut kernel) = (0i32, false, None::<&str>);
        // Braces that a macro or a branch opens on its own hide where a kernel ends.
        let mut is_plain = directives(&tokens).all(|line| line.iter().map(nesting).sum::<i32>() == 0);
        for (index, token) in tokens.iter().enumerate() {
            if let ([first, void, name, open, ..], 0, false) = (&tokens[index..], depth, token.in_directive)
                && ["kernel", "__kernel"].contains(&first.text)
                && (void.text, open.text) == ("void", "(")
            {
                kernel = (counts[name.text] == 1).then_some(name.text);
            }
            let habits = Habits::of(&tokens[index..], depth > 0 || !is_plain, in_typedef);
            let owner = match kernel.filter(|_| !token.in_directive) {
                Some(name) if habits != Habits::default() => survey.kernels.entry(name.to_owned()).or_default(),
                _ => &mut survey.common,
            };
            *owner = owner.or(habits);
            if !token.in_directive {
                depth += nesting(token);
                is_plain &= depth >= 0;
                in_typedef = (in_typedef || token.text == "typedef") && token.text != ";";
                kernel = kernel.filter(|_| depth != 0 || !["}", ";"].contains(&token.text));
            }
        }
        if !is_plain || depth != 0 {
            survey.common = survey.kernels.drain().fold(survey.common, |all, (_, habits)| all.or(habits));
        }
        survey
    }

    pub fn of(&self, kernel: &str) -> Habits {
        let habits = self.kernels.get(kernel).map_or(self.common, |own| self.common.or(*own));
        Habits { alignment: if self.any_alignment { 16 } else { habits.alignment.max(16) }, ..habits }
    }

    /// Whether any kernel has `local` variables.
    pub fn declares_local(&self) -> bool {
        self.kernels.values().chain([&self.common]).any(|habits| habits.declares_local)
    }
}

/// Of the statement, parameter or cast that `rest` starts in.
fn declares_only_pointers(rest: &[Token<'_>]) -> bool {
    let (mut depth, mut outer) = (0, Vec::new());
    for [token, next] in rest.array_windows().take(256) {
        depth += i32::from("([{".contains(token.text)) - i32::from(")]}".contains(token.text));
        // In brackets a star multiplies, unless they start with it.
        if depth == 0 || (depth, token.text, next.text) == (1, "(", "*") {
            outer.push(if depth == 0 { token.text } else { "*" });
        }
        if depth < 0 || token.kind == Kind::DirectiveEnd || outer.last() == Some(&";") {
            break;
        }
    }
    // Only in a statement does the type go on after a comma.
    let count = if outer.last() == Some(&";") { outer.len() } else { 1 };
    let mut declarators = outer.split(|&text| text == ",").take(count);
    declarators.all(|declarator| declarator.iter().find(|text| ["*", "="].contains(text)) == Some(&"*"))
}

/// Whether a statement declares a variable at program scope or a `static` one, other than in `constant` memory.
fn declares_state(tokens: &[Token<'_>]) -> bool {
    let code: Vec<&Token<'_>> = tokens.iter().filter(|token| !token.in_directive).collect();
    let mut depth = 0;
    code.split_inclusive(|token| ["{", "}", ";"].contains(&token.text)).any(|statement| {
        let words: Vec<&str> =
            statement.iter().map(|token| token.text).take_while(|text| !"(=[;{".contains(text)).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let is_variable = statement.get(words.len()).is_some_and(|end| "=[;".contains(end.text));
        // Any other first word might be a macro for `constant`.
        let is_plain = words.first().is_some_and(|first| {
            ["global", "__global", "static", "volatile"].contains(first)
                || ElementType::parse(first.trim_start_matches("atomic_")).is_some()
        });
        let outlives = depth == 0 || has(&["static"]);
        depth += statement.last().map_or(0, |last| nesting(last));
        is_variable && is_plain && outlives && !has(&["const", "constant", "__constant"])
    })
}

pub fn nesting(token: &Token<'_>) -> i32 {
    i32::from(token.text == "{") - i32::from(token.text == "}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn habits(source: &str) -> Habits {
        Survey::new(source).of("k")
    }

    #[test]
    fn only_a_kernel_that_cannot_tell_is_blind() {
        for source in [
            "kernel void k(global int* a) { a[get_global_id(0)] = 1; } // barrier",
            "kernel void k() { /* get_local_id(0) */ } kernel void other() { local int x; barrier(0); }",
            "kernel void k(local int* sum) { local int* p = sum; printf(\"get_group_id\"); }",
        ] {
            assert!(habits(source).is_blind(), "{source}");
        }
        for source in [
            "kernel void k() { get_global_size(0); }",
            "size_t n() { return get_num_groups(0); } kernel void k() { n(); }",
            "#define N get_global_offset(0)\nkernel void k() { N; }",
            "kernel void other() { barrier(0); } kernel void k() { other(); }",
            "#define GET(x) get_##x(0)\nkernel void k() { GET(local_id); }",
            "kernel void k() { get_glo\\\nbal_size(0); }",
            "kernel void k() { syclone_local_id(0); }",
            "kernel void k() { local int tile[4]; }",
            "#define END }\nkernel void other() { END void f() { barrier(0); } kernel void k() { f(); }",
            "#define NAME k\nkernel void NAME() { barrier(0); }",
        ] {
            assert!(!habits(source).is_blind(), "{source}");
        }
    }

    #[test]
    fn local_variables_are_told_from_pointers_to_them() {
        let declares = |body: &str| habits(&format!("kernel void k(local int* a) {{ {body} }}")).declares_local;
        for body in [
            "local int *p = a, tile[4];",
            "local int* local p;",
            "local __attribute__((aligned(2 * 8))) int tile[2 * 2];",
            "local struct { int* p; } cell;",
            "\n#define SHARED local\n",
        ] {
            assert!(declares(body), "{body}");
        }
        for body in [
            "local int *p = a + min(1, 2), *q[2] = {a, a}, (*rows)[4];",
            "f((local simd(int, 4)*)a, 1);",
            "\n#define PARAMETERS local int* a, int n\n",
        ] {
            assert!(!declares(body), "{body}");
        }
    }

    #[test]
    fn pasting_gives_a_kernel_no_local_variables_of_another() {
        let survey = Survey::new("#define F(x) f_##x\nkernel void k() {} kernel void other() { local int x; }");
        assert!(!survey.of("k").declares_local && survey.of("other").declares_local);
    }

    #[test]
    fn variables_that_outlive_a_launch_are_state() {
        for source in
            ["global int calls;", "atomic_int n = 0;", "float table[2] = {1, 2};", "void f() { static int n; }"]
        {
            assert!(habits(source).has_state, "{source}");
        }
        for source in [
            "constant int n = 1; float constant pi = 3; static int f(global int* a); typedef global int* pointer;",
            "struct s { global int* a; int b; }; global int* f(global int* a) { global int* b = a; int c; }",
        ] {
            assert!(!habits(source).has_state, "{source}");
        }
    }

    #[test]
    fn pointers_to_wide_vectors_ask_for_alignment() {
        assert_eq!(habits("kernel void k(global float* a) { ((global float16*)a)[0] = 0; }").alignment, 64);
        assert_eq!(habits("typedef double8 wide; kernel void k(global wide* a) {}").alignment, 64);
        assert_eq!(habits("kernel void k(global float* a) { float16 v = vload16(0, a); }").alignment, 16);
    }
}
