//! The cases that a driver is known to fail. Confirm a fault in bare OpenCL before you declare it.

/// A fault of one driver.
pub struct KnownFailure {
    /// A part of the platform's name.
    pub platform: &'static str,
    /// How the driver's version starts, up to the end of a number.
    pub version: &'static str,
    /// The ids of the cases. One that ends in `*` stands for all that start so.
    pub cases: &'static [&'static str],
    pub reason: &'static str,
}

pub const KNOWN_FAILURES: &[KnownFailure] = &[
    KnownFailure {
        platform: "Oclgrind",
        version: "Oclgrind 21.10",
        cases: &["image::sampler_2d_inside_linear", "image::sampler_3d_inside_linear"],
        reason: "linear filtering mixes the wrong pixels under CLK_ADDRESS_NONE",
    },
    KnownFailure {
        platform: "Oclgrind",
        version: "Oclgrind 21.10",
        cases: &["math::sinpi_*", "math::cospi_*"],
        reason: "sinpi and cospi are inexact near their zeros and for large arguments",
    },
    KnownFailure {
        platform: "rusticl",
        version: "22.3",
        cases: &["math::erfc_float", "math::tgamma_float"],
        reason: "erfc and tgamma exceed their bound of 16 ULP, and tgamma(-0) is positive",
    },
    KnownFailure {
        platform: "rusticl",
        version: "22.3",
        cases: &["kernel_args::struct_with_padding"],
        reason: "it refuses a struct by value with padding after its last field, unless the size leaves that out",
    },
    KnownFailure {
        platform: "Oclgrind",
        version: "Oclgrind 21.10",
        cases: &["kernel::fast_math_option"],
        reason: "-cl-fast-relaxed-math doesn't define __FAST_RELAXED_MATH__",
    },
];

impl KnownFailure {
    pub fn covers(&self, platform: &str, version: &str, id: &str) -> bool {
        let rest = version.strip_prefix(self.version);
        platform.contains(self.platform)
            && rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
            && self.cases.iter().any(|pattern| matches(pattern, id))
    }
}

fn matches(pattern: &str, id: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == id, |start| id.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_covers_its_own_driver_version_and_cases() {
        let known = KnownFailure { platform: "Acme", version: "3.1", cases: &["math::sin", "image::*"], reason: "" };
        assert!(known.covers("Acme OpenCL", "3.1+debian", "math::sin"));
        assert!(known.covers("Acme OpenCL", "3.1", "image::read"));
        assert!(!known.covers("Acme OpenCL", "3.1", "math::sinh"));
        assert!(!known.covers("Acme OpenCL", "3.10", "math::sin"));
        assert!(!known.covers("Other", "3.1", "math::sin"));
    }

    #[test]
    fn ids_are_unique_and_every_declaration_names_a_case() {
        let ids: Vec<String> = crate::conform::cases().iter().map(|case| case.id()).collect();
        assert_eq!(ids.iter().collect::<std::collections::HashSet<_>>().len(), ids.len());
        for pattern in KNOWN_FAILURES.iter().flat_map(|known| known.cases) {
            assert!(ids.iter().any(|id| matches(pattern, id)), "no case is {pattern}");
        }
    }
}
