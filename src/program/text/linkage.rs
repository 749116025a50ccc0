//! Making `static` functions external. An optimiser may write the address of a kernel's `local` variable into a
//! `static` function that it is passed to. PoCL 3.1 then gives that function another variable, which all groups share.

use super::lexer::{Kind, Token, tokens};

/// An external `inline` function needs a second definition. PoCL itself removes only the plain spelling.
const NO_INLINE: &str = "#define __inline\n#define __inline__\n";

/// `text` with blanks for each `static` that may be a function's, so that messages keep their columns.
pub fn without_static_functions(text: &str) -> String {
    let (tokens, mut external) = (tokens(text), text.as_bytes().to_vec());
    let is_macro_name = |index: usize| tokens[..index].last().is_some_and(|before| before.text == "define");
    for (index, token) in tokens.iter().enumerate() {
        if token.text == "static" && !is_macro_name(index) && !declares_variable(&tokens[index..]) {
            external[token.start..][..token.text.len()].fill(b' ');
        }
    }
    [NO_INLINE, &String::from_utf8_lossy(&external)].concat()
}

/// Inside a function, a variable needs its `static`.
fn declares_variable(rest: &[Token<'_>]) -> bool {
    let ends_head = |token: &Token<'_>| token.kind == Kind::DirectiveEnd || ["=", ";", "{"].contains(&token.text);
    let end = rest.array_windows().find(|[_, token]| ends_head(token));
    end.is_some_and(|[before, end]| end.text == "=" || (end.kind != Kind::DirectiveEnd && before.text != ")"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_lose_their_static() {
        for text in [
            "static int f(int a[static 2]); static inline int f(int a[2]) { return a[0]; }",
            "__attribute__((noinline)) static\nvoid f(void) {}",
            "#define HELPER static inline\n#define MAKE(name) static void name(void) {}\n",
        ] {
            assert_eq!(without_static_functions(text), NO_INLINE.to_owned() + &text.replace("static", "      "));
        }
    }

    #[test]
    fn all_else_keeps_it() {
        for text in [
            "void f() { static constant int table[2] = {1, 2}; static global int calls; }",
            "void f() { static constant int n __attribute__((aligned(8))) = 1; static constant struct { int a; } s = {1}; }",
            "#define static\n// static void f() {}\nconstant char word[] = \"static f() {\";",
        ] {
            assert_eq!(without_static_functions(text), NO_INLINE.to_owned() + text);
        }
    }
}
