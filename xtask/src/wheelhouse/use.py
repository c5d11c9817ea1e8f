"""Runs the native code of each project of requirements.txt for which loongsmith's own table has no check."""

import os

import bitarray
import frozenlist
import markupsafe._speedups
import msgpack._cmsgpack
import multidict._multidict
import psutil
import regex
import rpds
import ujson  # type: ignore[import-untyped]
import wrapt._wrappers

assert bitarray.bitarray("0110" * 100).count() == 200
assert frozenlist.FrozenList is not frozenlist.PyFrozenList and frozenlist.FrozenList([1, 2]).index(2) == 1
assert markupsafe._speedups._escape_inner("<龙") == "&lt;龙"
assert msgpack._cmsgpack.Packer().pack([1, "a"]) == b"\x92\x01\xa1a"
assert multidict._multidict.CIMultiDict([("A", 1), ("a", 2)]).getall("a") == [1, 2]
assert set(psutil.Process().cpu_affinity()) == os.sched_getaffinity(0)
assert regex.findall(r"\p{Han}+", "a龙芯b") == ["龙芯"]
assert rpds.HashTrieMap({"a": 1}).insert("b", 2)["b"] == 2
assert ujson.loads(ujson.dumps([0.1, 1e300])) == [0.1, 1e300]
assert wrapt._wrappers.ObjectProxy(40) + 2 == 42
print("the native code runs")
