//! The shape of `src/`: no files import each other, each folder uses only those above it in `lib.rs`, and only
//! the command line spells flags. Test code is exempt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module's path from the crate's root, or a path as it is written.
type Names = Vec<String>;
type Imports = BTreeMap<Names, BTreeSet<Names>>;

/// What one file says outside its tests.
#[derive(Default)]
struct Source {
    children: Vec<String>,
    /// What each name that a `use` brings in stands for.
    bindings: BTreeMap<String, Names>,
    paths: Vec<Names>,
    strings: Vec<String>,
}

/// Words, `::`, single signs and string literals, the last with their opening quote. Comments are left out.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let through =
            |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let hashes = text[word..].bytes().take_while(|&byte| byte == b'#').count();
        let (start, end) = if text.starts_with("//") || text.starts_with("/*") {
            let end = through(2, if text.starts_with("//") { "\n" } else { "*/" });
            (end, end)
        } else if matches!(&text[..word], "r" | "br") && text[word + hashes..].starts_with('"') {
            (word + hashes, through(word + hashes + 1, &format!("\"{}", "#".repeat(hashes))))
        } else if first == '"' {
            let mut is_escaped = true;
            let is_end = |c: char| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            };
            (0, text.find(is_end).unwrap() + 1)
        } else if text.starts_with("'\\") {
            (0, through(3, "'"))
        } else if first == '\'' && text.chars().nth(2) == Some('\'') {
            (0, through(1, "'"))
        } else {
            (0, if text.starts_with("::") { 2 } else { word.max(first.len_utf8()) })
        };
        tokens.extend(Some(text[start..end].trim()).filter(|token| !token.is_empty()));
        text = &text[end..];
    }
    tokens
}

/// The number of tokens in the item, field or statement that these start with.
fn item_length(tokens: &[&str]) -> usize {
    let is_field =
        !tokens.iter().take(12).any(|token| ["fn", "impl", "struct", "enum", "type"].contains(token));
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "{" | "(" | "[")) - i32::from(matches!(token, "}" | ")" | "]"));
        depth <= 0 && (matches!(token, "}" | ";") || (is_field && token == ","))
    });
    end.map_or(tokens.len(), |end| end + 1)
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

impl Source {
    fn parse(text: &str) -> Self {
        let (tokens, mut source) = (tokens(text), Self::default());
        let (mut at, mut inline_module_end) = (0, 0);
        while at < tokens.len() {
            let (rest, is_inline) = (&tokens[at..], at < inline_module_end);
            let own = |name: &str| if is_inline && name == "super" { "self" } else { name }.to_owned();
            at += match rest {
                ["#", "[", "cfg", "(", "test", ")", "]", ..]
                | ["#", "[", "cfg", "(", "all", "(", "test", ..] => item_length(rest),
                ["mod", name, ";", ..] => {
                    source.children.push((*name).into());
                    3
                }
                ["mod", _, "{", ..] => {
                    inline_module_end = at + item_length(rest);
                    3
                }
                ["use", first, ..] if is_word(first) => {
                    let length = rest.iter().position(|&token| token == ";").unwrap() + 1;
                    source.add_use(vec![own(first)], &rest[2..length]);
                    length
                }
                ["::", word, ..] if is_word(word) => 2,
                [first, "::", ..] if is_word(first) => {
                    let more =
                        rest[1..].chunks_exact(2).take_while(|pair| pair[0] == "::" && is_word(pair[1]));
                    source
                        .paths
                        .push([own(first)].into_iter().chain(more.map(|pair| pair[1].into())).collect());
                    1
                }
                _ => {
                    source.strings.extend(rest[0].strip_prefix('"').map(Into::into));
                    1
                }
            };
        }
        source
    }

    /// `tokens` follow the first name of a `use`, up to its semicolon.
    fn add_use(&mut self, mut path: Names, tokens: &[&str]) {
        let (mut group_starts, mut alias) = (Vec::new(), None);
        for (at, &token) in tokens.iter().enumerate() {
            let previous = tokens[at.saturating_sub(1)];
            match token {
                "{" => group_starts.push(path.len()),
                "," | "}" | ";" => {
                    if is_word(previous) || previous == "*" {
                        let name = alias.take().unwrap_or_else(|| path[path.len() - 1].clone());
                        self.bindings.insert(name, path.clone());
                        self.paths.push(path.clone());
                    }
                    let start = if token == "}" { group_starts.pop() } else { group_starts.last().copied() };
                    path.truncate(start.unwrap_or(0));
                }
                "::" | "as" | "self" => {}
                _ if previous == "as" => alias = Some(token.to_owned()),
                _ => path.push(token.into()),
            }
        }
    }
}

struct Crate(BTreeMap<Names, Source>);

enum Target {
    Module(Names),
    ItemIn(Names),
}

impl Crate {
    /// `read` gives the text of a file under `src/`, if there is one.
    fn load(read: impl Fn(&str) -> Option<String>) -> Self {
        let (mut files, mut pending) = (BTreeMap::new(), vec![Names::new()]);
        while let Some(module) = pending.pop() {
            let stem = if module.is_empty() { "lib".into() } else { module.join("/") };
            let text = read(&format!("{stem}.rs")).or_else(|| read(&format!("{stem}/mod.rs")));
            let source = Source::parse(&text.expect(&stem));
            pending.extend(
                source.children.iter().map(|child| [&module[..], std::slice::from_ref(child)].concat()),
            );
            files.insert(module, source);
        }
        Self(files)
    }

