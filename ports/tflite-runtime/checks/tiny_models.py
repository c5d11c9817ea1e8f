"""Writes, for flatc, the four models that upstream's test has TensorFlow's converter make."""

import json
import struct
from pathlib import Path
from typing import Any

Tensor = dict[str, Any]


def tensor(name: str, kind: str, shape: list[int], data: bytes = b"") -> Tensor:
    scaled = {"quantization": {"scale": [1.0], "zero_point": [0]}} if kind in ("UINT8", "INT32") else {}
    return {"name": name, "type": kind, "shape": shape, "data": data, **scaled}


def write(name: str, operator: str, code: int, options: str, operands: list[Tensor], result: Tensor) -> None:
    """A model of one operator. The operands without data are its inputs."""
    inputs = [at for at, operand in enumerate(operands) if not operand["data"]]
    tensors = [{**one, "buffer": at + 1} for at, one in enumerate([*operands, result])]
    # An empty list would be a constant of no bytes.
    buffers = [{}, *({"data": list(data)} if (data := one.pop("data")) else {} for one in tensors)]
    outputs = [len(operands)]
    node = {"inputs": list(range(len(operands))), "outputs": outputs}
    settings = {"builtin_options_type": options, "builtin_options": {}}
    graph = {"tensors": tensors, "inputs": inputs, "outputs": outputs, "operators": [node | settings]}
    codes = [{"deprecated_builtin_code": code, "builtin_code": operator}]
    model = {"version": 3, "operator_codes": codes, "subgraphs": [graph], "buffers": buffers}
    Path(f"{name}.json").write_text(json.dumps(model))


REVERSE = [int(row + column == 3) for row in range(4) for column in range(4)]
for name, kind, letter, bias in [("float", "FLOAT32", "f", "FLOAT32"), ("uint8", "UINT8", "B", "INT32")]:
    operands = [
        tensor("input", kind, [1, 4]),
        tensor("weights", kind, [4, 4], struct.pack(f"<16{letter}", *REVERSE)),
        tensor("bias", bias, [4], bytes(16)),
    ]
    result = tensor("output", kind, [1, 4])
    write(f"permute_{name}", "FULLY_CONNECTED", 9, "FullyConnectedOptions", operands, result)

for name, shape in [("gather_string", [10]), ("gather_string_0d", [])]:
    operands = [tensor("input", "STRING", shape), tensor("indices", "INT64", [3])]
    if shape:
        write(name, "GATHER", 36, "GatherOptions", operands, tensor("output", "STRING", [3]))
    else:
        # The test only needs a string input without dimensions, which GATHER would refuse.
        write(name, "RANK", 110, "RankOptions", operands[:1], tensor("output", "INT32", []))
