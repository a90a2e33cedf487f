"""Compiling and running small C whose answers and costs are known."""

import numpy as np
import pytest

from elmgen import ElmgenError
from elmgen.runners.compilers import find_compiler
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault, Unavailable
from elmgen.targets import AARCH64, ANY, AVR, HOST, I386, M0, M0PLUS, M3, M4, M7, M33, RV32

DOT = """
#include <stdint.h>
int dot(const int16_t *x, int32_t *y)
{
    int32_t sum = 0;
    for (int i = 0; i < 300; i++) sum += (int32_t)x[i] * i;
    y[0] = sum;
    y[1] = (int32_t)((float)x[0] * 1.5f);
    return x[0] & 3;
}
"""
WORD = Function("f", "int32", 1, "int32", 1)
ZERO = np.zeros((2, 1))
CORES = [HOST, ANY, I386, AARCH64, M0, M0PLUS, M3, M4, M7, M33, RV32, AVR]


def assembly(lines):
    body = "\\n".join(lines.split(";"))
    return {"f.c": f'__attribute__((naked)) void f(void) {{ __asm__ volatile("{body}"); }}'}


def thumb(lines):
    return assembly(f".syntax unified;{lines}")


@pytest.mark.parametrize(
    ("core", "compiler"),
    [(core, None) for core in CORES]
    + [(core, "clang") for core in (HOST, M0PLUS, M4, RV32, AVR)]
    + [(core, "zig") for core in (HOST, M0PLUS, M4, RV32)],
    ids=lambda value: getattr(value, "name", value),
)
def test_every_core_gives_outputs_and_status(need_core, core, compiler):
    need_core(core, compiler)
    rows = np.random.default_rng(0).integers(-999, 999, (120, 300))  # more than one batch in simavr
    dot = Function("dot", "int16", 300, "int32", 2)
    with compile_for(core, {"dot.c": DOT}, compiler=compiler) as machine:
        called, measured = machine.call(dot, rows), machine.measure(dot, rows[:3])
    expected = np.column_stack([rows @ np.arange(300), np.trunc(rows[:, 0] * 1.5)])
    assert np.array_equal(called.values, expected)
    assert np.array_equal(called.status, rows[:, 0] & 3)
    assert np.array_equal(measured.result.values, expected[:3])
    assert measured.costs.shape == (3,)
    assert measured.costs.min() > 0
    counted = core in (M7, M33, RV32, AARCH64)
    assert measured.unit == ("instructions" if counted else "ns" if core in (HOST, ANY, I386) else "cycles")


@pytest.mark.parametrize("compiler", ["gcc", "clang", "zig"])
def test_every_compiler_takes_the_level(need_core, compiler):
    need_core(M4, compiler)
    files, costs = {"f.c": "int f(const int *x, int *y) { *y = *x * 3 + 1; return 0; }"}, []
    for level in ("-O0", "-O3", "-Os"):
        with compile_for(M4, files, compiler=compiler, flags=[level]) as machine:
            measured = machine.measure(WORD, ZERO + 2)
        assert measured.result.values.tolist() == [[7], [7]]
        costs.append(measured.mean)
    assert costs[0] > max(costs[1:])


def test_a_call_that_never_returns_is_stopped(need_core, monkeypatch):
    need_core(M4)
    monkeypatch.setattr("elmgen.runners.emulator.CALL_TIMEOUT_S", 0.1)
    with compile_for(M4, thumb("1: b 1b")) as machine, pytest.raises(Fault, match="did not return"):
        machine.call(WORD, ZERO)


LOOP = "movs r2, #10;1: ldr r3, [r0];subs r2, #1;bne 1b;bx lr"


