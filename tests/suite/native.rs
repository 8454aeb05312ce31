//! Running one function on the same generated input in the interpreter and as compiled by `cc`.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use modsched::ir::interp::{Activation, Environment, Memory};
use modsched::ir::{Datum, Function, Module, Type};

use crate::signature::{c_type, entry_point, pointee};

const BUFFER_BYTES: usize = 6 << 10;
/// Readable bytes around the buffers. The interpreter never sees a stray load whose result is unused, but `cc -O0` makes it.
const MARGIN: usize = 1 << 18;
/// Where in its buffer a pointer starts, which leaves room for negative subscripts.
const ORIGIN: usize = 512;
const MAX_ARGS: usize = 12;

/// The arguments of one call. A pointer is an offset into the buffers laid end to end.
#[derive(Clone)]
pub struct Input {
    args: Vec<(Type, u64)>,
    /// The bytes of each buffer, and the type that they hold.
    buffers: Vec<(Type, Vec<u8>)>,
}

/// What a call returned and left in its buffers, with every NaN made the same.
#[derive(PartialEq)]
pub struct Output {
    result: u64,
    buffers: Vec<Vec<u8>>,
}

/// The `.c` files of a folder of the repository, without drivers.
pub fn c_files(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_str().is_some_and(|name| name.ends_with(".c") && !name.ends_with(".main.c")));
    paths.sort();
    paths
}

impl Input {
    /// An input with integer arguments up to `size`. Pointers that are not `restrict` sometimes overlap.
    pub fn random(function: &Function, size: u64, random: &mut Rng) -> Input {
        let number = |ty: Type, random: &mut Rng| ty.encode_float(f64::from(random.i16(..)) / 16384.0) as u64;
        let (overlap, small) = (random.u8(..3) == 0, random.bool());
        let mut input = Input { args: Vec::new(), buffers: Vec::new() };
        let mut shared = Vec::new();
        for param in &function.params {
            let ty = function[param.value].ty;
            let bits = if ty.is_ptr() {
                let element = pointee(function, param.value);
                let width = element.bytes() as usize;
                let earlier = shared.iter().find(|&&index: &&usize| input.buffers[index].0 == element);
                if let Some(index) = earlier.filter(|_| overlap && !param.noalias) {
                    (index * BUFFER_BYTES + ORIGIN + width * random.usize(..9) - 4 * width) as u64
                } else {
                    let mut bytes = Vec::with_capacity(BUFFER_BYTES);
                    // A short period is quick to make; being prime, it lines up with no stride.
                    for _ in 0..251 {
                        let mask = if small && width >= 4 { 31 } else { u64::MAX };
                        let bits = if element.is_float() { number(element, random) } else { random.u64(..) & mask };
                        bytes.extend_from_slice(&u128::from(bits).to_le_bytes()[..width]);
                    }
                    shared.extend((!param.noalias).then_some(input.buffers.len()));
                    input.buffers.push((element, bytes.repeat(BUFFER_BYTES / bytes.len() + 1)[..BUFFER_BYTES].into()));
                    ((input.buffers.len() - 1) * BUFFER_BYTES + ORIGIN) as u64
                }
            } else if ty.is_float() {
                number(ty, random)
            } else {
                random.u64(size / 2..=size)
            };
            input.args.push((ty, bits));
        }
        input
    }

    /// Runs the call in the interpreter. `None` if the source does not define it.
    fn interpret(&self, module: &Module, function: &Function) -> Option<Output> {
        self.execute(module, function.result, |args, memory| {
            let mut call = Activation::new(module, function, args, memory);
            call.fuel = 100_000;
            call.run(memory).ok().filter(|_| !call.used_poison())
        })
    }

