"""Upstream's Python wrapper, linked with the archive that the port `tflite` built."""

import os
from pathlib import Path

import numpy
from setuptools import Extension, setup

archive = Path(os.environ["DEP_TFLITE"], "lib/libtensorflow-lite.a")

wrapper = Extension(
    "tflite_runtime._pywrap_tensorflow_interpreter_wrapper",
    sources=sorted(map(str, Path("tensorflow/lite/python/interpreter_wrapper").glob("*.cc"))),
    include_dirs=[".", "vendor/flatbuffers/include", "vendor/pybind11/pybind11/include", numpy.get_include()],
    extra_compile_args=["-std=c++17", "-fvisibility=hidden"],
    extra_link_args=[str(archive), "-Wl,--gc-sections"],
)
setup(
    name="tflite-runtime",
    version="2.14.1",
    description="The TensorFlow Lite interpreter",
    license_expression="Apache-2.0",
    packages=["tflite_runtime"],
    ext_modules=[wrapper],
    install_requires=["numpy>=1.23.2"],
)
