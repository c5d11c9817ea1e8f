"""Writes GraphDefs, with the inputs to run them on."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tensorflow.core.framework import graph_pb2, types_pb2

Array: TypeAlias = NDArray[Any]
TYPES = {
    "float32": types_pb2.DT_FLOAT,
    "float64": types_pb2.DT_DOUBLE,
    "int32": types_pb2.DT_INT32,
    "bfloat16": types_pb2.DT_BFLOAT16,
}
# The version of TensorFlow 2.14's graphs.
PRODUCER = 1575


class Graph:
    """Saved as NAME.pb, whose output is `result`, and a file NAME.INPUT.npy for each input."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.definition = graph_pb2.GraphDef(versions={"producer": PRODUCER})

    def op(self, op: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """An array among the inputs becomes a constant. `T` is float unless it is given; `None` leaves it out."""
        sources = [source if isinstance(source, str) else self.constant(source) for source in inputs]
        node = self.definition.node.add(op=op, input=sources, name=name or f"{op}{len(self.definition.node)}")
        for key, value in {"T": "float32", **attributes}.items():
            if value is None:
                continue
            attribute = node.attr[key]
            if isinstance(value, str) and value in TYPES:
                attribute.type = TYPES[value]
            elif isinstance(value, str):
                attribute.s = value.encode()
            elif isinstance(value, list):
                attribute.list.i.extend(value)
            else:
                setattr(attribute, {bool: "b", int: "i", float: "f"}[type(value)], value)
        return str(node.name)

    def constant(self, values: Array) -> str:
        name = self.op("Const", T=None, dtype=values.dtype.name)
        tensor = self.definition.node[-1].attr["value"].tensor
        tensor.dtype, tensor.tensor_content = TYPES[values.dtype.name], values.tobytes()
        for size in values.shape:
            tensor.tensor_shape.dim.add(size=size)
        return name

    def input(self, name: str, values: Array) -> str:
        np.save(f"{self.name}.{name}.npy", np.ascontiguousarray(values))
        return self.op("Placeholder", name=name, T=None, dtype=values.dtype.name)

    def save(self, result: str, dtype: str = "float32") -> None:
        self.op("Identity", result, name="result", T=dtype)
        Path(f"{self.name}.pb").write_bytes(self.definition.SerializeToString())


def integers(values: Any) -> Array:
    return np.array(values, "int32")