    /// Lays the input out in memory, and has `run` make the call, which returns a `ty`.
    pub fn execute(
        &self,
        module: &Module,
        ty: Type,
        run: impl FnOnce(&[Datum], &mut Memory) -> Option<Option<Datum>>,
    ) -> Option<Output> {
        let mut memory = Memory::new(module).unwrap();
        let mut addresses = Vec::new();
        for (_, bytes) in &self.buffers {
            addresses.push(memory.allocate(BUFFER_BYTES as u64).unwrap());
            memory.bytes_mut(addresses[addresses.len() - 1], BUFFER_BYTES as u64).unwrap().copy_from_slice(bytes);
        }
        let address = |offset: u64| addresses[offset as usize / BUFFER_BYTES] + offset % BUFFER_BYTES as u64;
        let datum = |&(ty, bits): &(Type, u64)| Datum::int(ty, if ty.is_ptr() { address(bits) } else { bits }.into());
        let args: Vec<Datum> = self.args.iter().map(datum).collect();
        let result = run(&args, &mut memory)?;
        let buffers = addresses.iter().map(|&address| memory.bytes(address, BUFFER_BYTES as u64).unwrap());
        Some(self.output(ty, result.unwrap_or_default().bits() as u64, buffers))
    }

    /// Inputs of each of `sizes` for which `function` is defined, with the interpreter's outputs.
    pub fn defined(module: &Module, function: &Function, sizes: &[u64], random: &mut Rng) -> Vec<(Input, Output)> {
        let attempt = |size: u64, random: &mut Rng| {
            let input = Input::random(function, size, random);
            input.interpret(module, function).map(|output| (input, output))
        };
        sizes.iter().filter_map(|&size| (0..6).find_map(|_| attempt(size, random))).collect()
    }

    fn output<'a>(&self, ty: Type, result: u64, buffers: impl Iterator<Item = &'a [u8]>) -> Output {
        let settle =
            |ty: Type, bits: u128| if ty.is_float() { ty.encode_float(ty.decode_float(bits)) } else { ty.wrap(bits) };
        let buffer = |(bytes, (element, _)): (&[u8], &(Type, Vec<u8>))| {
            let (mut bytes, width) = (bytes.to_vec(), element.bytes() as usize);
            for lane in bytes.chunks_mut(width).filter(|lane| element.is_float() && lane[width - 1] & 0x7f == 0x7f) {
                let bits = lane.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
                lane.copy_from_slice(&settle(*element, bits).to_le_bytes()[..width]);
            }
            bytes
        };
        Output { result: settle(ty, result.into()) as u64, buffers: buffers.zip(&self.buffers).map(buffer).collect() }
    }
}

/// C functions and calls of them, built into one program.
#[derive(Default)]
pub struct Program {
    units: Vec<String>,
    /// For each function, the statement that calls it.
    callers: Vec<String>,
    calls: Vec<(usize, Type, Input)>,
}

impl Program {
    /// Adds a translation unit. Its functions named `entry_points` are renamed, so that units do not clash.
    pub fn add_unit(&mut self, text: &str, entry_points: &[&str]) {
        let renames = entry_points.iter().map(|name| format!("#define {name} {name}_{}\n", self.units.len()));
        let hook = "extern unsigned long long passes;\n#define MODSCHED_KERNEL_PASS() (passes++)\n";
        self.units.push(format!("{}{hook}{text}", renames.collect::<String>()));
    }

