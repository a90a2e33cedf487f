"""What is kept between runs, outside the checkout: CMSIS-DSP's sources, and figures already measured."""

import hashlib
import json
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from elmgen.files import write_together
from elmgen.runners.tools import run_tool

CMSIS_DSP = "1.10.3"
"""The version of the `cmsisdsp` source distribution."""
_CMSIS_SHA256 = "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519"


def folder():
    return user_cache_path("elmgen-benchmarks", ensure_exists=True)


def remembered(key, compute):
    """What `compute` returns, as JSON holds it. The `repr` of `key` must cover all that it depends on."""
    path = folder() / "figures" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.json"
    if not path.exists():
        write_together({path: json.dumps(compute())})
    return json.loads(path.read_text())


def cmsis_dsp():
    """The folder of its sources."""
    sources = folder() / f"cmsisdsp-{CMSIS_DSP}"
    if not sources.exists():
        with TemporaryDirectory(dir=folder()) as scratch:
            wanted = Path(scratch, "requirements.txt")
            wanted.write_text(f"cmsisdsp=={CMSIS_DSP} --hash=sha256:{_CMSIS_SHA256}")
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"]
            run_tool([*pip, "--no-binary=cmsisdsp", "-r", wanted, "-d", scratch], "downloading CMSIS-DSP")
            with tarfile.open(Path(scratch, f"{sources.name}.tar.gz")) as archive:
                archive.extractall(scratch, filter="data")
            Path(scratch, sources.name).rename(sources)
    return sources
