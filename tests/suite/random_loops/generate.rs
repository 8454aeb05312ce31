//! Random C loops and nests. None has undefined behaviour but for going out of bounds, which the interpreter sees.

use fastrand::Rng;

const INTEGERS: [&str; 8] = ["uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t", "int64_t"];
const FLOATS: [&str; 2] = ["float", "double"];

/// A scalar variable or an array, with the type of its elements.
#[derive(Clone, Copy)]
struct Variable {
    name: &'static str,
    ty: &'static str,
}

impl Variable {
    fn is_float(self) -> bool {
        FLOATS.contains(&self.ty)
    }
}

struct Generator {
    random: Rng,
    arrays: [Variable; 3],
    scalars: [Variable; 3],
    /// The counters of the loops that are open, from the outside in.
    counters: Vec<&'static str>,
    /// Whether to keep to the forms of numerical kernels, which can often be jammed.
    is_regular: bool,
}

/// A function called `name`.
pub fn function(name: &str, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let types: Vec<&str> = [&INTEGERS[..], &FLOATS, &FLOATS].concat();
    let common = types[random.usize(..types.len())];
    let mut variable =
        |name| Variable { name, ty: if random.bool() { common } else { types[random.usize(..types.len())] } };
    let (arrays, scalars) = (["a", "b", "c"].map(&mut variable), ["x", "y", "z"].map(&mut variable));
    let depth = [1, 1, 2, 2, 2, 3][random.usize(..6)];
    let is_regular = depth > 1 && random.u8(..4) > 0;
    Generator { random, arrays, scalars, counters: Vec::new(), is_regular }.function(name, depth)
}

impl Generator {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn function(&mut self, name: &str, depth: usize) -> String {
        let restricts = self.is_regular || self.random.bool();
        let pointers = self.arrays.map(|Variable { name, ty }| {
            format!("{ty} *{}{name}", if restricts && self.random.u8(..6) > 0 { "restrict " } else { "" })
        });
        let scalars = self
            .scalars
            .map(|Variable { name, ty }| format!("    {ty} {name} = ({ty})(s + {});\n", self.random.u8(..9)));
        let nest = self.nest(depth);
        let result = self.scalars.map(|variable| Self::as_integer(variable.name.into(), variable.is_float()));
        format!(
            "uint64_t {name}({}, int n, int m, int s)\n{{\n{}    int i = 0, j = 0, k = 0;\n    (void)a, (void)b, (void)c;\n    \
             m = m % 11, s = s % 4;\n{nest}done:\n    if (m > 11) goto done;\n    return {} + (uint64_t)(i + 64 * j + 4096 * k);\n}}\n",
            pointers.join(", "),
            scalars.concat(),
            result.join(" * 31 + "),
        )
    }

    /// `depth` loops, one inside another, with code before and after the inner ones.
    fn nest(&mut self, depth: usize) -> String {
        let (counter, bound) = [("i", "n"), ("j", "m"), ("k", "m / 2")][depth - 1];
        let outer = self.counters.last().copied().unwrap_or("s");
        // A regular nest keeps to the first five forms: plain counted loops, which can be jammed.
        let (head, tail) = match self.random.u8(..if self.is_regular { 5 } else { 11 }) {
            0..=2 => (format!("for ({counter} = 0; {counter} < {bound}; {counter}++) {{"), "}".into()),
            3 => (
                format!("for (int {counter} = 1; {counter} <= {bound}; {counter} += {}) {{", self.pick(&[1, 2, 3])),
                "}".into(),
            ),
            4 => (format!("for ({counter} = {bound} - 1; {counter} >= 0; {counter}--) {{"), "}".into()),
            5 => (
                format!(
                    "for ({} {counter} = 0; {counter} != (uint8_t)({bound}); {counter}++) {{",
                    self.pick(&INTEGERS)
                ),
                "}".into(),
            ),
            6 => (format!("for ({counter} = {outer}; {counter} < {bound}; {counter}++) {{"), "}".into()),
            7 => (
                format!("for (uint8_t {counter} = 250; {counter} != (uint8_t)({bound} + 250); {counter}++) {{"),
                "}".into(),
            ),
            8 => (format!("{counter} = 0; do {{"), format!("}} while (++{counter} < {bound});")),
            9 => {
                (format!("for (int {counter} = 0; {counter} < {}; {counter}++) {{", self.pick(&[2, 7, 24])), "}".into())
            }
            _ => (format!("{counter} = 0; while ({counter}++ < {bound} && {}) {{", self.rarely_false()), "}".into()),
        };
        self.counters.push(counter);
        let body = if depth == 1 {
            (0..self.random.usize(1..4)).map(|_| self.statement(2)).collect()
        } else {
            let reset = |this: &mut Self| {
                let Variable { name, ty } = this.pick(&this.scalars.clone());
                if this.is_regular {
                    this.scalars.map(|Variable { name, ty }| format!("{name} = ({ty})s; ")).concat()
                } else {
                    format!("{name} = ({ty})m; ")
                }
            };
            let before = reset(self) + &self.perhaps_statement();
            format!("{before}\n{}{}", self.nest(depth - 1), self.perhaps_statement())
        };
        self.counters.pop();
        format!("{head}\n{body}{tail}\n")
    }