@pytest.mark.parametrize(
    ("core", "code", "cost"),
    [
        (M0PLUS, LOOP, 1 + 10 * 4 + 9 + 2),
        (M0, LOOP, 1 + 10 * 4 + 9 * 2 + 3),
        (M4, LOOP, 1 + 10 * 4 + 9 * 2 + 3),
        (M7, LOOP, 1 + 10 * 3 + 1),
        (M0PLUS, "push {r4, r5, lr};pop {r4, r5, pc}", 4 + 5),
        (M4, "ldr r2, [r0];ldr r3, [r0];ldrd r2, r3, [r0];str r2, [r1];bx lr", 2 + 1 + 3 + 1 + 3),
        (M4, "str r1, [r1];ldr r2, [r1];ldr r2, [r2];bx lr", 1 + 2 + 2 + 3),
        (M4, "vmul.f32 s0, s1, s2;vadd.f32 s3, s0, s0;vdiv.f32 s4, s1, s1;bx lr", 1 + 2 + 14 + 3),
        (M4, "cmp r0, r0;ite ne;movne r2, #1;moveq r2, #2;bx lr", 4 + 3),
        (M4, "mla r2, r2, r2, r2;bx lr", 1 + 3),
        (M3, "mla r2, r2, r2, r2;bx lr", 2 + 3),
    ],
)
def test_cortex_m_costs_follow_the_manuals(need_core, core, code, cost):
    need_core(core, "gcc")
    with compile_for(core, thumb(code), compiler="gcc") as machine:
        measured = machine.measure(WORD, ZERO)
    assert measured.costs.tolist() == [cost, cost]
    assert measured.by_function() == {"f": cost}


def test_avr_cycles_are_exact_past_the_wrap_of_the_timer(need_core):
    need_core(AVR)
    code = "movw r30, r24;ld r24, Z;ldd r25, Z+1;push r2;pop r2;1: sbiw r24, 1;brne 1b;ret"
    turns = np.array([[1], [100], [16_380], [16_384], [60_000]])
    with compile_for(AVR, assembly(code)) as machine:
        measured = machine.measure(WORD, turns)
    assert measured.costs.tolist() == (1 + 4 + 4 + 4 * turns[:, 0] - 1 + 4).tolist()
    assert (measured.flash, measured.stack) == (16, 3)


@pytest.mark.parametrize("core", [M4, RV32, AVR, HOST], ids=lambda core: core.name)
def test_sizes_count_one_function_and_what_it_needs(need_core, core):
    need_core(core)
    source = """
    static const char table[5000] = {1};
    static volatile char state[200];
    int other(const int *x, int *y) { *y = table[*x]; return 0; }
    int f(const int *x, int *y) { volatile char scratch[600]; return scratch[*x] = state[*x]; }
    """
    with compile_for(core, {"f.c": source}) as machine:
        measured = machine.measure(WORD, ZERO)
        assert machine.image("other").flash > 5000
    assert 0 < measured.flash < 200
    assert measured.ram == 200
    assert 560 <= measured.stack <= 680


@pytest.mark.parametrize(
    ("core", "code", "message"),
    [
        (M0PLUS, ".inst.n 0xb100;nop;nop;bx lr", "no such instruction: `cbz"),
        (M0PLUS, ".inst.w 0xf1000001;bx lr", "no such instruction: `add"),
        (M0PLUS, "adds r0, #1;ldrh r0, [r0];bx lr", "crashed"),
        (M3, ".inst.w 0xfb220202;bx lr", "no such instruction: `smlad"),
        (M4, ".inst.w 0xfe800a00;bx lr", "no such instruction: `vmaxnm"),
        (M4, ".inst.w 0xee300b00;bx lr", "crashed near `vadd.f64"),
        (M4, "subs r0, #2;ldrd r2, r3, [r0];bx lr", "unaligned access.*ldrd"),
        (M4, "subs r0, #2;ldm r0, {r2, r3};bx lr", "unaligned access.*ldm"),
        (M4, "subs r0, #2;vldr s0, [r0];bx lr", "unaligned access.*vldr"),
        (M4, "str r0, [r1, #4];bx lr", "wrote outside its output"),
        (M4, "str r0, [r0];bx lr", "crashed"),
        (M4, "ldr r0, [r0, #16];bx lr", "crashed"),
        (M4, "movs r4, #0;bx lr", "did not preserve"),
    ],
)
def test_what_the_chip_or_the_caller_would_not_survive_is_a_fault(need_core, core, code, message):
    need_core(core, "gcc")
    with compile_for(core, thumb(code), compiler="gcc") as machine, pytest.raises(Fault, match=message):
        machine.call(WORD, ZERO)


