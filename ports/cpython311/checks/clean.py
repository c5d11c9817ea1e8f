"""The interpreter is the target's, has its modules, and names extensions as the distributions' do."""

import importlib.metadata
import platform
import sys
import sysconfig
from pathlib import Path

assert (platform.machine(), sys.version_info[:2]) == ("loongarch64", (3, 11))
assert sysconfig.get_config_var("EXT_SUFFIX").startswith(".cpython-311-loongarch64-linux-")
for module in Path(sys.prefix).glob("lib/*/lib-dynload/*.so"):
    importlib.import_module(module.name.partition(".")[0])
assert {package.name for package in importlib.metadata.distributions()} == {"pip"}
