//! Building a program for one device, from the cache where it can.

use std::sync::Arc;

use super::Text;
use super::cache::{Cache, Entry};
use super::signature::{self, Signature};
use crate::error::{ensure, error};
use crate::{Aspect, Device, Platform, Result, driver};

#[derive(Clone)]
pub enum Code {
    Text(Arc<Text>),
    Spirv {
        module: Arc<[u8]>,
        constants: Vec<(u32, Vec<u8>)>,
        options: String,
    },
    /// A program that the user has built, in this platform's context.
    Native(Arc<driver::Program>, Platform),
}

pub struct Build {
    pub device: Device,
    pub program: Arc<driver::Program>,
    pub text: Option<Arc<Text>>,
    pub signatures: Vec<Signature>,
    pub log: String,
}

fn all_options(options: &str, device: Device) -> String {
    let language = device.capabilities().language.filter(|_| !options.contains("-cl-std="));
    [options, "-cl-kernel-arg-info", language.unwrap_or_default()].join(" ").trim().to_owned()
}

impl Build {
    pub fn new(code: &Code, device: Device) -> Result<Self> {
        let program = match code {
            Code::Text(text) => {
                return Self::of_text(text, device)
                    .map_err(|error| error.during(format_args!("building for {device}")));
            }
            Code::Spirv { module, constants, options } => {
                ensure!(device.has(Aspect::Spirv), Unsupported, "{device} takes no SPIR-V");
                let program = driver::Program::from_spirv(device.context()?, module, constants)?;
                program.build(device.id(), &format!("{options} -cl-kernel-arg-info"))?;
                Arc::new(program)
            }
            Code::Native(program, platform) => {
                ensure!(
                    device.platform() == *platform,
                    Invalid,
                    "the program was built in another context than that of {device}"
                );
                program.clone()
            }
        };
        let (signatures, log) = (signature::read(&program, None, "", device)?, program.log(device.id()));
        Ok(Self { device, program, text: None, signatures, log })
    }

    fn of_text(text: &Arc<Text>, device: Device) -> Result<Self> {
        let source = if device.capabilities().loses_local_variables { text.full_and_external() } else { text.full() };
        let (context, options) = (device.context()?, all_options(&text.options, device));
        let done = |program, signatures, log| Self {
            device,
            program: Arc::new(program),
            text: Some(text.clone()),
            signatures,
            log,
        };
        let cache = Cache::open(&source, &options, device);
        if let Some(Entry { signatures, log, binary }) = cache.as_ref().and_then(Cache::load) {
            let loaded = driver::Program::from_binary(context, device.id(), &binary);
            match loaded.and_then(|program| program.build(device.id(), &options).map(|()| program)) {
                Ok(program) => return Ok(done(program, signatures, log)),
                Err(error) => tracing::debug!(%error, "a cached program is rebuilt"),
            }
        }
        let _span = tracing::debug_span!("build", %device, bytes = source.len()).entered();
        let program = driver::Program::from_source(context, &source)?;
        program.build(device.id(), &options)?;
        let (signatures, log) = (signature::read(&program, Some(text), &options, device)?, program.log(device.id()));
        if let Some((cache, binary)) = cache.and_then(|cache| Some((cache, program.binary().ok()?))) {
            cache.store(&Entry { signatures: signatures.clone(), log: log.clone(), binary });
        }
        Ok(done(program, signatures, log))
    }

    pub fn signature(&self, name: &str) -> Result<&Signature> {
        self.signatures.iter().find(|signature| signature.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.signatures.iter().map(|signature| signature.name.as_str()).collect();
            error!(Build, "the program has no kernel `{name}`; its kernels are {names:?}")
        })
    }
}
