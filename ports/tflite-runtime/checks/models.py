"""Runs each model through the wheel, and compares all its outputs with those that reference.py wrote."""

import os
from pathlib import Path

import numpy
from tflite_runtime.interpreter import Interpreter

TOLERANCE = 1e-4


def agrees(model: str, threads: int = 1, shift: int = 0) -> bool:
    interpreter = Interpreter(f"{model}.tflite", num_threads=threads)
    interpreter.allocate_tensors()
    [way_in] = interpreter.get_input_details()
    picture = numpy.fromfile(f"{model}.input", "<f4").reshape(way_in["shape"])
    interpreter.set_tensor(way_in["index"], numpy.roll(picture, shift, axis=2))
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    assert len(outputs) == len(list(Path().glob(f"{model}.x86-64.*"))) > 0
    errors = []
    for at, output in enumerate(outputs):
        actual = interpreter.get_tensor(output["index"])
        expected = numpy.fromfile(f"{model}.x86-64.{at}", "<f4").reshape(actual.shape)
        # A single score has no range, so its size stands in. Zeros or a NaN give an error that is not small.
        extent = numpy.ptp(expected) if expected.size > 1 else abs(expected).max()
        errors.append(abs(actual - expected).max() / extent)
        print(
            f"{model}, {output['name']}: {actual.size} values, differing by {errors[-1]:.2g} of their range"
        )
    return all(error <= TOLERANCE for error in errors)


verdicts = {path.stem: agrees(path.stem) for path in sorted(Path().glob("*.tflite"))}
if verdicts:
    verdicts["two-threads"] = agrees("face_detection_short_range", threads=2)
    verdicts["a-picture-moved-by-a-pixel-differs"] = not agrees("face_detection_short_range", shift=1)
lines = [f"{'pass' if holds else 'fail'} {name}" for name, holds in verdicts.items()]
with open(os.environ["RESULTS"], "a", encoding="utf-8") as results:
    print(*lines or ["skip models: the reference needs an x86-64 build machine"], sep="\n", file=results)
