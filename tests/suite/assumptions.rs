//! What the front ends may assume of C and LLVM IR, and the input that takes each assumption back.

use std::path::Path;

use modsched::frontend::{Source, c, llvm};
use modsched::ir::interp::{Activation, Memory};
use modsched::ir::{Datum, FactorHint, Flags, Function, Inst, LoopHints, Op, Type, ValueId};

use crate::support::Scratch;

fn read_c(text: &str) -> Source {
    let source = c::read(&Scratch::new().write("a.c", text).path("a.c"), &c::Options::default()).unwrap();
    assert_eq!(source.errors, []);
    source
}

fn read_llvm(text: &str) -> Source {
    let source = llvm::parse(text, Path::new("a.ll")).unwrap();
    assert_eq!(source.errors, []);
    source
}

/// `declarations`, and a function `f` with a loop around `statement`.
fn c_loop(declarations: &str, statement: &str) -> Source {
    read_c(&format!(
        "{declarations}\nvoid f(int *a, void *p, int n) {{ for (int i = 0; i < n; i++) {{ {statement} }} }}"
    ))
}

/// `definitions`, and a function `f` with a loop around `instructions`, whose metadata is `!0`.
fn llvm_loop(definitions: &str, instructions: &str) -> Source {
    read_llvm(&format!(
        "{definitions}\ndefine void @f(ptr %p, ptr %q, i32 %n) {{\nentry:\n br label %top\ntop:
         %i = phi i32 [0, %entry], [%next, %top]\n{instructions}\n %next = add i32 %i, 1\n %more = icmp ne i32 %next, %n
         br i1 %more, label %top, label %end, !llvm.loop !0\nend:\n ret void\n}}"
    ))
}

fn function(source: &Source) -> &Function {
    source.module.function_named("f").unwrap()
}

fn has(source: &Source, test: impl Fn(&Inst) -> bool) -> bool {
    function(source).insts().any(|value| test(&function(source)[value]))
}

fn promises_no_wrap(source: &Source) -> bool {
    has(source, |inst| inst.ty == Type::I32 && inst.flags.contains(Flags::NSW))
}

fn hints(source: &Source) -> LoopHints {
    function(source).blocks.iter().find_map(|block| block.source_loop.as_ref()).unwrap().hints
}

/// Whether the types of the only two accesses let them meet.
fn accesses_may_alias(source: &Source) -> bool {
    let tag = |value: ValueId| match function(source)[value].op {
        Op::Load(access) | Op::Store(access) => Some(access.tag),
        _ => None,
    };
    let [a, b] = function(source).insts().filter_map(tag).collect::<Vec<_>>()[..] else { panic!("{}", source.module) };
    source.module.tags_may_alias(a, b)
}

fn result(source: &Source) -> u128 {
    let mut memory = Memory::new(&source.module).unwrap();
    let returned = Activation::new(&source.module, function(source), &[], &mut memory).run(&mut memory);
    returned.unwrap().as_ref().map(Datum::bits).unwrap()
}

#[test]
fn c_whose_meaning_is_not_modelled_spoils_its_loop() {
    let cases = [
        ("void done(int *);", "__attribute__((cleanup(done))) int x = i; a[i] = x;"),
        ("void done(int *);", "int x __attribute__((cleanup(done))); a[i] = 0;"),
        ("int g[9]; extern int h[9] __attribute__((alias(\"g\")));", "g[i] = h[i - 1];"),
        ("int g[9]; extern int h[9] __asm__(\"g\");", "g[i] = h[i - 1];"),
        ("__attribute__((weak)) const int gain = 3;", "a[i] *= gain;"),
        ("#pragma weak table\nextern int table[4];", "if (a[i]) a[i] = table[i & 3];"),
        ("struct __attribute__((scalar_storage_order(\"big-endian\"))) s { int x; };", "a[i] = ((struct s *)p)->x;"),
        ("#pragma scalar_storage_order big-endian\nstruct s { int x; };", "a[i] = ((struct s *)p)->x;"),
        ("struct __attribute__((packed)) s { char x : 5, y : 5; };", "a[i] = ((struct s *)p)->y;"),
        ("#pragma pack(8)\nstruct s { int x : 20, y : 20; };", "a[i] = ((struct s *)p)->y;"),
        ("struct s { unsigned long x : 40; } g;", "a[i] = g.x << 20 >> 30;"),
        ("struct s { int x[40]; } g; volatile struct s v;", "g = v;"),
    ];
    for (declarations, statement) in cases {
        assert!(has(&c_loop(declarations, statement), |inst| matches!(inst.op, Op::Unsupported(_))), "{declarations}");
    }
}

