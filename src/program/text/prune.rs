//! Leaving out the kernels that a generated one doesn't call. PoCL compiles every kernel that a program defines.

use std::collections::HashMap;

use super::habits::nesting;
use super::lexer::{Token, directives, tokens};

/// `text` with a `;` for the body of each kernel that neither it nor `callers` names again. Lines keep their numbers.
/// Wherever the preprocessor could hide a call or a body's end, the body stays.
pub fn without_uncalled_kernels(text: &str, callers: &str) -> String {
    let (own, callers) = (tokens(text), tokens(callers));
    let hides = |token: &Token<'_>| ["##", "__COUNTER__"].contains(&token.text) || token.text.starts_with('\\');
    if own.iter().any(hides) || directives(&own).any(|line| line.iter().map(nesting).sum::<i32>() != 0) {
        return text.to_owned();
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    own.iter().chain(&callers).for_each(|token| *counts.entry(token.text).or_default() += 1);

    let (mut pruned, mut copied) = (String::new(), 0);
    for index in 0..own.len() {
        if let [first, void, name, rest @ ..] = &own[index..]
            && ["kernel", "__kernel"].contains(&first.text)
            && (void.text, counts[name.text]) == ("void", 1)
            && first.start >= copied
            && let Some(parameters) = enclosed(rest, "(", ")")
            && let Some([open, .., close]) = enclosed(&rest[parameters.len()..], "{", "}")
        {
            pruned.extend([&text[copied..open.start], ";"]);
            pruned.extend(text[open.start..close.start].matches('\n'));
            copied = close.start + 1;
        }
    }
    pruned + &text[copied..]
}

/// From the bracket that `tokens` start with to its partner, unless a directive comes first.
fn enclosed<'t, 'a>(tokens: &'t [Token<'a>], open: &str, close: &str) -> Option<&'t [Token<'a>]> {
    let mut depth = 0;
    let last = tokens.iter().take_while(|token| !token.in_directive).position(|token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth == 0
    })?;
    (tokens[0].text == open).then(|| &tokens[..=last])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bodies_of_uncalled_kernels_go() {
        let text = "kernel void a() { if (1) {\n} } __kernel void b(int x) { c(); } kernel void c() { 1; }";
        let pruned = "kernel void a() ;\n __kernel void b(int x) { c(); } kernel void c() { 1; }";
        assert_eq!(without_uncalled_kernels(text, "b(0);"), pruned);
    }

    #[test]
    fn a_body_stays_where_the_preprocessor_could_mislead() {
        for text in [
            "kernel void a() {\n#define N 1\n}",
            "kernel void a()\n#if 1\n{ }\n#endif\n",
            "#define BODY {}\nkernel void a() BODY void f() { }",
            "#define END }\nkernel void a() { END void f() { } }",
            "#define CALL(x) a##x()\nkernel void a1() { } void f() { CALL(1); }",
            "kernel void ab() { } void f() { a\\\nb(); }",
            "kernel void a(); void f() { }",
        ] {
            assert_eq!(without_uncalled_kernels(text, ""), text);
        }
    }
}
