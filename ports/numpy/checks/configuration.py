"""A NumPy that was configured for the build machine, or without its BLAS, builds and imports all the same."""

from pathlib import Path

import numpy

config = numpy.show_config(mode="dicts")
assert config["Machine Information"]["host"]["family"] == "loongarch64", config
assert config["SIMD Extensions"]["baseline"] == ["LSX"], config
assert config["Build Dependencies"]["blas"]["name"] == "openblas", config
assert "numpy.libs/libopenblas" in Path("/proc/self/maps").read_text()

matrix = numpy.arange(64 * 64).reshape(64, 64) % 11 + 100 * numpy.eye(64, dtype=int)
assert (matrix.astype(float) @ matrix.astype(float) == matrix @ matrix).all()
numpy.testing.assert_allclose(numpy.linalg.solve(matrix, matrix[:, 3]), numpy.eye(64)[3], atol=1e-12)
