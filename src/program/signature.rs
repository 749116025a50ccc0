//! Kernels' parameters. Drivers report a typedef or a struct by its name alone, so a generated kernel asks
//! the compiler what those are.

use serde::{Deserialize, Serialize};

use super::Text;
use crate::driver::{self, Address, Declaration, Enqueue, Grid, Location, Object, Space};
use crate::memory::{ElementType, Scalar};
use crate::{Aspect, Device, ErrorKind, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    /// `None` where the driver tells nothing.
    pub parameters: Option<Vec<Parameter>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub space: Space,
    pub type_name: String,
    pub is_const: bool,
    pub role: Role,
    /// Its own type, or what it points to. `None` takes anything.
    pub element: Option<ElementType>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Plain,
    Sampler,
    /// The pointer of a `SYCLONE_VIEW`.
    View,
    /// One of the two parameters that follow it.
    ViewPart,
}

impl Parameter {
    fn new(Declaration { name, space, type_name, is_const }: Declaration) -> Self {
        let type_name = type_name.replace("unsigned ", "u").replace(" *", "*");
        let base = type_name.trim_end_matches('*');
        // PoCL's macros rename whatever shares a built-in's name, such as `step` or `length`.
        let name = name.trim_prefix("_cl_").to_owned();
        let (name, role) = match name.rsplit_once("__") {
            Some((name, "base")) => (name.to_owned(), Role::View),
            Some((_, "offset" | "layout")) if space == Space::Private => (name, Role::ViewPart),
            _ => (name, if base == "sampler_t" { Role::Sampler } else { Role::Plain }),
        };
        let element = ElementType::parse(base.trim_start_matches("atomic_")).filter(|_| !type_name.ends_with("**"));
        Self { name, space, type_name, is_const, role, element }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.space, Space::Global | Space::Constant | Space::Local)
    }

    /// An expression for the type that only the compiler can resolve, if it has one.
    fn unresolved(&self) -> Option<String> {
        let (name, is_value) = (&self.type_name, self.space == Space::Private && self.role != Role::Sampler);
        match name.strip_suffix('*') {
            _ if self.element.is_some() || name == "void*" || name.contains("**") || name.contains('(') => None,
            Some(pointee) => Some(pointee.to_owned()),
            None if self.is_pointer() => Some(format!("__typeof__(*({name})0)")),
            None => is_value.then(|| name.clone()),
        }
    }
}

pub fn read(program: &driver::Program, text: Option<&Text>, options: &str, device: Device) -> Result<Vec<Signature>> {
    let read_one = |name: String| {
        let declarations = driver::Kernel::new(program, &name)?.declarations()?;
        Ok(Signature { name, parameters: declarations.map(|list| list.into_iter().map(Parameter::new).collect()) })
    };
    let mut signatures = program.kernel_names()?.into_iter().map(read_one).collect::<Result<Vec<_>>>()?;
    let mut parameters: Vec<&mut Parameter> =
        signatures.iter_mut().flat_map(|signature| signature.parameters.iter_mut().flatten()).collect();
    let mut types: Vec<String> = parameters.iter().filter_map(|parameter| parameter.unresolved()).collect();
    types.sort();
    types.dedup();
    if let Some(text) = text.filter(|_| !types.is_empty()) {
        let resolved = probe_each(text, &types, options, device)?;
        for parameter in &mut parameters {
            if let Some(Ok(index)) = parameter.unresolved().map(|name| types.binary_search(&name)) {
                parameter.element = resolved[index];
            }
        }
    }
    Ok(signatures)
}

/// A type without a size, such as an incomplete struct, stays unchecked, and doesn't take the others with it.
fn probe_each(text: &Text, types: &[String], options: &str, device: Device) -> Result<Vec<Option<ElementType>>> {
    match probe(text, types, options, device) {
        Err(error) if error.kind() == ErrorKind::Build && types.len() > 1 => {
            let (first, second) = types.split_at(types.len() / 2);
            Ok([probe_each(text, first, options, device)?, probe_each(text, second, options, device)?].concat())
        }
        Err(error) if error.kind() == ErrorKind::Build => {
            tracing::debug!(%error, "a parameter's type stays unchecked");
            Ok(vec![None])
        }
        resolved => resolved,
    }
}

fn probe(text: &Text, types: &[String], options: &str, device: Device) -> Result<Vec<Option<ElementType>>> {
    let exists = |scalar: &&Scalar| match scalar {
        Scalar::Half => device.has(Aspect::Fp16),
        Scalar::Double => device.has(Aspect::Fp64),
        _ => true,
    };
    let known: Vec<ElementType> = Scalar::ALL
        .iter()
        .filter(exists)
        .flat_map(|&scalar| ElementType::LANES.map(|lanes| ElementType::vector(scalar, lanes)))
        .collect();
    let test = |(index, element): (usize, &ElementType)| {
        format!(" + {} * __builtin_types_compatible_p(sy_type, {})", index + 1, element.name().unwrap_or_default())
    };
    let tests: String = known.iter().enumerate().map(test).collect();
    let ask = |(index, name): (usize, &String)| {
        format!("sy_out[{}] = sizeof({name}), sy_out[{}] = SY_KIND({name});\n", 2 * index, 2 * index + 1)
    };
    let questions: String = types.iter().enumerate().map(ask).collect();
    let half = if device.has(Aspect::Fp16) { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" } else { "" };
    let source = format!(
        "{}\n{half}\n#define SY_KIND(sy_type) (0{tests})\nkernel void sy_probe(global uint* sy_out) {{\n{questions}}}\n",
        text.full()
    );

    let context = device.context()?;
    let program = driver::Program::from_source(context, &source)?;
    program.build(device.id(), options)?;
    let (mut kernel, queue) = (
        driver::Kernel::new(&program, "sy_probe")?,
        driver::Queue::new(context, device.id(), driver::QueueKind::Plain)?,
    );
    let mut answers = vec![[0u32; 2]; types.len()];
    let bytes = size_of_val(&*answers);
    let object = Object::new(context, bytes)?;
    let [from, to] = [Address::Object(object.raw()), Address::Pointer(answers.as_mut_ptr() as usize)].map(Location::at);
    kernel.set_memory(0, context, from.address, None)?;
    let mut enqueue = Enqueue::new(&queue, &[], false);
    // SAFETY: the kernel writes the object alone, and `answers` outlives the queue's work.
    let enqueued =
        unsafe { enqueue.launch(&kernel, &Grid::line(1)).and_then(|()| enqueue.copy(from, to, [1, 1, bytes])) };
    enqueued.and(queue.drain())?;
    let resolve = |&[size, kind]: &[u32; 2]| match known.get((kind as usize).wrapping_sub(1)) {
        Some(element) => Some(*element),
        None => (size > 0).then_some(ElementType { scalar: None, lanes: 1, size: size as usize, rust_name: None }),
    };
    Ok(answers.iter().map(resolve).collect())
}
