//! Several texts as one: names that clash are renamed, and each text's macros end with it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::habits::nesting;
use super::lexer::{Kind, Token, directives, tokens};
use super::prune::without_uncalled_kernels;
use super::{Library, Text};
use crate::Result;
use crate::error::ensure;

#[derive(Default)]
pub struct Merger<'a> {
    library: Library,
    body: String,
    declared: HashSet<String>,
    parts: Vec<(&'a Text, HashMap<String, String>)>,
}

impl<'a> Merger<'a> {
    /// Adds a text that has these kernels, unless it is there already.
    pub fn add(&mut self, text: &'a Text, kernels: impl Iterator<Item = &'a str>) -> Result<()> {
        self.library.merge(text.library);
        if self.parts.iter().any(|(known, _)| known.body == text.body) {
            return Ok(());
        }
        let tokens = tokens(&text.body);
        let mut names: Vec<&str> = declared_names(&tokens).into_iter().chain(kernels).collect();
        names.sort_unstable();
        names.dedup();
        let mut renamed = HashMap::new();
        for &name in &names {
            let is_free = |new: &String| !self.declared.contains(new) && names.binary_search(&new.as_str()).is_err();
            if self.declared.contains(name)
                && let Some(new) = (1..).map(|number| format!("{name}_sy{number}")).find(is_free)
            {
                renamed.insert(name.to_owned(), new);
            }
            self.declared.insert(renamed.get(name).cloned().unwrap_or_else(|| name.to_owned()));
        }
        // A pasted name would escape the renaming, and find the other text's function.
        let pastes = tokens.iter().any(|token| token.text == "##");
        ensure!(
            renamed.is_empty() || !pastes,
            Build,
            "a program that pastes names with `##` clashes with another's names"
        );

        // The compiler's own macros come back too, as when a text defines `M_PI_F` under `#ifndef`.
        let changes = directives(&tokens).filter(|line| ["define", "undef"].contains(&line[1].text));
        let macros: BTreeSet<&str> =
            changes.map(|line| renamed.get(line[2].text).map_or(line[2].text, String::as_str)).collect();
        self.body.extend(macros.iter().map(|name| format!("#pragma push_macro({name:?})\n")));
        let mut copied = 0;
        let own = tokens.array_windows().filter(|[before, _]| before.kind != Kind::Directive).map(|[_, token]| token);
        for (token, new) in own.filter_map(|token| Some((token, renamed.get(token.text)?))) {
            self.body.extend([&text.body[copied..token.start], new]);
            copied = token.start + token.text.len();
        }
        self.body += &text.body[copied..];
        self.body.extend(macros.iter().map(|name| format!("\n#undef {name}\n#pragma pop_macro({name:?})")));
        self.body += "\n";
        self.parts.push((text, renamed));
        Ok(())
    }

    /// What a name of `text`, or a type such as `struct name`, has become.
    pub fn name(&self, text: &Text, name: &str) -> String {
        let renamed = self.parts.iter().find(|(known, _)| known.body == text.body).map(|(_, renamed)| renamed);
        let words =
            name.split(' ').map(|word| renamed.and_then(|renamed| renamed.get(word)).map_or(word, String::as_str));
        words.collect::<Vec<_>>().join(" ")
    }

    /// A name that no text declares.
    pub fn fresh_name(&self, name: &str) -> String {
        (0..).map(|number| format!("{name}{number}")).find(|name| !self.declared.contains(name)).unwrap_or_default()
    }

    /// What `code` needs of the texts and then `code` itself, with the options of the first.
    pub fn finish(mut self, headers: &[&str], code: &str) -> Text {
        headers.iter().for_each(|header| _ = self.library.add(header));
        let options = self.parts.first().map(|(text, _)| text.options.clone()).unwrap_or_default();
        let body = without_uncalled_kernels(&self.body, code);
        Text::new(self.library, format!("{body}#line 1 \"generated\"\n{code}"), options)
    }
}

/// The names at file scope: functions, variables, types and enumerators. One that is missed can only
/// make the merged text fail to compile.
fn declared_names<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let code: Vec<&Token<'a>> = tokens.iter().filter(|token| !token.in_directive).collect();
    let (mut names, mut braces, mut brackets, mut in_value, mut in_enum) = (Vec::new(), 0, 0, false, false);
    for &[token, &Token { text: next, .. }] in code.array_windows() {
        let is_foreign = ["__", "simd", "syclone_", "SYCLONE_"].iter().any(|prefix| token.text.starts_with(prefix))
            || ["struct", "union", "enum", "_Pragma", "_Static_assert"].contains(&token.text);
        let is_in_scope = brackets == 0 && (braces == 0 || (braces == 1 && in_enum));
        if token.kind == Kind::Word && is_in_scope && !in_value && !is_foreign && "(=;[,{}".contains(next) {
            names.push(token.text);
        }
        match token.text {
            "(" | "[" => brackets += 1,
            ")" | "]" => brackets -= 1,
            "=" if is_in_scope => in_value = true,
            "," | ";" | "}" if is_in_scope => in_value = false,
            _ => {}
        }
        braces += nesting(token);
        in_enum = (in_enum || (token.text == "enum" && braces == 0)) && !["}", ";", ")"].contains(&token.text);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_scope_names_are_found() {
        let source = "typedef struct pair { int a, b; } pair_t; enum { ONE = SOME, TWO }; constant float pi = M_PI_F, e[2] = {X, Y};
            typedef simd(float, 4) vec; __attribute__((noinline)) int f(int x) { int y = x; return y; } kernel void k() {}";
        assert_eq!(declared_names(&tokens(source)), ["pair", "pair_t", "ONE", "TWO", "pi", "e", "vec", "f", "k"]);
    }
}
