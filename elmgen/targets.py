"""The chips and cores that elmgen builds for."""

import platform
import re
from dataclasses import dataclass

from elmgen.errors import ElmgenError, unknown

KB = 1024


@dataclass(frozen=True)
class Architecture:
    """What it takes to compile for a family of cores."""

    name: str
    macro: str
    """What a compiler for it predefines."""
    gcc: tuple[str, ...]
    """The usual names of its GCC."""
    package: str
    """The Debian package of that GCC."""
    clang_target: str | None = None
    bare_metal: bool = True
    int_type: str = "int32"


NATIVE = Architecture("native", "__STDC__", ("cc", "gcc"), "gcc", bare_metal=False)
X86 = Architecture("x86", "__i386__", ("cc", "gcc"), "gcc-multilib", bare_metal=False)
ARM64 = Architecture(
    "aarch64",
    "__aarch64__",
    ("aarch64-linux-gnu-gcc", "cc", "gcc"),
    "gcc-aarch64-linux-gnu",
    "aarch64-linux-gnu",
    bare_metal=False,
)
THUMB = Architecture("thumb", "__thumb__", ("arm-none-eabi-gcc",), "gcc-arm-none-eabi", "arm-none-eabi")
RISCV = Architecture(
    "riscv32",
    "__riscv",
    ("riscv64-unknown-elf-gcc", "riscv32-unknown-elf-gcc", "riscv-none-elf-gcc", "riscv32-esp-elf-gcc"),
    "gcc-riscv64-unknown-elf",
    "riscv32-unknown-elf",
)
AVR8 = Architecture("avr", "__AVR__", ("avr-gcc",), "gcc-avr avr-libc", "avr", int_type="int16")


@dataclass(frozen=True)
class Core:
    name: str
    isa: str
    """The file of its instruction set, in backend/isa/."""
    fpu: int = 0
    """The bits of the widest floating point that the hardware has."""
    has_double: bool = True
    """False where C's `double` is only 32 bits wide."""
    architecture: Architecture = NATIVE
    flags: str = ""
    """What selects this core in GCC and Clang."""
    zig_flags: str | None = ""
    """The same for `zig cc`, or None where it has no C library to link with."""
    unicorn: str = ""
    """Unicorn's name for its model of the core, if `bench` runs it there."""


@dataclass(frozen=True)
class Target:
    name: str
    core: Core
    part: str
    clock_hz: int | None = None
    flash: int | None = None
    ram: int | None = None


def _cortex(model: str, isa: str, unit: str | None = None, zig_features: str = "") -> Core:
    """`unit` is the floating-point unit, as -mfpu names it."""
    floats = f"-mfloat-abi=hard -mfpu={unit}" if unit else "-mfloat-abi=soft"
    return Core(
        f"cortex-{model}",
        isa,
        0 if not unit else 32 if "-sp-" in unit else 64,
        architecture=THUMB,
        flags=f"-mcpu=cortex-{model} -mthumb {floats}",
        zig_flags=f"-target thumb-freestanding-eabi{'hf' if unit else ''} -mcpu=cortex_{model}{zig_features}",
        unicorn=f"UC_CPU_ARM_CORTEX_{model.removesuffix('plus').upper()}",
    )


_ALL_ITS_SIMD = "-mcpu=native" if platform.machine().lower() in ("aarch64", "arm64") else "-march=native"

HOST = Core("host", "simd", 64, flags=_ALL_ITS_SIMD, zig_flags="-mcpu=native")
ANY = Core("any", "portable", 64, zig_flags="-mcpu=baseline")
I386 = Core("i386", "portable", 64, True, X86, "-m32", "-target x86-linux-musl")
AARCH64 = Core("aarch64", "simd", 64, True, ARM64, "", "-target aarch64-linux-musl", "UC_CPU_ARM64_A53")
M0 = _cortex("m0", "thumb1")
M0PLUS = _cortex("m0plus", "thumb1")
M3 = _cortex("m3", "thumb2")
M4 = _cortex("m4", "dsp", "fpv4-sp-d16", "+vfp4d16sp")
M7 = _cortex("m7", "dsp", "fpv5-d16", "+fp_armv8d16")
M33 = _cortex("m33", "dsp", "fpv5-sp-d16", "+dsp+fp_armv8d16sp")
RV32 = Core(
    "rv32imc",
    "rv32",
    architecture=RISCV,
    # Debian's GCC has no C library; -fbuiltin keeps the code what it would be with one.
    flags="-march=rv32imc -mabi=ilp32 -ffreestanding -fbuiltin",
    zig_flags="-target riscv32-freestanding -mcpu=generic_rv32+m+c",
    unicorn="UC_CPU_RISCV32_SIFIVE_E31",
)
AVR = Core("avr5", "avr", has_double=False, architecture=AVR8, flags="-mmcu=atmega328p", zig_flags=None)

TARGETS = {
    target.name: target
    for target in (
        Target("host", HOST, "this computer"),
        Target("m32", I386, "32-bit x86"),
        Target("stm32f4", M4, "STM32F405/407", 168_000_000, 1024 * KB, 128 * KB),
        Target("stm32f0", M0, "STM32F030R8", 48_000_000, 64 * KB, 8 * KB),
        Target("stm32g0", M0PLUS, "STM32G071RB", 64_000_000, 128 * KB, 36 * KB),
        Target("stm32f1", M3, "STM32F103C8", 72_000_000, 64 * KB, 20 * KB),
        Target("stm32h7", M7, "STM32H743ZI", 480_000_000, 2048 * KB, 512 * KB),
        Target("nrf52840", M4, "nRF52840", 64_000_000, 1024 * KB, 256 * KB),
        Target("rp2040", M0PLUS, "RP2040 on a Pico", 133_000_000, 2048 * KB, 264 * KB),
        Target("rp2350", M33, "RP2350 on a Pico 2", 150_000_000, 4096 * KB, 520 * KB),
        Target("esp32c3", RV32, "ESP32-C3 with 4 MB of flash", 160_000_000, 4096 * KB, 400 * KB),
        Target("atmega328p", AVR, "ATmega328P on an Uno", 16_000_000, 32 * KB, 2 * KB),
        Target("raspberry-pi", AARCH64, "Raspberry Pi, 64-bit"),
        *(Target(core.name, core, "any part with this core") for core in (M0PLUS, M3, M4, M7, M33, RV32)),
        Target("generic", ANY, "any C99 compiler"),
    )
}


def find_target(target: str | Target) -> Target:
    if isinstance(target, Target):
        return target
    if target not in TARGETS:
        words = set(re.findall(r"[a-z]\w+", str(target).lower().replace("_", " "))) - {"arduino"}
        for chip in TARGETS.values():
            if chip.clock_hz and words and words <= {chip.name, *chip.part.lower().split()}:
                raise ElmgenError(f"unknown target {target!r}. Did you mean {chip.name!r} ({chip.part})?")
        raise unknown("target", target, TARGETS)
    return TARGETS[target]
