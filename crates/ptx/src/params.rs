//! A kernel's parameter block, and arguments laid out in it. Nothing here knows where a buffer lives.

use crate::arg::{Arg, Buffer, Field, Form, Number, Scalar};
use crate::syntax::{Function, Type, TypeKind};
use scopewise_program::InputError;
use std::fmt;

/// CUDA's limit.
const MAX_PARAM_BYTES: u64 = 32764;

pub struct Param {
    pub offset: u32,
    pub bytes: usize,
    align: usize,
    /// `None` for a struct.
    ty: Option<Type>,
}

pub struct Params {
    kernel: String,
    pub list: Vec<Param>,
}

/// A pointer among the arguments.
pub struct Pointer {
    /// Its offset in the parameter block.
    pub at: usize,
    /// An index into [`Arguments::buffers`].
    pub buffer: usize,
    pub offset: u64,
}

#[derive(Default)]
pub struct Arguments {
    /// The parameter block, with zeroes in place of the pointers.
    pub block: Vec<u8>,
    pub pointers: Vec<Pointer>,
    /// Each with the name that reports use.
    pub buffers: Vec<(String, Buffer)>,
}

impl Param {
    /// A struct that wraps one pointer counts too.
    fn may_be_pointer(&self) -> bool {
        self.bytes == 8 && self.align >= 8 && self.ty.is_none_or(|ty| ty.kind != TypeKind::Float)
    }

    fn encode(&self, number: Number) -> Result<Vec<u8>, String> {
        let ty = match (self.ty.map(|ty| ty.kind), number) {
            (None, Number::Integer(0)) => return Ok(vec![0; self.bytes]),
            // Newer LLVM declares floats as bits.
            (Some(TypeKind::Float), _) | (Some(TypeKind::Bits), Number::Float(_)) => Scalar::float(self.bytes),
            (None, Number::Float(_)) => None,
            _ => Scalar::integer(self.bytes),
        };
        ty.ok_or("give its fields with their types, as in `struct:i32=5/f32=1.5`")?.encode(number)
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = 8 * self.bytes;
        match self.ty.map(|ty| ty.kind) {
            None => write!(f, "a struct of {} bytes", self.bytes),
            Some(TypeKind::Float) => write!(f, "a float of {bits} bits"),
            Some(_) if self.may_be_pointer() => f.write_str("a pointer or a number of 64 bits"),
            Some(TypeKind::Bits) => write!(f, "a number of {bits} bits"),
            Some(_) => write!(f, "an integer of {bits} bits"),
        }
    }
}

impl Params {
    pub fn of(name: &str, kernel: &Function) -> Result<Params, InputError> {
        let (mut list, mut end) = (Vec::new(), 0_u64);
        for variable in &kernel.frame[..kernel.params.len()] {
            let offset = end.next_multiple_of(variable.align);
            end = offset + variable.bytes;
            if end > MAX_PARAM_BYTES {
                return Err(InputError::new(format!(
                    "the parameters of `{name}` take more than {MAX_PARAM_BYTES} bytes"
                )));
            }
            let ty = (!variable.is_array).then_some(variable.ty);
            list.push(Param {
                offset: offset as u32,
                bytes: variable.bytes as usize,
                align: variable.align as usize,
                ty,
            });
        }
        Ok(Params { kernel: name.to_owned(), list })
    }

    /// The first multiple of 8 past the parameters and whatever a read of a whole word adds to them.
    pub fn end(&self) -> u32 {
        self.list.last().map_or(0, |last| (last.offset + last.bytes as u32).next_multiple_of(8) + 8)
    }

    fn mismatch(&self, problem: impl fmt::Display) -> InputError {
        let each: Vec<_> =
            self.list.iter().enumerate().map(|(index, param)| format!("arg{index} is {param}")).collect();
        let help = match self.list.len() {
            0 => "leave --arg out".to_owned(),
            _ => format!("give --arg once for each parameter, such as `--arg buf` or `--arg 64`: {}", each.join(", ")),
        };
        let noun = if self.list.len() == 1 { "argument" } else { "arguments" };
        InputError::new(format!("`{}` takes {} {noun}, {problem}", self.kernel, self.list.len())).help(help)
    }

