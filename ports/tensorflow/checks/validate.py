"""validate.py CHECK [MODULE]: compares one kind of TensorFlow's work with NumPy's integer arithmetic.

The operands are small whole numbers, so every order of summing gives the same, exact result. Their odd sizes
leave a remainder after any vector width.
"""

import importlib
import sys
from typing import Any

for first in sys.argv[2:]:
    importlib.import_module(first)
tf = importlib.import_module("tensorflow")
numpy = importlib.import_module("numpy")
GENERATOR = numpy.random.default_rng(0)


def whole(*shape: int) -> Any:
    return GENERATOR.integers(-3, 4, shape)


def same(actual: Any, expected: Any) -> None:
    numpy.testing.assert_array_equal(tf.cast(actual, tf.float64).numpy(), expected.astype(float), strict=True)


def imports() -> None:
    assert tf.__version__ == "2.21.0", tf.__version__
    # An error crosses from one extension to another, as it does when their C++ runtimes are kept apart.
    try:
        tf.matmul([[1.0, 2.0]], [[1.0, 2.0]])
    except tf.errors.InvalidArgumentError:
        same(tf.keras.layers.ReLU()(tf.constant([-1.0, 2.0])), numpy.array([0, 2]))
    else:
        raise AssertionError("matrices that do not fit were multiplied")


def matmul() -> None:
    left, right = whole(67, 131), whole(131, 45)
    for kind in (tf.float32, tf.float64, tf.int32):
        same(tf.matmul(tf.cast(left, kind), tf.cast(right, kind)), left @ right)
        same(tf.matmul(tf.cast(left.T, kind), tf.cast(right, kind), transpose_a=True), left @ right)


def convolution() -> None:
    for depth in (3, 8, 19):
        images, kernel = whole(2, 17, 21, depth), whole(3, 3, depth, 13)
        padded = numpy.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
        for padding, seen in [("VALID", images), ("SAME", padded)]:
            windows = numpy.lib.stride_tricks.sliding_window_view(seen, (3, 3), axis=(1, 2))
            expected = numpy.einsum("nyxcij,ijco->nyxo", windows, kernel)
            for stride in (1, 2):
                actual = tf.nn.conv2d(
                    tf.cast(images, tf.float32), tf.cast(kernel, tf.float32), stride, padding
                )
                same(actual, expected[:, ::stride, ::stride])


def sparse_bf16() -> None:
    # BF16 holds whole numbers up to 256, and no sum here can pass 27 * 9.
    left, right = whole(70, 27) * (whole(70, 27) > 1), whole(27, 133)
    a, b = tf.cast(left, tf.bfloat16), tf.cast(right, tf.bfloat16)
    same(tf.raw_ops.SparseMatMul(a=a, b=b, a_is_sparse=True), left @ right)
    same(tf.raw_ops.SparseMatMul(a=tf.cast(a, tf.float32), b=b, a_is_sparse=True), left @ right)
    same(tf.sparse.sparse_dense_matmul(tf.sparse.from_dense(a), b), left @ right)


{"import": imports, "matmul": matmul, "convolution": convolution, "sparse-bf16": sparse_bf16}[sys.argv[1]]()
