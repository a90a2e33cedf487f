"""Running the compilers, build tools and emulators that the firmware tests share."""

import os
import re
import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from elmgen.runners.tools import watchdog

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "firmware_examples"
_SECONDS = 300


def run(*command, cwd=None, status=0):
    """All that a command prints. It runs as in the activated environment of these tests."""
    prefix = Path(sys.executable).parent
    environment = os.environ | {
        "PATH": f"{prefix}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": sys.prefix,
    }
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(
        command, cwd=cwd, env=environment, text=True, timeout=_SECONDS, check=False, **pipes
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def cmake(source, build, *options, target="all"):
    run("cmake", "-S", source, "-B", build, *options)
    return run("cmake", "--build", build, "--target", target)


def uno_lines(elf, count):
    """The first lines that a sketch, which never ends, prints in simavr."""
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", elf]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    with process, watchdog(30, process.kill):
        lines = [process.stderr.readline() for _ in range(count)]
        process.kill()
    return [
        re.sub(r"\x1b\[\d+m|\.\.\n", "", line) for line in lines
    ]  # it colours them, and shows CR LF as dots


def symbols(elf):
    """The name of each symbol that has contents, with its section, its place in the file and its size."""
    with Path(elf).open("rb") as file:
        parsed = ELFFile(file)
        found = []
        for symbol in parsed.get_section_by_name(".symtab").iter_symbols():
            if isinstance(symbol["st_shndx"], int) and symbol["st_size"]:
                section = parsed.get_section(symbol["st_shndx"])
                place = section["sh_offset"] + symbol["st_value"] - section["sh_addr"]
                found.append((symbol.name, section.name, place, symbol["st_size"]))
        return found


def flipped(elf, table, share=0.5):
    """A copy of a linked program with one bit of a table flipped, as failing flash would leave it."""
    [(place, size)] = [(place, size) for name, _, place, size in symbols(elf) if name.split(".")[0] == table]
    contents = bytearray(elf.read_bytes())
    contents[place + int(share * (size - 1))] ^= 1
    damaged = elf.with_name("damaged.elf")
    damaged.write_bytes(contents)
    damaged.chmod(0o755)
    return damaged