def test_inputs_are_only_as_aligned_as_their_type(need_core):
    need_core(M4, "gcc")
    pixels = Function("f", "uint8", 8, "int32", 1)
    with compile_for(M4, thumb("ldr r2, [r0];str r2, [r1];bx lr"), compiler="gcc") as machine:
        assert machine.call(pixels, np.ones((2, 8))).values.tolist() == [[0x01010101]] * 2
    with compile_for(M4, thumb("ldrd r2, r3, [r0];bx lr"), compiler="gcc") as machine:
        assert len(machine.call(pixels, np.ones((1, 8))).values) == 1
        with pytest.raises(Fault, match="unaligned"):
            machine.call(pixels, np.ones((2, 8)))


def test_sanitizers_and_valgrind_see_a_read_past_the_input(need_program):
    files = {"f.c": "int f(const int *x, int *y) { *y = x[*x]; return 0; }"}
    valgrind = [need_program("valgrind"), "-q", "--error-exitcode=9"]
    for options, message in (
        ({"flags": ["-O1", "-fsanitize=address"]}, "AddressSanitizer"),
        ({"launcher": valgrind}, "Invalid read"),
    ):
        with compile_for(ANY, files, compiler="gcc", **options) as machine:
            assert machine.call(WORD, ZERO).values.tolist() == [[0], [0]]
            with pytest.raises(Fault, match=message):
                machine.call(WORD, ZERO + 1)


def test_fast_math_does_not_leak_into_python():
    with compile_for(HOST, {"f.c": "int f(void) { return 0; }"}, flags=["-Ofast"]) as machine:
        machine.call(WORD, ZERO)
    assert np.float32(1e-40) * np.float32(2) > 0


def test_bad_c_and_bad_rows_are_named():
    with pytest.raises(Fault, match=r"(?s)compiling f\.c.*oops"):
        compile_for(HOST, {"f.c": "#error oops"})
    with compile_for(HOST, {"f.c": "int f(void) { return 0; }"}) as machine:
        with pytest.raises(ElmgenError, match="rows of 1 values"):
            machine.call(WORD, np.zeros((1, 2)))
        with pytest.raises(Fault, match="absent"):
            machine.call(Function("absent", "int32", 1, "int32", 1), ZERO)


def test_too_big_for_an_avr_is_not_a_fault(need_core):
    need_core(AVR)
    with pytest.raises(Unavailable, match="too big"):
        compile_for(AVR, {"f.c": "const char table[40000] = {1};"})


def test_the_users_compiler_comes_before_zig(need_program, monkeypatch, tmp_path):
    need_program("arm-none-eabi-gcc")
    monkeypatch.setenv("CC", need_program("clang"))
    assert find_compiler(HOST).name.startswith("clang")
    monkeypatch.setenv("CC", "gcc")
    assert find_compiler(M4).name.startswith("arm-none-eabi-gcc")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_compiler(M4).is_zig
    with pytest.raises(Unavailable, match="apt install gcc-avr"):
        find_compiler(AVR)
    with pytest.raises(Unavailable, match="nonesuch is not installed"):
        find_compiler(M4, "nonesuch")


def test_the_names_that_the_released_docs_show_still_import():
    from elmgen.proof.machine import Function as Released
    from elmgen.proof.machines import compile_for as released

    assert (Released, released) == (Function, compile_for)