    /// Follows re-exports to the defining file. A name from another crate counts as the file's own.
    fn resolve(&self, mut module: Names, path: &[String]) -> Target {
        for (at, name) in path.iter().enumerate() {
            let source = &self.0[&module];
            // A function may have the name of the module that it is re-exported from.
            let is_child = source.children.contains(name);
            let binding = source
                .bindings
                .get(name)
                .filter(|bound| if is_child { at + 1 == path.len() } else { bound[0] != *name });
            match (name.as_str(), binding) {
                ("crate", _) => module.clear(),
                ("super", _) => drop(module.pop()),
                ("self", _) => {}
                ("*", _) => return Target::ItemIn(module),
                (_, Some(bound)) => match self.resolve(module, bound) {
                    Target::Module(found) => module = found,
                    item => return item,
                },
                _ if is_child => module.push(name.clone()),
                _ => return Target::ItemIn(module),
            }
        }
        Target::Module(module)
    }

    fn imports(&self) -> Imports {
        let used = |file: &Names, source: &Source| {
            let targets = source.paths.iter().filter_map(|path| match self.resolve(file.clone(), path) {
                Target::ItemIn(other) if other != *file => Some(other),
                _ => None,
            });
            targets.collect()
        };
        self.0.iter().map(|(file, source)| (file.clone(), used(file, source))).collect()
    }

    /// Each group of files that all reach each other.
    fn cycles(&self) -> Vec<String> {
        let mut reach = self.imports();
        for middle in self.0.keys() {
            let onward = reach[middle].clone();
            reach
                .values_mut()
                .filter(|found| found.contains(middle))
                .for_each(|found| found.extend(onward.clone()));
        }
        let groups = reach.iter().filter(|(file, found)| found.contains(*file)).map(|(file, found)| {
            let group = found.iter().filter(|other| reach[*other].contains(file));
            group.map(|other| other.join("::")).collect::<Vec<_>>().join(", ")
        });
        groups.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The single files above the first folder are one layer, which rustfmt keeps in alphabetical order.
    fn uses_of_later_folders(&self) -> Vec<String> {
        let order = &self.0[&Names::new()].children;
        let first_folder = order.iter().position(|name| !self.0[&vec![name.clone()]].children.is_empty());
        let layer = |file: &Names| {
            let place = order.iter().position(|name| file.first() == Some(name)).unwrap_or(order.len());
            if Some(place) < first_folder { 0 } else { place }
        };
        let mut faults = Vec::new();
        for (file, used) in self.imports() {
            let later = used.iter().filter(|other| layer(other) > layer(&file));
            faults.extend(later.map(|other| format!("{} uses {}", file.join("::"), other.join("::"))));
        }
        faults
    }

    fn spelt_flags(&self) -> Vec<String> {
        let is_flag =
            |word: &&str| word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic));
        let mut faults = Vec::new();
        for (file, source) in &self.0 {
            if file.first().is_none_or(|top| top != "cli" && top != "setting") {
                let words = source
                    .strings
                    .iter()
                    .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '-'));
                faults.extend(words.filter(is_flag).map(|flag| format!("{} has {flag}", file.join("::"))));
            }
        }
        faults
    }
}

fn assert_none(find: fn(&Crate) -> Vec<String>, remedy: &str) {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let faults = find(&Crate::load(|file| std::fs::read_to_string(src.join(file)).ok()));
    assert!(faults.is_empty(), "{remedy}:\n{}", faults.join("\n"));
}

#[test]
fn no_files_import_each_other() {
    assert_none(Crate::cycles, "move what these share to a file of its own");
}

#[test]
fn a_folder_uses_only_those_above_it() {
    assert_none(Crate::uses_of_later_folders, "move what is used to an earlier folder");
}

#[test]
fn only_the_command_line_spells_flags() {
    assert_none(Crate::spelt_flags, "name these with setting()");
}

#[test]
fn planted_faults_are_found_and_test_code_is_not() {
    let files = BTreeMap::from([
        ("lib.rs", "mod low; mod high; #[cfg(test)] mod absent;"),
        ("low/mod.rs", "mod a; mod b; mod c; pub use a::A; pub use b::{B as Renamed};"),
        (
            "low/a.rs",
            "use super::{Renamed, c}; const Q: char = '\"'; const S: &str = \"\\\" --fee\"; // \"--no\"",
        ),
        ("low/b.rs", "fn f<'a>() { crate::low::A::new(); crate::high::g() }"),
        (
            "low/c.rs",
            "use super::A; #[cfg(test)] mod tests { use crate::high::g; const S: &str = \"--no\"; }",
        ),
        ("high.rs", "pub fn g() {}"),
    ]);
    let planted = Crate::load(|file| files.get(file).map(|&text| text.into()));
    assert_eq!(planted.cycles(), ["low::a, low::b"]);
    assert_eq!(planted.uses_of_later_folders(), ["low::b uses high"]);
    assert_eq!(planted.spelt_flags(), ["low::a has --fee"]);
}