#[test]
fn a_function_that_the_linker_may_replace_is_not_inlined() {
    let calls = |head: &str| {
        has(&c_loop(&format!("{head} int *hook(int *x) {{ return x; }}"), "*hook(a + i) = 0;"), |inst| {
            matches!(inst.op, Op::Call(_))
        })
    };
    let heads = ["", "__attribute__((weak))", "int *__attribute__((weak)) hook(int *);", "#pragma weak hook\n"];
    assert_eq!(heads.map(calls), [false, true, true, true]);
}

#[test]
fn options_and_attributes_take_back_overflow_and_aliasing_rules() {
    let wraps = ["", "#pragma GCC optimize(\"O2\", \"-fwrapv\")", "__attribute__((optimize(\"wrapv\")))"];
    assert_eq!(wraps.map(|head| promises_no_wrap(&c_loop(head, "a[i] += i;"))), [true, false, false]);
    let types = [
        "struct s { float x; };",
        "struct s { float x; };\n#pragma GCC optimize \"no-strict-aliasing\"",
        "struct __attribute__((may_alias)) s { float x; };",
        "struct [[gnu::may_alias]] s { float x; };",
    ];
    assert_eq!(
        types.map(|head| accesses_may_alias(&c_loop(head, "a[i] = ((struct s *)p)[i].x;"))),
        [false, true, true, true]
    );
}

#[test]
fn a_function_that_sees_memory_as_two_types_may_mix_them() {
    let statements = [
        "a[i] = ((float *)p)[i];",
        "a[i] = ((float *)a)[i + 1];",
        "int *to = p; float *from = p; to[i] = from[i + 1];",
    ];
    assert_eq!(statements.map(|statement| accesses_may_alias(&c_loop("", statement))), [false, true, true]);
}

#[test]
fn newer_and_gnu_syntax_is_read() {
    let text = "asm(\"nop\"); __fp16 half; __float128 quad; _Static_assert(1);
        [[gnu::aligned(16), maybe_unused]] float buffer[4];
        struct [[gnu::packed]] s { char c; int i; };
        int f(void) { goto last; last: int size = sizeof(struct s); _nassert(size > 0); return size; end: }";
    assert_eq!(result(&read_c(text)), 5);
}

