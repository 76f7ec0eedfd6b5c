//! Writes the code that runs every form on a GPU. A thread does one case.

use crate::forms::{Form, bits};

/// The assembler's time grows faster than the length of a kernel.
const FORMS_IN_A_KERNEL: usize = 32;

pub fn module(forms: &[Form], signatures: &[&[String]]) -> String {
    let columns = |signatures: &[&[String]]| signatures.iter().map(|types| types.len()).sum::<usize>();
    let mut text = String::from(".version 8.5\n.target sm_90\n.address_size 64\n.shared .align 8 .b8 cell[8];\n");
    for (kernel, chunk) in forms.chunks(FORMS_IN_A_KERNEL).enumerate() {
        text += &format!(
            ".visible .entry k{kernel}(.param .u64 operands, .param .u64 results) {{
.reg .b64 in, out, word, flag; .reg .b32 t;
ld.param.u64 in, [operands]; ld.param.u64 out, [results]; mov.u32 t, %ctaid.x;
mad.wide.u32 in, t, {}, in; mad.wide.u32 out, t, {}, out;\n",
            8 * columns(signatures),
            8 * forms.len()
        );
        for (i, form) in chunk.iter().enumerate() {
            let column = columns(&signatures[..signatures.partition_point(|types| **types < *form.sources)]);
            text += &block(form, column, &format!("[out+{}]", 8 * (kernel * FORMS_IN_A_KERNEL + i)));
        }
        text += "ret;\n}\n";
    }
    text
}

/// The type of the register that holds a value of type `ty`.
fn register(ty: &str) -> String {
    if ty == "pred" { ty.to_string() } else { format!("b{}", bits(ty).unwrap()) }
}

/// Loads the operands from `column` on, runs the form, and stores what [`Form::predict`] should give.
fn block(form: &Form, column: usize, result: &str) -> String {
    let mut text = String::from("{ ");
    let mut sources = Vec::new();
    for (i, ty) in form.sources.iter().enumerate() {
        if bits(ty).is_none() {
            sources.push(ty.clone());
            continue;
        }
        let (register, address) = (register(ty), format!("[in+{}]", 8 * (column + i)));
        text += &format!(".reg .{register} s{i}; ");
        text += &match ty.as_str() {
            "pred" => format!("ld.global.u8 t, {address}; setp.ne.u32 s{i}, t, 0; "),
            _ => format!("ld.global.{register} s{i}, {address}; "),
        };
        sources.push(format!("s{i}"));
    }
    let (name, first) = (&form.name, register(&form.destinations[0]));
    text += &format!(".reg .{first} d; .reg .pred q; setp.ne.u32 q, 0, 0; ");
    text += &if name.starts_with("atom") {
        let (space, cell) = if name.contains("shared") { ("shared", "[cell]") } else { ("global", result) };
        let (old, operand) = if name.contains("v2") { ("{d, e}", "{s1, s1}") } else { ("d", "s1") };
        format!(
            ".reg .{first} e; st.{space}.{first} {cell}, s0; {name} {old}, {cell}, {operand}; ld.{space}.{first} d, {cell}; "
        )
    } else if form.touches_carry() {
        let carry = sources.pop().unwrap();
        let sources = sources.join(", ");
        format!(
            "selp.u32 t, 1, 0, {carry}; add.cc.u32 t, t, -1; {name} d, {sources}; addc.u32 t, 0, 0; setp.ne.u32 q, t, 0; "
        )
    } else {
        format!("{name} {}, {}; ", ["d", "d|q"][form.destinations.len() - 1], sources.join(", "))
    };
    text += &match bits(&form.destinations[0]).unwrap() {
        1 => "selp.b64 word, 1, 0, d; ".to_string(),
        bits => format!("cvt.u64.u{bits} word, d; "),
    };
    text + &format!(
        "selp.b64 flag, 0x8000000000000000, 0, q; xor.b64 word, word, flag; st.global.b64 {result}, word; }}\n"
    )
}

/// Reads `forms.cubin` and `operands.bin`, and writes `results.bin`.
pub fn host_program(forms: &[Form], signatures: &[&[String]], cases: usize) -> String {
    let kernels = forms.len().div_ceil(FORMS_IN_A_KERNEL);
    let (input, output) = (8 * cases * signatures.concat().len(), 8 * cases * forms.len());
    format!(
        r#"#include <cassert>
#include <cstdio>
#include <string>
int main() {{
  void *in, *out, *args[] = {{&in, &out}};
  cudaLibrary_t library;
  assert(!cudaLibraryLoadFromFile(&library, "forms.cubin", 0, 0, 0, 0, 0, 0));
  assert(!cudaMalloc(&in, {input}) && !cudaMalloc(&out, {output}));
  char* host = new char[{input} + {output}ull];
  assert(fread(host, {input}, 1, fopen("operands.bin", "rb")));
  assert(!cudaMemcpy(in, host, {input}, cudaMemcpyDefault));
  for (int i = 0; i < {kernels}; i++) {{
    cudaKernel_t kernel;
    assert(!cudaLibraryGetKernel(&kernel, library, ("k" + std::to_string(i)).c_str()));
    assert(!cudaLaunchKernel((void*)kernel, {cases}, 1, args, 0, 0));
  }}
  assert(!cudaMemcpy(host, out, {output}, cudaMemcpyDefault));
  assert(fwrite(host, {output}, 1, fopen("results.bin", "wb")));
}}
"#
    )
}