    /// A buffer of any size for each parameter, in their order.
    pub fn make_up(&self) -> Result<Arguments, InputError> {
        let mut arguments = Arguments { block: vec![0; self.end() as usize], ..Arguments::default() };
        for (index, param) in self.list.iter().enumerate() {
            if !param.may_be_pointer() {
                return Err(self.mismatch(format_args!("and arg{index} is {param}, which needs a value from --arg")));
            }
            arguments.pointers.push(Pointer { at: param.offset as usize, buffer: index, offset: 0 });
            arguments.buffers.push((format!("arg{index}"), Buffer::any_size()));
        }
        Ok(arguments)
    }

    pub fn bind(&self, args: &[Arg]) -> Result<Arguments, InputError> {
        if args.len() != self.list.len() {
            return Err(self.mismatch(format_args!("but --arg gives {}", args.len())));
        }
        let mut arguments = Arguments { block: vec![0; self.end() as usize], ..Arguments::default() };
        let mut references = Vec::new();
        for (index, (param, arg)) in self.list.iter().zip(args).enumerate() {
            let bytes = match &arg.form {
                Form::Number(number) => param.encode(*number),
                Form::Fields(fields) => arguments.fields(index, param, fields, &mut references),
            };
            let bytes = bytes.map_err(|cause| {
                InputError::new(format!("`{arg}` does not fit arg{index}, which is {param}: {cause}"))
            })?;
            arguments.block[param.offset as usize..][..param.bytes].copy_from_slice(&bytes);
        }
        for (at, name, offset) in references {
            let Some(buffer) = arguments.buffers.iter().position(|(known, _)| known == name) else {
                let help = format!("name it where it is made, as in `--arg {name}=buf:256`");
                return Err(InputError::new(format!("no argument is a buffer named `{name}`")).help(help));
            };
            if let Some(bytes) = arguments.buffers[buffer].1.bytes.filter(|&bytes| offset > bytes) {
                return Err(InputError::new(format!(
                    "`{name}+{offset}` is past the end of `{name}`, which has {bytes} bytes"
                )));
            }
            arguments.pointers.push(Pointer { at, buffer, offset });
        }
        Ok(arguments)
    }
}

impl Arguments {
    /// The bytes of a struct in C's layout. Pointers into named buffers are left to the caller, in `references`.
    fn fields<'a>(
        &mut self,
        index: usize,
        param: &Param,
        fields: &'a [Field],
        references: &mut Vec<(usize, &'a str, u64)>,
    ) -> Result<Vec<u8>, String> {
        let mut all = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let (bytes, align) = match field {
                Field::Bytes { bytes, align } => (&bytes[..], *align),
                _ if param.ty.is_some() && !param.may_be_pointer() => return Err("it is a pointer".into()),
                _ => (&[0; 8][..], 8),
            };
            all.resize(all.len().next_multiple_of(align), 0);
            let at = param.offset as usize + all.len();
            all.extend(bytes);
            match field {
                Field::Bytes { .. } => {}
                Field::Into(name, offset) => references.push((at, name, *offset)),
                Field::Buffer(buffer) => {
                    let unnamed =
                        || if fields.len() == 1 { format!("arg{index}") } else { format!("arg{index}.{position}") };
                    let name = buffer.name.clone().unwrap_or_else(unnamed);
                    if self.buffers.iter().any(|(known, _)| *known == name) {
                        return Err(format!("there already is a buffer named `{name}`"));
                    }
                    self.pointers.push(Pointer { at, buffer: self.buffers.len(), offset: 0 });
                    self.buffers.push((name, buffer.clone()));
                }
            }
        }
        let padded = if param.ty.is_none() { all.len().next_multiple_of(param.align) } else { all.len() };
        if all.len() != param.bytes && padded != param.bytes {
            return Err(format!("it has {} bytes", all.len()));
        }
        all.resize(param.bytes, 0);
        Ok(all)
    }
}
