"""Imports the packages in every order, each order in a process of its own, and then uses them all.

Two copies of the C++ runtime that see each other's symbols fail only in some orders, and mostly once they throw.
"""

import importlib
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def use(name: str, module: Any) -> None:
    if name == "numpy":
        assert module.fft.fft([1, 1]).tolist() == [2, 0]
    elif name == "h5py":
        with module.File("memory", "w", driver="core", backing_store=False) as file:
            assert file.create_dataset("a", data=[3, 4])[1] == 4
    elif name == "ml_dtypes":
        assert str(module.bfloat16(1.5)) == "1.5"
    elif name == "optree":
        try:
            module.tree_unflatten(module.tree_structure([1, 2]), [1])
        except ValueError:
            return
        raise AssertionError("optree did not throw")
    else:
        assert name == "grpc", name
        module.server(ThreadPoolExecutor(1)).stop(None)


def record(verdict: str, order: list[str]) -> None:
    with open(os.environ["RESULTS"], "a", encoding="utf-8") as results:
        print(verdict, ",".join(order), file=results)


def go_on(order: list[str]) -> None:
    """Orders that begin alike share those imports, through a fork."""
    rest = [name for name in sys.argv[1:] if name not in order]
    if not rest:
        for name in order:
            use(name, sys.modules[name])
    for name in rest:
        if child := os.fork():
            if os.waitpid(child, 0)[1] != 0:
                record("fail", [*order, name])
            elif len(rest) == 1:
                record("pass", [*order, name])
            continue
        try:
            importlib.import_module(name)
            go_on([*order, name])
        except Exception:
            traceback.print_exc()
            os._exit(1)
        # The last process of an order ends as a program does, through each library's destructors.
        if len(rest) == 1:
            sys.exit(0)
        os._exit(0)


go_on([])