    /// Adds calls of an entry point of the latest unit.
    pub fn add_calls<'a>(&mut self, function: &Function, inputs: impl IntoIterator<Item = &'a Input>) {
        let types: Vec<Type> = function.params.iter().map(|param| function[param.value].ty).collect();
        let arg = |(i, &ty): (usize, &Type)| match ty.is_ptr() {
            true => format!("arena + record[{i}]"),
            false => format!("*({} *)&record[{i}]", c_type(ty)),
        };
        let callee = format!("{}_{}", function.name, self.units.len() - 1);
        let params = types.iter().map(|&ty| c_type(ty)).collect::<Vec<String>>().join(", ");
        let args = types.iter().enumerate().map(arg).collect::<Vec<_>>().join(", ");
        let keep = if function.result == Type::VOID {
            String::new()
        } else {
            format!("*({} *)record = ", c_type(function.result))
        };
        self.calls.extend(inputs.into_iter().map(|input| (self.callers.len(), function.result, input.clone())));
        self.callers.push(format!("{} {callee}({params}); {keep}{callee}({args});", c_type(function.result)));
    }

    /// Compiles with `flags` and runs. Gives each call's output, and how many passes of a pipelined kernel it made.
    pub fn run(&self, flags: &[&str]) -> Vec<(Output, u64)> {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, contents: &[u8]| {
            std::fs::write(folder.path().join(name), contents).unwrap();
            folder.path().join(name)
        };
        let units = self.units.iter().enumerate().map(|(index, text)| file(&format!("unit{index}.c"), text.as_bytes()));
        let mut cc = Command::new("cc");
        cc.args(["-std=c11", "-ffp-contract=off", "-pipe", "-o", "program"]).args(flags).args(units);
        let built = cc.arg(file("main.c", self.main().as_bytes())).arg("-lm").current_dir(&folder).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let mut records = Vec::new();
        for (caller, _, input) in &self.calls {
            let args = input.args.iter().map(|arg| arg.1).chain(std::iter::repeat(0)).take(MAX_ARGS);
            records.extend(args.chain([*caller as u64, input.buffers.len() as u64]).flat_map(u64::to_ne_bytes));
            input.buffers.iter().for_each(|(_, bytes)| records.extend_from_slice(bytes));
        }
        let stdin = std::fs::File::open(file("calls", &records)).unwrap();
        let ran = Command::new(folder.path().join("program")).stdin(stdin).output().unwrap();
        assert!(ran.status.success(), "{}: {}", ran.status, String::from_utf8_lossy(&ran.stderr));
        let mut rest = &ran.stdout[..];
        let mut take = |count: usize| rest.split_off(..count).unwrap();
        let outputs = self.calls.iter().map(|(_, ty, input)| {
            let [result, passes] = [(); 2].map(|()| u64::from_ne_bytes(take(8).try_into().unwrap()));
            (input.output(*ty, result, take(input.buffers.len() * BUFFER_BYTES).chunks(BUFFER_BYTES)), passes)
        });
        outputs.collect()
    }

    fn main(&self) -> String {
        let mut cases = String::new();
        self.callers.iter().enumerate().for_each(|(i, call)| writeln!(cases, "case {i}: {{ {call} break; }}").unwrap());
        format!(
            "#include <stdint.h>
            #include <stdio.h>
            #pragma GCC optimize(\"no-strict-aliasing\")
            unsigned long long passes;
            static _Alignas(64) unsigned char space[{MAX_ARGS} * {BUFFER_BYTES} + 2 * {MARGIN}];
            static unsigned char *const arena = space + {MARGIN};
            int main(void) {{
                uint64_t record[{MAX_ARGS} + 2];
                while (fread(record, sizeof record, 1, stdin)) {{
                    size_t buffers = fread(arena, {BUFFER_BYTES}, record[{MAX_ARGS} + 1], stdin);
                    passes = 0;
                    switch (record[{MAX_ARGS}]) {{ {cases} }}
                    fwrite(record, 8, 1, stdout);
                    fwrite(&passes, 8, 1, stdout);
                    fwrite(arena, {BUFFER_BYTES}, buffers, stdout);
                }}
            }}"
        )
    }
}

/// Asserts that the IR which `read` makes of each file computes what `cc` makes of it.
pub fn assert_agrees_with_cc(paths: &[PathBuf], read: impl Fn(&Path) -> Module) {
    let (mut program, mut expected) = (Program::default(), Vec::new());
    for path in paths {
        let module = read(path);
        module.functions.iter().for_each(|function| modsched::ir::verify(function).unwrap());
        let function = entry_point(&module, path);
        let cases = Input::defined(&module, function, &[1, 5, 10, 17], &mut Rng::with_seed(1));
        assert!(cases.len() >= 3, "too few valid inputs for {}:\n{function}", path.display());
        program.add_unit(&std::fs::read_to_string(path).unwrap(), &[&function.name]);
        program.add_calls(function, cases.iter().map(|case| &case.0));
        expected.extend(cases.into_iter().map(|case| (path, case.1)));
    }
    for ((path, interpreted), (native, _)) in expected.iter().zip(program.run(&["-w"])) {
        assert!(*interpreted == native, "the interpreter and cc disagree on {}", path.display());
    }
}