    fn perhaps_statement(&mut self) -> String {
        if self.random.bool() { self.statement(0) } else { String::new() }
    }

    fn statement(&mut self, depth: u32) -> String {
        let kinds = if depth == 0 {
            6
        } else if self.is_regular {
            7
        } else {
            11
        };
        match self.random.u8(..kinds) {
            0..=2 => {
                let array = if self.is_regular { self.arrays[0] } else { self.pick(&self.arrays.clone()) };
                let (target, array) = self.element(array);
                self.assignment(&target, array)
            }
            3..=5 => {
                let scalar = self.pick(&self.scalars.clone());
                self.assignment(scalar.name, scalar)
            }
            6 | 7 => format!("if ({}) {{\n{}}}\n", self.condition(1), self.statement(depth - 1)),
            8 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(1),
                self.statement(depth - 1),
                self.statement(depth - 1)
            ),
            9 => format!(
                "if (!{}) {{ {} }}\n",
                self.rarely_false(),
                self.pick(&["break;", "continue;", "return 5;", "goto done;"])
            ),
            _ => {
                let [first, second, other] = [(); 3].map(|()| self.statement(0));
                format!(
                    "switch ({} & 3) {{\ncase 0: {first}break;\ncase 1: case 3: {second}break;\ndefault: {other}}}\n",
                    self.integer(0)
                )
            }
        }
    }

    fn assignment(&mut self, target: &str, variable: Variable) -> String {
        let value = if variable.is_float() { self.float(2) } else { self.integer(2) };
        let old = if variable.is_float() { target.into() } else { format!("(uint64_t){target}") };
        let value =
            if self.random.bool() { format!("{old} {} {value}", self.pick(&["+", "+", "-", "*"])) } else { value };
        format!("{target} = ({})({value});\n", variable.ty)
    }

    /// An element of `array`, or sometimes a byte of one, and what it is an element of.
    fn element(&mut self, array: Variable) -> (String, Variable) {
        let inner = format!("(int){}", self.counters.last().copied().unwrap_or("s"));
        let outer = format!("(int){}", self.counters[self.random.usize(..self.counters.len().max(2) - 1)]);
        let offset = self.pick(&[0, 0, 0, 1, -1, 2, -3, 8]);
        // A regular nest keeps to the first six forms: the subscripts of vectors and matrices.
        let index = match self.random.u8(..if self.is_regular { 6 } else { 14 }) {
            0 | 6..=8 => inner,
            1 => outer,
            2 | 3 => format!("({outer} + {}) * {} + {inner}", self.pick(&[0, 0, 1]), self.pick(&["n", "48"])),
            4 => format!("{outer} + {inner}"),
            5 => format!("{inner} * m + {outer}"),
            9 => format!("{inner} * {}", self.pick(&["2", "3", "s"])),
            10 => format!("n - {inner}"),
            11 => "s".into(),
            12 => format!("(int)({} & 7)", self.integer(0)),
            _ if array.is_float() => inner,
            _ => {
                return (
                    format!("((uint8_t *){})[3 * {inner} + {offset}]", array.name),
                    Variable { ty: "uint8_t", ..array },
                );
            }
        };
        (format!("{}[{index} + {offset}]", array.name), array)
    }

    /// A variable or an element, and whether it is floating-point.
    fn leaf(&mut self) -> (String, bool) {
        if self.counters.is_empty() || self.random.u8(..3) == 0 {
            let scalar = self.pick(&self.scalars.clone());
            return (scalar.name.into(), scalar.is_float());
        }
        let array = self.pick(&self.arrays.clone());
        (self.element(array).0, array.is_float())
    }

    fn as_integer(value: String, is_float: bool) -> String {
        if is_float { format!("(uint64_t)whole({value})") } else { format!("(uint64_t){value}") }
    }

    /// An expression of an unsigned type that is not promoted.
    fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.u8(..8) {
                0 => self.pick(&["1u", "3u", "255u", "0x80000000u", "1000003u"]).into(),
                1 => format!("(uint32_t){}", self.counters.last().copied().unwrap_or("n")),
                _ => {
                    let (value, is_float) = self.leaf();
                    format!("{}{}", self.pick(&["(uint32_t)", ""]), Self::as_integer(value, is_float))
                }
            };
        }
        let [a, b] = [(); 2].map(|()| {
            let depth = self.random.u32(..depth);
            self.integer(depth)
        });
        let (ty, amount) = (self.pick(&INTEGERS), self.random.u8(1..8));
        match self.random.u8(..14) {
            0..=4 => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "^", "&", "|"])),
            5 => format!("(uint64_t)({ty}){a}"),
            6 => format!("(uint32_t)(({ty}){a} >> {amount})"),
            7 => format!("({a} {} ({b} & 15))", self.pick(&["<<", ">>"])),
            8 => format!("(uint64_t)(({ty}){a} {} {})", self.pick(&["/", "%"]), self.pick(&["3", "4", "7", "100"])),
            9 => format!("(({ty}){b} > 0 ? (uint64_t)(({ty}){a} / ({ty}){b}) : 1u)"),
            10 => format!("(uint32_t)((int16_t){a} * (int8_t){b} + s)"),
            11 => format!("(uint64_t)(({ty}){a} {} ({ty}){b} ? ({ty}){a} : ({ty}){b})", self.pick(&["<", ">"])),
            12 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
            _ => format!("(uint32_t)({})", self.condition(depth - 1)),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        if depth == 0 {
            let (value, is_float) = self.leaf();
            return if is_float { value } else { format!("((float){value} * 0x1p-8f)") };
        }
        let [a, b] = [(); 2].map(|()| {
            let depth = self.random.u32(..depth);
            self.float(depth)
        });
        match self.random.u8(..8) {
            0..=4 => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*", "*", "/"])),
            5 => format!("({a} * 0.75f - __builtin_fabs({b}))"),
            6 => format!("({a} < {b} ? {a} : -{b})"),
            _ => format!("({} ? {a} : {b})", self.condition(depth - 1)),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let relation = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.random.u8(..if depth == 0 { 4 } else { 6 }) {
            0 => format!("({} {relation} {})", self.float(0), self.float(0)),
            1 => format!("(({0}){1} {relation} ({0}){2})", self.pick(&INTEGERS), self.integer(0), self.integer(0)),
            2 => format!("(({} & 1) != 0)", self.integer(0)),
            3 => format!("__builtin_expect({}, 1)", self.rarely_false()),
            _ => format!("({} {} {})", self.condition(0), self.pick(&["&&", "||"]), self.condition(0)),
        }
    }

    fn rarely_false(&mut self) -> String {
        format!("(({} & {}) != 5)", self.integer(0), self.pick(&[7, 31]))
    }
}

/// What every generated function needs before it.
pub const PRELUDE: &str = "#include <stdint.h>
static inline int whole(double x) { return x > -1000 && x < 1000 ? (int)(x * 16) : 7; }
";
