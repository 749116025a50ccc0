//! Enough of C's tokens to find directives and names. Comments and white space are dropped.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Literal,
    Punctuation,
    /// The `#` that starts a directive.
    Directive,
    /// The line break that ends one.
    DirectiveEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    pub in_directive: bool,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// The length of a backslash and its line break, if `rest` starts with them.
fn splice(rest: &[u8]) -> Option<usize> {
    let blanks = rest.strip_prefix(b"\\")?.iter().take_while(|byte| b" \t".contains(byte)).count();
    (rest.get(1 + blanks) == Some(&b'\n')).then_some(blanks + 2)
}

/// The length of a string, a character or a line comment, which ends at `close` or with its line.
fn until(rest: &[u8], close: u8) -> usize {
    let mut at = 1;
    while at < rest.len() && rest[at] != b'\n' {
        if rest[at] == close {
            return at + 1;
        }
        let escapes = close != b'\n' && rest[at] == b'\\';
        at += splice(&rest[at..]).unwrap_or(1 + usize::from(escapes));
    }
    at.min(rest.len())
}

/// Line breaks must be `\n`.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (bytes, mut tokens) = (text.as_bytes(), Vec::new());
    let (mut at, mut starts_line, mut in_directive) = (0, true, false);
    while at < bytes.len() {
        let rest = &bytes[at..];
        let (kind, length) = match rest {
            [b'\n', ..] => (in_directive.then_some(Kind::DirectiveEnd), 1),
            [b'/', b'/', ..] => (None, until(rest, b'\n')),
            [b'/', b'*', ..] => (None, text[at + 2..].find("*/").map_or(rest.len(), |end| end + 4)),
            [b'#', ..] if starts_line => (Some(Kind::Directive), 1),
            [b'#', b'#', ..] => (Some(Kind::Punctuation), 2),
            [quote @ (b'"' | b'\''), ..] => (Some(Kind::Literal), until(rest, *quote)),
            [first, ..] if is_word(*first) => {
                let kind = if first.is_ascii_digit() { Kind::Literal } else { Kind::Word };
                (Some(kind), rest.iter().take_while(|byte| is_word(**byte)).count())
            }
            [blank, ..] if blank.is_ascii_whitespace() => (None, 1),
            // A splice inside a word stays a token, since the word's halves say nothing by themselves.
            _ => match splice(rest) {
                Some(length)
                    if at > 0 && is_word(bytes[at - 1]) && rest.get(length).is_some_and(|next| is_word(*next)) =>
                {
                    (Some(Kind::Punctuation), length)
                }
                Some(length) => (None, length),
                None => (Some(Kind::Punctuation), 1),
            },
        };
        in_directive |= kind == Some(Kind::Directive);
        tokens.extend(kind.map(|kind| Token { kind, text: &text[at..at + length], start: at, in_directive }));
        starts_line = rest[0] == b'\n' || (starts_line && kind.is_none());
        in_directive &= rest[0] != b'\n';
        at += length;
    }
    tokens
}

/// Each directive's tokens, from its `#` to its line break.
pub fn directives<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let together = |a: &Token<'_>, b: &Token<'_>| a.in_directive && b.in_directive && a.kind != Kind::DirectiveEnd;
    tokens.chunk_by(together).filter(|line| line[0].in_directive && line.len() > 2)
}

/// Whether a directive ends at its own line break, with no open comment and no splice.
pub fn ends_at_its_line(line: &str) -> bool {
    tokens(line).last().is_some_and(|token| token.kind == Kind::DirectiveEnd)
}