#[test]
fn a_pragmas_count_may_be_a_macro() {
    let unroll = |pragma: &str| {
        let source = read_c(&format!(
            "#define WAYS 2\n#undef WAYS\n#define WAYS (4u)\n#define N WAYS\n#define SUM 1 + 2
             void f(int *a, int n) {{\n#pragma {pragma}\nwhile (n--) a[n]++; }}\n#undef N\n"
        ));
        (hints(&source).unroll, source.notes.concat())
    };
    for pragma in ["unroll N", "GCC unroll WAYS", "clang loop unroll_count(N)", "UNROLL(4)"] {
        assert_eq!(unroll(pragma), (Some(FactorHint::Count(4)), String::new()), "{pragma}");
    }
    assert!(matches!(unroll("unroll SUM"), (None, note) if note.contains("not understood")));
    assert!(matches!(unroll("MUST_ITERATE(8, , 4)"), (None, note) if note.contains("--trip-count")));
}

#[test]
fn freezing_takes_back_every_promise_behind_a_value() {
    let sums = " %a = add nsw i32 %i, %n\n %b = mul nsw i32 %a, 3\n";
    let helper = "define i32 @thaw(i32 %x) {\n %y = freeze i32 %x\n ret i32 %y\n}";
    let copies = ["or i32 %b, 0", "freeze i32 %b", "call i32 @thaw(i32 %b)"];
    let sources = copies.map(|copy| llvm_loop(helper, &format!("{sums} %c = {copy}\n store i32 %c, ptr %p")));
    assert_eq!(sources.each_ref().map(promises_no_wrap), [true, false, false]);
    assert!(!has(&sources[1], |inst| inst.flags.contains(Flags::FROZEN)));
}

#[test]
fn intrinsics_agree_with_the_language_reference_in_their_corners() {
    let cases = [
        ("float", "minimumnum.f32(float 0.0, float -0.0)", 0x8000_0000),
        ("float", "maximumnum.f32(float -0.0, float 0.0)", 0),
        ("float", "minnum.f32(float 0x7FF8000000000000, float 1.0)", 0x3f80_0000),
        ("float", "minimum.f32(float 1.0, float 0x7FF8000000000000)", 0x7fc0_0000),
        ("float", "maximum.f32(float 1.0, float 2.0)", 0x4000_0000),
        ("i48", "fshl.i48(i48 1, i48 0, i48 4294967296)", 1 << 16),
        ("i8", "abs.i8(i8 -128, i1 false)", 128),
        ("i8", "ctlz.i8(i8 0, i1 false)", 8),
        ("i8", "fptosi.sat.i8.f32(float -1.0e3)", 128),
    ];
    for (ty, call, expected) in cases {
        let text = format!("define {ty} @f() {{\n %r = call {ty} @llvm.{call}\n ret {ty} %r\n}}");
        assert_eq!(result(&read_llvm(&text)), expected, "{call}");
    }
}

#[test]
fn type_nodes_with_the_same_contents_are_one_type() {
    let may_alias = |name: &str| {
        let nodes = format!(
            "!1 = !{{!\"root\"}}\n!2 = !{{!\"int\", !1, i64 0}}\n!3 = !{{!\"{name}\", !1, i64 0}}
             !4 = !{{!2, !2, i64 0}}\n!5 = !{{!3, !3, i64 0}}"
        );
        accesses_may_alias(&llvm_loop(&nodes, " %x = load i32, ptr %p, !tbaa !4\n store i32 %x, ptr %q, !tbaa !5"))
    };
    assert_eq!(["int", "float"].map(may_alias), [true, false]);
}

#[test]
fn linkage_decides_what_is_known_of_a_global() {
    let known = |definition: &str| {
        let global = llvm_loop(&format!("@g = {definition}"), " store i32 %i, ptr @g").module.globals.pop().unwrap();
        (global.size.is_some(), global.initializer.is_some())
    };
    assert_eq!(known("global i32 1"), (true, true));
    assert_eq!(known("extern_weak global i32"), (false, false));
    for linkage in ["weak", "linkonce", "externally_initialized"] {
        assert_eq!(known(&format!("{linkage} global i32 1")), (true, false), "{linkage}");
    }
}

#[test]
fn narrow_indices_are_not_taken_for_full_ones() {
    let is_spoilt = |layout: &str| {
        let access = " %at = getelementptr i32, ptr %p, i32 %i\n store i32 0, ptr %at";
        has(&llvm_loop(&format!("target datalayout = \"{layout}\""), access), |inst| {
            matches!(inst.op, Op::Unsupported(_))
        })
    };
    assert_eq!(["p:64:64:64:32", "p:64:64:64:64-p7:160:256:256:32"].map(is_spoilt), [true, false]);
}

#[test]
fn a_loop_is_parallel_only_if_all_its_accesses_are() {
    let nodes = "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.parallel_accesses\", !2}
                 !2 = distinct !{}\n!3 = distinct !{}\n!4 = !{!3, !2}";
    let is_parallel = |group: &str| {
        let accesses = format!(" %x = load i32, ptr %p, !llvm.access.group !2\n store i32 %x, ptr %q{group}");
        hints(&llvm_loop(nodes, &accesses)).ivdep
    };
    let groups = [", !llvm.access.group !2", ", !llvm.access.group !4", ", !llvm.access.group !3", ""];
    assert_eq!(groups.map(is_parallel), [true, true, false, false]);
}
