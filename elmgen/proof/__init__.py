"""The earlier name of `elmgen.runners`, for the two modules that the docs have shown."""

import sys

from elmgen.runners import machine, machines

sys.modules.update({f"{__name__}.machine": machine, f"{__name__}.machines": machines})
