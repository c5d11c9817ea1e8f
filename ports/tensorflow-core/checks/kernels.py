"""kernels.py KIND: small graphs, at sizes that reach the vector loops and their edges.

The products are of small whole numbers, so their results are exact in any order of adding.
"""

from __future__ import annotations

import sys
from itertools import product

import numpy as np
from graph import Array, Graph, integers

RANDOM = np.random.default_rng(1)


def whole(*shape: int) -> Array:
    return RANDOM.integers(-8, 9, shape).astype("float32")


def matmul() -> None:
    shapes = [(1, 1, 1), (1, 67, 35), (35, 67, 1), (7, 5, 3), (24, 16, 8), (31, 33, 47), (130, 301, 257)]
    for (rows, depth, columns), flip in product(shapes, (False, True)):
        graph = Graph(f"matmul-{rows}x{depth}x{columns}{'-transposed' * flip}")
        a, b = whole(rows, depth), whole(depth, columns)
        inputs = graph.input("a", a.T if flip else a), graph.input("b", b.T if flip else b)
        graph.save(graph.op("MatMul", *inputs, transpose_a=flip, transpose_b=flip))


def conv2d() -> None:
    for side, channels, window, filters, stride, dilation, padding in [
        (16, 64, 3, 64, 1, 1, "SAME"),
        (9, 3, 3, 31, 1, 1, "SAME"),
        (23, 3, 7, 17, 2, 1, "SAME"),
        (11, 21, 1, 49, 1, 1, "VALID"),
        (13, 9, 1, 5, 2, 1, "VALID"),
        (12, 17, 3, 25, 1, 2, "VALID"),
        (5, 8, 5, 1, 1, 1, "VALID"),
    ]:
        graph = Graph(f"conv2d-{side}x{channels}-{window}x{filters}")
        a = graph.input("a", whole(2, side, side + 1, channels))
        b = graph.input("b", whole(window, window, channels, filters))
        strides, dilations = [1, stride, stride, 1], [1, dilation, dilation, 1]
        graph.save(graph.op("Conv2D", a, b, strides=strides, dilations=dilations, padding=padding))


def sparse_bf16() -> None:
    # The kernel has a loop for exactly 128 columns, and takes the values of a row three at a time.
    shapes = [(3, 5, 7), (33, 65, 128), (70, 131, 303), (129, 64, 16)]
    types = [("bfloat16", "bfloat16"), ("bfloat16", "float32"), ("float32", "bfloat16")]
    for (rows, depth, columns), (left, right) in product(shapes, types):
        graph = Graph(f"sparse-{rows}x{depth}x{columns}-{left}-{right}")
        a = graph.input("a", whole(rows, depth) * (RANDOM.random((rows, depth)) < 0.4))
        b = graph.input("b", whole(depth, columns))
        a, b = (graph.op("Cast", x, T=None, SrcT="float32", DstT=to) for x, to in [(a, left), (b, right)])
        graph.save(graph.op("SparseMatMul", a, b, T=None, Ta=left, Tb=right, a_is_sparse=True))


def vision() -> None:
    """The default kernels that neither the products nor the networks reach."""
    pool = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    axes, half = integers([1, 2]), np.array(0.5, "float32")
    box = integers([0, 1, 2, 3]), integers([1, 5, 6, 17])
    cases: list[tuple[str, list[Array | str], dict[str, object]]] = [
        *((op, [], {}) for op in ["Exp", "LeakyRelu", "Rsqrt", "Sigmoid", "Softmax", "Sqrt", "Tanh"]),
        *((op, [half], {}) for op in ["Maximum", "Minimum", "Mul", "RealDiv", "Sub"]),
        *((op, [axes], {}) for op in ["Max", "Sum"]),
        *((op, [integers([13, 20])], {}) for op in ["ResizeBilinear", "ResizeNearestNeighbor"]),
        ("AvgPool", [], dict(pool)),
        ("ConcatV2", ["a", integers(3)], {"N": 2}),
        ("Pack", ["a"], {"N": 2, "axis": 1}),
        ("Reshape", [integers([-1, 7])], {}),
        ("Slice", [*box], {"Index": "int32"}),
        ("StridedSlice", [*box, integers([1, 2, 1, 3])], {"Index": "int32"}),
        ("Transpose", [integers([0, 3, 1, 2])], {}),
    ]
    for op, inputs, attributes in cases:
        graph = Graph(op)
        a = graph.input("a", RANDOM.uniform(0.1, 2, (2, 7, 9, 21)).astype("float32"))
        if op in ("LeakyRelu", "Sigmoid", "Tanh"):
            a = graph.op("Sub", a, half)
        graph.save(graph.op(op, a, *inputs, name="", **attributes))


def missing() -> None:
    for op, dtype in [("Cos", "float32"), ("Relu", "float64"), ("MatrixInverse", "float32")]:
        graph = Graph(op)
        graph.save(graph.op(op, graph.input("a", np.eye(2, dtype=dtype)), T=dtype), dtype)


{kind.__name__: kind for kind in (matmul, conv2d, sparse_bf16, vision, missing)}[sys.argv[1]]()
