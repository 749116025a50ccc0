//! Inlining includes, with `#line` marks so that the compiler's log has the user's own files and lines.
//!
//! Conditions are left to the compiler: every include is inlined, and one that can't be becomes an `#error`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::lexer::{Kind, Token, directives, tokens};
use super::{Library, Text};
use crate::Result;
use crate::error::{ensure, error};

const MOST_BYTES: usize = 64 << 20;
const DEEPEST: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Includes {
    pub folders: Vec<PathBuf>,
    pub headers: HashMap<String, String>,
}

pub struct File {
    name: String,
    /// The same for every way to name the file.
    identity: PathBuf,
    folder: Option<PathBuf>,
    text: String,
}

impl File {
    pub fn in_memory(name: &str, text: &str) -> Self {
        let text =
            text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace(['\0', '\x1a'], " ");
        Self { name: name.to_owned(), identity: name.into(), folder: None, text: text + "\n" }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |cause: std::io::Error| error!(Build, "could not read {}: {cause}", path.display());
        let bytes = std::fs::metadata(path).map_err(unreadable)?.len();
        ensure!(
            bytes <= MOST_BYTES as u64,
            Build,
            "{} has {bytes} bytes; the limit for a program is {MOST_BYTES}",
            path.display()
        );
        let bytes = std::fs::read(path).map_err(unreadable)?;
        let file = Self::in_memory(&path.display().to_string(), &encoding_rs::UTF_8.decode(&bytes).0);
        Ok(Self {
            identity: path.canonicalize().unwrap_or(path.into()),
            folder: path.parent().map(Path::to_owned),
            ..file
        })
    }
}

struct Expansion<'a> {
    includes: &'a Includes,
    library: Library,
    body: String,
    open: Vec<PathBuf>,
    /// Guarded files that were included under no condition, and so have nothing more to give.
    spent: HashSet<PathBuf>,
}

impl Text {
    /// A text that includes nothing but the device library.
    pub fn of(source: &str) -> Result<Self> {
        Self::expand(&File::in_memory("source", source), &Includes::default(), String::new())
    }

    pub fn expand(main: &File, includes: &Includes, options: String) -> Result<Self> {
        let mut expansion = Expansion {
            includes,
            library: Library::default(),
            body: String::new(),
            open: Vec::new(),
            spent: HashSet::new(),
        };
        expansion.add(main, true)?;
        Ok(Self::new(expansion.library, expansion.body, options))
    }
}

impl Expansion<'_> {
    fn add(&mut self, file: &File, is_certain: bool) -> Result<()> {
        ensure!(self.open.len() < DEEPEST, Build, "includes nest more than {DEEPEST} deep at {}", file.name);
        let (text, tokens) = (file.text.as_str(), tokens(&file.text));
        let lines: Vec<&[Token<'_>]> = directives(&tokens).collect();
        let is_once = |line: &[Token<'_>]| line[1].text == "pragma" && line[2].text == "once";
        let (has_once, has_guard) = (lines.iter().any(|line| is_once(line)), has_guard(&tokens, &lines));
        if (has_once || has_guard) && is_certain {
            self.spent.insert(file.identity.clone());
        }
        if has_once {
            let guard = &blake3::hash(file.identity.as_os_str().as_encoded_bytes()).to_hex()[..16];
            self.body += &format!("#ifndef ONCE_{guard}\n#define ONCE_{guard}\n");
        }
        self.open.push(file.identity.clone());
        self.mark(file, 1);
        let (mut copied, mut number, mut depth) = (0, 1, 0usize);
        for line in lines {
            match line[1].text {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" => depth = depth.saturating_sub(1),
                // A mark in a branch that was skipped has had no effect, so each branch gets one.
                "else" | "elif" | "include" => {}
                _ if is_once(line) => {}
                _ => continue,
            }
            let (start, end) = (line[0].start, line[line.len() - 1].start + line[line.len() - 1].text.len());
            let replaced = line[1].text == "include" || is_once(line);
            self.body += &text[copied..if replaced { start } else { end }];
            if line[1].text == "include" {
                self.mark(file, number + text[copied..start].matches('\n').count());
                self.include(file, &text[line[2].start..end], is_certain && depth == usize::from(has_guard))?;
            }
            (number, copied) = (number + text[copied..end].matches('\n').count(), end);
            self.mark(file, number);
        }
        self.body += &text[copied..];
        self.body += if has_once { "\n#endif\n" } else { "\n" };
        self.open.pop();
        ensure!(
            self.body.len() <= MOST_BYTES,
            Build,
            "with its includes the program passes the limit of {MOST_BYTES} bytes"
        );
        Ok(())
    }

    /// `target` is what follows `#include`.
    fn include(&mut self, from: &File, target: &str, is_certain: bool) -> Result<()> {
        let quoted = target.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let Some((name, _)) = quoted.or_else(|| target.strip_prefix('<')?.split_once('>')) else {
            self.body += "#error \"an include must name its file in quotes or angle brackets, not through a macro\"\n";
            return Ok(());
        };
        if self.library.add(name) {
            return Ok(());
        }
        let mut folders = from.folder.iter().filter(|_| quoted.is_some()).chain(&self.includes.folders);
        let file = match self.includes.headers.get(name) {
            Some(text) => File::in_memory(name, text),
            None => match folders.find_map(|folder| Some(folder.join(name)).filter(|path| path.is_file())) {
                Some(path) => File::read(&path)?,
                None if Path::new(name).is_absolute() && Path::new(name).is_file() => File::read(Path::new(name))?,
                None => {
                    self.body += &format!(
                        "#error {}\n",
                        quote(&format!("{name} was not found; see Source::include_dir and Source::header"))
                    );
                    return Ok(());
                }
            },
        };
        if self.open.contains(&file.identity) || self.spent.contains(&file.identity) {
            Ok(())
        } else {
            self.add(&file, is_certain)
        }
    }

    fn mark(&mut self, file: &File, line: usize) {
        self.body += &format!("#line {line} {}\n", quote(&file.name));
    }
}

/// Whether the whole file is inside `#ifndef X`, `#define X` and `#endif`.
fn has_guard(tokens: &[Token<'_>], lines: &[&[Token<'_>]]) -> bool {
    let [first, second, .., last] = lines else { return false };
    let mut depth = 0;
    let closes = lines.iter().position(|line| {
        depth += i32::from(line[1].text.starts_with("if")) - i32::from(line[1].text == "endif");
        depth == 0 || (depth == 1 && line[1].text.starts_with("el"))
    });
    (first[1].text, second[1].text, first[2].text) == ("ifndef", "define", second[2].text)
        && closes == Some(lines.len() - 1)
        && tokens[0].kind == Kind::Directive
        && tokens.last().map(|token| token.start) == last.last().map(|token| token.start)
}

fn quote(text: &str) -> String {
    let plain = |c: char| {
        if c.is_control() || c == '"' || c == '?' {
            '_'
        } else if c == '\\' {
            '/'
        } else {
            c
        }
    };
    format!("\"{}\"", text.chars().map(plain).collect::<String>())
}
