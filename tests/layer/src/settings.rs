//! Reads `SYCLONE_LAYER`.

use crate::imitation::{self, Imitation};
use opencl_sys::*;
use std::sync::LazyLock;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings::default();
    let text = std::env::var_os("SYCLONE_LAYER").unwrap_or_default();
    for setting in text.to_string_lossy().split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
        if settings.apply(setting).is_none() {
            reject(&format!("unknown or malformed setting `{setting}` in SYCLONE_LAYER"));
        }
    }
    settings
});

#[derive(Default)]
pub struct Settings {
    pub imitation: Option<&'static Imitation>,
    pub strict: bool,
    /// The SVM capabilities that are hidden.
    pub hidden_svm: cl_device_svm_capabilities,
    pub hide_usm: bool,
    pub memory: Option<i64>,
    pub report: Option<String>,
    /// The calls to fail: a name, or none for a call of any name, and its number.
    pub fail: Vec<(Option<String>, i64)>,
    pub fail_late: Option<i64>,
    pub lose: Option<i64>,
    pub hang: Option<i64>,
    pub crash: Option<i64>,
    pub corrupt: bool,
    pub drop_kernels: bool,
}

impl Settings {
    fn apply(&mut self, setting: &str) -> Option<()> {
        let ordinal = |text: &str| text.parse().ok().filter(|&number: &i64| number > 0);
        match setting.split_once('=').map_or((setting, None), |(key, value)| (key, Some(value))) {
            ("imitate", Some(name)) => {
                self.imitation = Some(imitation::named(name)?);
                self.strict = true;
                self.apply("svm=coarse")?;
            }
            ("strict", None) => self.strict = true,
            ("svm", Some("none")) => self.hidden_svm = !0,
            ("svm", Some("coarse")) => self.hidden_svm |= !CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            ("svm", Some("fine")) => self.hidden_svm |= CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
            ("usm", Some("off")) => self.hide_usm = true,
            ("memory", Some(bytes)) => self.memory = Some(bytes.parse().ok().filter(|&bytes| bytes >= 0)?),
            ("report", Some(file)) if !file.is_empty() => self.report = Some(file.to_owned()),
            ("fail", Some(call)) => self.fail.push(match call.split_once(':') {
                Some((name, number)) => (Some(name.to_owned()), ordinal(number)?),
                None => (None, ordinal(call)?),
            }),
            ("fail-late", Some(number)) => self.fail_late = Some(ordinal(number)?),
            ("lose", Some(number)) => self.lose = Some(ordinal(number)?),
            ("hang", Some(number)) => self.hang = Some(ordinal(number)?),
            ("crash", Some(number)) => self.crash = Some(ordinal(number)?),
            ("corrupt", None) => self.corrupt = true,
            ("drop-kernels", None) => self.drop_kernels = true,
            _ => return None,
        }
        Some(())
    }

    /// Whether an extension, or a feature of OpenCL C, is hidden.
    pub fn hides(&self, name: &str) -> bool {
        // A command buffer would run commands that the layer doesn't see.
        name.starts_with("cl_khr_command_buffer")
            // A command that has ended when its call returns can't fail later.
            || (name == "cl_intel_exec_by_local_thread" && self.fail_late.or(self.lose).is_some())
            || (self.hide_usm && name.starts_with(imitation::USM))
            || self.imitation.is_some_and(|imitation| imitation.lacks(name))
    }
}

/// Ends the process: a test must not pass under a layer that isn't doing what was asked.
pub fn reject(message: &str) -> ! {
    eprintln!("syclone-layer: {message}");
    std::process::abort()
}
