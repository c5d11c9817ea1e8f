"""pack.py EXTENSION WHEEL"""

import platform
import sys
import zipfile

assert platform.machine() == "loongarch64"
INFO = "tensorflow-2.21.0.dist-info"
with zipfile.ZipFile(sys.argv[2], "w") as wheel:
    wheel.write(sys.argv[1], "tensorflow.so")
    wheel.writestr(f"{INFO}/METADATA", "Metadata-Version: 2.1\nName: tensorflow\nVersion: 2.21.0\n")
    wheel.writestr(f"{INFO}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
