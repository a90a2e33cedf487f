"""The instructions of an image, and the cost of each basic block."""

import capstone

from elmgen.runners import thumb
from elmgen.runners.image import Image
from elmgen.runners.thumb import Instruction
from elmgen.runners.tools import Fault
from elmgen.targets import ARM64, RISCV, THUMB, Core

_DIALECTS = {
    THUMB: (capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8),
    RISCV: (capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC),
    ARM64: (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}


class Listing:
    def __init__(self, image: Image, core: Core) -> None:
        self.image, self.timing = image, thumb.TIMINGS.get(core.name)
        self.instructions: dict[int, Instruction] = {}
        self._costs: dict[tuple[int, int], tuple[int, int]] = {}
        disassembler = capstone.Cs(*_DIALECTS[core.architecture])
        disassembler.skipdata = True
        for address, code in image.code:
            lines = list(disassembler.disasm_lite(code, address))
            run = (
                thumb.decode(lines) if core.architecture is THUMB else [Instruction(*line) for line in lines]
            )
            self.instructions.update((instruction.address, instruction) for instruction in run)
        for address, instruction in self.instructions.items():
            if not instruction.exists_on(core.name):
                raise Fault(f"the {core.name} has no such instruction: {self.describe(address)}")

    def describe(self, address: int) -> str:
        return f"`{self.instructions.get(address, '?')}` at {address:#x} in {self.image.function_at(address)}"

    def block(self, start: int, size: int) -> list[Instruction]:
        instructions, address = [], start
        while address < start + size:
            if address not in self.instructions:
                raise Fault(f"the code ran into data at {address:#x} in {self.image.function_at(address)}")
            instructions.append(self.instructions[address])
            address += instructions[-1].size
        return instructions

    def cost(self, start: int, size: int, successor: int) -> int:
        """Cycles if the core has a timing model, and otherwise instructions."""
        if (start, size) not in self._costs:
            block = self.block(start, size)
            self._costs[start, size] = self.timing.block(block) if self.timing else (len(block), len(block))
        return self._costs[start, size][successor != start + size]
