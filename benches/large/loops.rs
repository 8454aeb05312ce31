//! C loops that are large in one way each, from analysis and planning to registers, listings and the simulator.

use std::path::Path;

use modsched::frontend::c;
use modsched::loops::Prepared;
use modsched::plan::{Policy, plan};
use modsched::resources::Machine;

use crate::{Family, Step};

pub fn families() -> Vec<Family> {
    let family = |name, sizes, make| Family { name, file: "loop.c", sizes, make, steps: steps("") };
    let with = |flags, name, sizes, make| Family { steps: steps(flags), ..family(name, sizes, make) };
    let (statements, accesses) = ([200, 2_000], [30, 300]);
    vec![
        family("loop: independent statements", statements, |n| scaled_rows(n, "restrict")),
        family("loop: statements under a guard", statements, |n| scaled_rows(n, "")),
        family("loop: tangled temporaries", statements, tangle),
        family("loop: one recurrence", statements, |n| {
            looped("", &each(n, |k| format!("s = (s * x[i + {}]) ^ (s >> {});", k % 8, k % 13 + 1)), "")
        }),
        family("loop: filter taps", statements, |n| {
            looped("", &format!("s = 0; {} y[i] = s;", each(n, |k| format!("s += x[-{k} - 1] * x[i + {k}];"))), "")
        }),
        family("loop: accumulators", statements, |n| {
            let (before, after) = (each(n, |k| format!("int s{k} = 0;")), each(n, |k| format!("y[{k}] = s{k};")));
            looped(&before, &each(n, |k| format!("s{k} += x[i] ^ {k};")), &after)
        }),
        family("loop: indirect accesses", accesses, |n| {
            looped("", &each(n, |k| format!("y[x[i + {k}]] += y[x[i + {}]];", k + n)), "")
        }),
        family("loop: pointers to guard", accesses, |n| {
            let body = each(n, |k| format!("p{k}[i] = p{}[i] + p{}[i];", (k + 1) % n, k * 7 % n));
            looped(&each(n, |k| format!("unsigned *p{k} = rows[{k}];")), &body, "")
        }),
        family("loop: rows of one array", accesses, |n| {
            looped("", &each(n, |k| format!("y[{k} * m + i] = y[{} * m + i] * 2;", (k + 1) % n)), "")
        }),
        family("loop: conditions", accesses, conditions),
        with("--select branch", "loop: conditions as branches", accesses, conditions),
        family("loop: early exits", accesses, |n| {
            looped("", &each(n, |k| format!("if (x[{n} * i + {k}] == {k}) return s; y[{n} * i + {k}] = ++s;")), "")
        }),
        family("loop: long distance", [300, 3_000], |n| looped("", &format!("y[i + {n}] = y[i] * 3 + 1;"), "")),
        family("loop: delay line in variables", [300, 3_000], |n| {
            let body = format!("y[i] = d0; {} d{n} = x[i];", each(n, |k| format!("d{k} = d{};", k + 1)));
            looped(&each(n + 1, |k| format!("int d{k} = 0;")), &body, "")
        }),
        with("--set classes.load.latency=SIZE", "loop: long latency", [300, 3_000], |_| row_sums(1)),
        with("--jam SIZE --unroll SIZE", "loop: forced factors", [20, 64], |_| row_sums(1)),
        family("loop: deep nest", [10, 100], |n| {
            let loops = each(n, |k| format!("for (int i{k} = 0; i{k} < n; i{k}++)"));
            function(&format!("{loops} y[i{} * m + i{}] += x[i0 + i{1}];", n - 2, n - 1))
        }),
        family("loop: many loops", [10, 100], |n| {
            function(&each(n, |k| format!("for (int i = 0; i < n; i++) y[i] += x[i] * {k};")))
        }),
        family("loop: many nests", [10, 100], row_sums),
    ]
}

fn steps(flags: &str) -> Vec<Step> {
    let commands = ["--machine zen3", "--machine c674x"].map(|machine| format!("schedule FILE {machine}"));
    let others =
        ["explain FILE", "verify FILE", "emit FILE --as listing", "emit FILE --as problem", "emit FILE --as c"];
    let first = Step::new(format!("schedule FILE {flags}").trim_end());
    let rest = commands.iter().map(String::as_str).chain(others);
    let rest = rest.map(|command| Step::new(format!("{command} {flags}").trim_end()));
    [if flags.is_empty() { first.with_library(planning) } else { first }].into_iter().chain(rest).collect()
}

/// Plans every loop of a file that has been read.
fn planning(input: &Path) -> impl FnOnce() + use<> {
    let module = c::read(input, &c::Options::default()).unwrap().module;
    let machine = Machine::load(Machine::DEFAULT_NAME).unwrap();
    move || {
        for function in &module.functions {
            let prepared = Prepared::new(&module, function.clone());
            for id in prepared.flow.loops.innermost_loops() {
                drop(plan(&prepared, id, "loop", &machine, &Policy::default()));
            }
        }
    }
}

fn each(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).map(|line| line + "\n").collect()
}

fn function(statements: &str) -> String {
    let parameters = "unsigned *restrict y, const int *restrict x, unsigned **rows, int m, int n";
    format!("unsigned f({parameters}) {{\nunsigned s = 1;\n{statements}\nreturn s;\n}}\n")
}

fn looped(before: &str, body: &str, after: &str) -> String {
    function(&format!("{before}for (int i = 0; i < n; i++) {{\n{body}\n}}\n{after}"))
}

fn scaled_rows(statements: usize, qualifier: &str) -> String {
    let (mut random, row) = (fastrand::Rng::with_seed(1), format!("{statements} * i"));
    let body = each(statements, |k| {
        format!("y[{row} + {k}] = x[{row} + {k}] * 5u + x[{row} + {}];", random.usize(..statements))
    });
    looped("", &body, "").replace("restrict", qualifier)
}

/// Each temporary is made of a recent one and of one from up to 40 statements before.
fn tangle(statements: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let body = each(statements, |k| {
        let [near, far] = [3, 40].map(|reach| k - random.usize(..reach.min(k + 1)));
        format!("unsigned t{} = (t{near} {} t{far}) + {k};", k + 1, ["+", "^", "*", "-"][random.usize(..4)])
    });
    let last = each(30, |k| format!("^ t{}", statements - k));
    looped("", &format!("unsigned t0 = x[i];\n{body}y[i] = 0 {last};"), "")
}

fn conditions(count: usize) -> String {
    let line = |k| format!("if (x[i + {k}] > {k}) s += y[{count} * i + {k}]; else y[{count} * i + {k}] = s;");
    looped("", &each(count, line), "")
}

fn row_sums(nests: usize) -> String {
    let row = "for (int i = 0; i < n; i++) t += x[j * m + i] * (unsigned) x[i]";
    function(&each(nests, |k| format!("for (int j = 0; j < m; j++) {{ unsigned t = {k}; {row}; y[j] += t; }}")))
}
