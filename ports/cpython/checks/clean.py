"""The interpreter is the target's, has its modules, and sees no package but pip."""

import importlib.metadata
import os
import platform
import sys
from pathlib import Path

assert (platform.machine(), sys.version_info[:2]) == ("loongarch64", (3, 13))
assert os.path.samefile(sys.prefix, os.environ["PREFIX"]), sys.prefix
for module in [*Path(sys.prefix).glob("lib/*/lib-dynload/*.so"), Path("ssl"), Path("ctypes"), Path("zlib")]:
    importlib.import_module(module.name.partition(".")[0])
packages = {package.name for package in importlib.metadata.distributions()}
assert packages == {"pip"}, packages
