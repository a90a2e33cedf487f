"""One file an instruction set. Each defines `ISA`, and `Core.isa` in targets.py names the file."""
