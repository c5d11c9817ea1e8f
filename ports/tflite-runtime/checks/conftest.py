"""Upstream's test imports the whole TensorFlow. These modules lead it to the installed wheel instead."""

import ctypes
import importlib
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace
from typing import Any

# As the test itself does before its imports: its extension and the wheel's must see each other.
sys.setdlopenflags(sys.getdlopenflags() | ctypes.RTLD_GLOBAL)
numpy = importlib.import_module("numpy")
# The name that the test uses is gone from NumPy 2.
vars(numpy)["string_"] = numpy.bytes_


class TestCase(unittest.TestCase):
    def assertAllEqual(self, first: Any, second: Any) -> None:
        self.assertTrue(numpy.array_equal(first, second), f"{first} != {second}")


def data_file(name: str) -> str:
    return str(Path(__file__).parent / name)


MODULES: dict[str, dict[str, Any]] = {
    "tensorflow": {},
    "tensorflow.lite.python": {"interpreter": importlib.import_module("tflite_runtime.interpreter")},
    "tensorflow.lite.python.metrics": {"metrics": importlib.import_module("tflite_runtime.metrics_portable")},
    "tensorflow.lite.python.testdata": {
        "_pywrap_test_registerer": importlib.import_module("_pywrap_test_registerer")
    },
    "tensorflow.python.framework": {"test_util": SimpleNamespace(TensorFlowTestCase=TestCase)},
    "tensorflow.python.platform": {
        "resource_loader": SimpleNamespace(get_path_to_datafile=data_file),
        "test": unittest,
    },
}
for name, members in MODULES.items():
    sys.modules[name] = type(sys)(name)
    vars(sys.modules[name]).update(members)
