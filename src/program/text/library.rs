//! The device library, embedded from cl/syclone/.

macro_rules! headers {
    ($($name:literal)*) => {
        [$((concat!("syclone/", $name), include_str!(concat!("../../../cl/syclone/", $name)))),*]
    };
}

/// Each after those that it includes.
const HEADERS: &[(&str, &str)] = &headers![
    "extensions.h" "operators.h" "item.h" "view.h" "reduction.h" "atomic.h" "async_copy.h" "group.h" "sub_group.h"
    "fold.h" "simd_type.h" "simd_mask.h" "simd_memory.h" "simd.h"
];

/// A set of headers that holds all they include.
#[derive(Clone, Copy, Default)]
pub struct Library(u32);

fn included(line: &str) -> Option<&str> {
    line.strip_circumfix("#include <", '>')
}

impl Library {
    /// Says whether the library has such a header.
    pub fn add(&mut self, name: &str) -> bool {
        let Some(index) = HEADERS.iter().position(|(known, _)| *known == name) else { return false };
        if self.0 & 1 << index == 0 {
            self.0 |= 1 << index;
            HEADERS[index].1.lines().filter_map(included).for_each(|name| _ = self.add(name));
        }
        true
    }

    pub fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn text(self) -> String {
        let mut text = String::new();
        for (_, (name, header)) in HEADERS.iter().enumerate().filter(|(index, _)| self.0 & 1 << index != 0) {
            text += &format!("#line 1 \"{name}\"\n");
            header.lines().for_each(|line| text.extend([if included(line).is_some() { "" } else { line }, "\n"]));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_is_embedded_after_those_it_includes() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cl/syclone")).unwrap();
        assert_eq!(folder.count(), HEADERS.len());
        for (index, (name, text)) in HEADERS.iter().enumerate() {
            for other in text.lines().filter_map(included) {
                assert!(HEADERS[..index].iter().any(|(known, _)| *known == other), "{name} comes before {other}");
            }
        }
    }
}
