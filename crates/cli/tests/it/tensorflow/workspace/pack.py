"""pack.py WHEEL ML_DTYPES_WHEEL OBJECT..."""

import platform
import sys
import zipfile
from pathlib import Path

assert platform.machine() == "loongarch64"
assert Path(sys.argv[2]).name.startswith("ml_dtypes-")
INFO = "tensorflow-2.21.0.dist-info"
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    for path in sys.argv[3:]:
        wheel.write(path, Path(path).name)
    wheel.writestr(f"{INFO}/METADATA", "Metadata-Version: 2.1\nName: tensorflow\nVersion: 2.21.0\n")
    wheel.writestr(f"{INFO}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
