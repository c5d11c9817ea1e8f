"""Writes datasets, and beside each the text that h5dump must print for it."""

from pathlib import Path
from typing import Any

import h5py

DATASETS: dict[str, tuple[list[Any], Any]] = {
    "doubles": ([n + 0.25 for n in range(-500, 500)], "<f8"),
    "big-endian": ([n * 1_000_003 for n in range(-500, 500)], ">i4"),
    "text": (["dragon", "core"], h5py.string_dtype()),
}

with h5py.File("written.h5", "w") as file:
    for name, (values, dtype) in DATASETS.items():
        file.create_dataset(name, data=values, dtype=dtype, compression="gzip")
        Path(name).write_text(",".join(map(str, values)))
