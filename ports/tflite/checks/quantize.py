"""Has Google's quantizer make an int8 model of a trained float one. It takes and gives floats still."""

import importlib
import sys
from pathlib import Path

import numpy

PICTURE_SHAPE = (1, 64, 64, 3)


def main(source: str, target: str) -> None:
    wrapper = importlib.import_module("ai_edge_litert._pywrap_tensorflow_lite_calibration_wrapper")
    model = Path(source).read_bytes()
    calibrator = wrapper.CalibrationWrapper(model, [], [])
    calibrator.Prepare()
    for picture in sorted(Path().glob("*.picture")):
        calibrator.FeedTensor([numpy.fromfile(picture, numpy.float32).reshape(PICTURE_SHAPE)])
    float32, int8, int32 = (numpy.dtype(name).num for name in ("float32", "int8", "int32"))
    # No operator may stay in floats, and weights get a scale for each channel.
    Path(target).write_bytes(calibrator.QuantizeModel(float32, float32, False, int8, int32, False, False))


main(*sys.argv[1:])
