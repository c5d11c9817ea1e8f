"""On x86-64: unpacks each model, scales a photograph for it, and has Debian's library say what it must give."""

import ctypes
import os
import struct
import zipfile
from array import array
from pathlib import Path
from typing import Any

MODELS = ["face_detection_short_range", "face_landmark", "iris_landmark", "hand_landmark_lite"]
PHOTOGRAPH = Path(os.environ["SRC"], "tensorflow/lite/examples/label_image/testdata/grace_hopper.bmp")
LIBRARY = ctypes.CDLL("libtensorflow-lite.so")


def call(name: str, *arguments: Any, gives: Any = ctypes.c_int) -> Any:
    function = LIBRARY[f"TfLite{name}"]
    function.restype = gives
    result = function(*arguments)
    return ctypes.c_void_p(result) if gives is ctypes.c_void_p else result


def scaled(height: int, width: int) -> bytes:
    """Rows of red, green and blue from 0 to 1. The file has its rows from the bottom up, in the other order."""
    file = PHOTOGRAPH.read_bytes()
    start, _, columns, rows = struct.unpack_from("<4I", file, 10)
    stride = (columns * 3 + 3) // 4 * 4
    places = (
        start + (rows - 1 - y * rows // height) * stride + x * columns // width * 3 + colour
        for y in range(height)
        for x in range(width)
        for colour in (2, 1, 0)
    )
    return array("f", (file[place] / 255 for place in places)).tobytes()


def write_outputs(name: str) -> None:
    pointer = ctypes.c_void_p
    model = call("ModelCreateFromFile", f"{name}.tflite".encode(), gives=pointer)
    interpreter = call("InterpreterCreate", model, None, gives=pointer)
    assert interpreter and call("InterpreterAllocateTensors", interpreter) == 0
    tensor = call("InterpreterGetInputTensor", interpreter, 0, gives=pointer)
    picture = scaled(call("TensorDim", tensor, 1), call("TensorDim", tensor, 2))
    Path(f"{name}.input").write_bytes(picture)
    assert call("TensorCopyFromBuffer", tensor, picture, ctypes.c_size_t(len(picture))) == 0
    assert call("InterpreterInvoke", interpreter) == 0
    for at in range(call("InterpreterGetOutputTensorCount", interpreter)):
        tensor = call("InterpreterGetOutputTensor", interpreter, at, gives=pointer)
        data, size = call("TensorData", tensor, gives=pointer), call("TensorByteSize", tensor)
        Path(f"{name}.x86-64.{at}").write_bytes(ctypes.string_at(data, size))


[wheel] = Path().glob("mediapipe-*.whl")
with zipfile.ZipFile(wheel) as archive:
    for model in MODELS:
        [member] = [name for name in archive.namelist() if name.endswith(f"/{model}.tflite")]
        Path(f"{model}.tflite").write_bytes(archive.read(member))
        write_outputs(model)
wheel.unlink()
