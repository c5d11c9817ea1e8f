"""Does a GPU code object read only the arguments that its metadata declares?

Usage: arguments.py CODE-OBJECT. It prints each read, and fails if one is not declared.

The pointer to the arguments is followed through the disassembly: copies, constant additions, spills to
lanes and to the stack, and calls, which pass the implicit arguments in s[8:9]. Any other use of it is a
failure, so nothing goes unseen. Only its low half is followed, since that holds the offset.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from typing import NamedTuple


class Fact(NamedTuple):
    """What a register may hold: a `pointer` into the arguments, a `code` address, a `number`, or `unknown`."""

    kind: str
    value: int = 0
    lane: int | None = None


class Argument(NamedTuple):
    offset: int
    size: int
    kind: str


@dataclass
class Instruction:
    address: int
    opcode: str
    operands: list[str]
    modifiers: str

    def __str__(self) -> str:
        return f"{self.address:#x} {self.opcode} {', '.join(self.operands)}"


@dataclass
class Seen:
    reads: set[tuple[int, int]] = field(default_factory=set)
    # What is called, and the offset into the arguments that it is given.
    calls: set[tuple[Fact, int | None]] = field(default_factory=set)


class Refusal(Exception):
    pass


Value = frozenset[Fact]
State = dict[str, Value]

UNKNOWN: Value = frozenset([Fact("unknown")])
WIDTHS = {"byte": 1, "short": 2, "dword": 4, "b32": 4, "b64": 8, "b96": 12, "b128": 16, "8": 1, "16": 2}
# The first four user registers of a kernel, as sizes in the order of the descriptor's bits.
BEFORE_ARGUMENTS = (4, 2, 2)
CALLER_SAVED = {f"s{number}" for number in range(32)} | {f"v{number}" for number in range(40)}
WRITES_NOTHING = re.compile(r"s_cmp|s_bitcmp|s_setpc|ds_write|ds_store|.*_store_")
WRITES_TWO = re.compile(r"v_(add|sub)\w*_u32|v_mad_[iu]64|v_div_scale")


def tool(*words: str) -> str:
    return subprocess.run([f"{words[0]}-22", *words[1:]], check=True, capture_output=True, text=True).stdout


def functions(path: str) -> dict[str, list[Instruction]]:
    found: dict[str, list[Instruction]] = {}
    for line in tool("llvm-objdump", "-d", path).splitlines():
        if label := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
            body = found.setdefault(label[1], [])
        elif code := re.match(r"\t(\S+) *(.*?) *// ([0-9A-F]+):", line):
            *operands, last = code[2].split(", ")
            last, _, modifiers = last.partition(" ")
            body.append(Instruction(int(code[3], 16), code[1], [*operands, last], modifiers))
    return found


def kernels(path: str) -> dict[str, list[Argument]]:
    found = {}
    for entry in re.split(r"^  - ", tool("llvm-readelf", "--notes", path), flags=re.MULTILINE):
        if name := re.search(r"^    \.name: +(\S+)", entry, re.MULTILINE):
            fields = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+).*?\.value_kind: +(\S+)", entry, re.DOTALL)
            found[name[1]] = [Argument(int(offset), int(size), kind) for offset, size, kind in fields]
    return found


def pointer_register(path: str, kernel: str) -> str | None:
    symbols = [line.split() for line in tool("llvm-nm", path).splitlines()]
    address = next(int(words[0], 16) for words in symbols if words[-1] == f"{kernel}.kd")
    # A descriptor is in the first segment, whose addresses are offsets in the file.
    with open(path, "rb") as file:
        enabled = file.read()[address + 56]
    before = sum(size for bit, size in enumerate(BEFORE_ARGUMENTS) if enabled >> bit & 1)
    return f"s{before}" if enabled & 8 else None


def registers(operand: str) -> list[str]:
    if span := re.search(r"\b([sv])\[(\d+):(\d+)\]", operand):
        return [f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1)]
    return re.findall(r"\b[sv]\d+\b", operand)


def values(state: State, operand: str) -> list[Value]:
    if re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", operand):
        return [frozenset([Fact("number", int(operand, 0))])]
    return [state.get(name, UNKNOWN) for name in registers(operand)] or [UNKNOWN]


def pointers(value: Value) -> list[int]:
    return [fact.value for fact in value if fact.kind == "pointer" and fact.lane is None]


def add(left: Value, right: Value) -> Value:
    if pointers(right):
        left, right = right, left
    if not pointers(left):
        (one, *others), (more, *rest) = left, right
        is_address = (one.kind, more.kind) == ("code", "number") and not others and not rest
        return frozenset([Fact("code", (one.value + more.value) % 2**32)]) if is_address else UNKNOWN
    if any(fact.kind != "number" for fact in right) or max(map(abs, pointers(left))) > 4096:
        raise Refusal("an offset into the arguments is not constant")
    return frozenset(Fact("pointer", offset + fact.value) for offset in pointers(left) for fact in right)


def width(opcode: str) -> int:
    size = re.search(r"(byte|short|dword|b32|b64|b96|b128|8|16)(?:x(\d+))?(_d16\w*)?$", opcode)
    if not size:
        raise Refusal("the width of this load is not known")
    return WIDTHS[size[1]] * int(size[2] or 1)


def step(instruction: Instruction, state: State, seen: Seen) -> None:
    opcode, operands = instruction.opcode, instruction.operands
    given = [values(state, operand) for operand in operands]
    low = [value[0] for value in given]
    targets, results = registers(operands[0]), list[Value]()
    offset = int(match[1], 0) if (match := re.search(r"offset:(\S+)", instruction.modifiers)) else 0
    slot = f"{operands[-1]}+{offset}"
    if re.match(r"[sv]_movk?_|v_readfirstlane", opcode):
        results = given[1]
    elif re.match(r"s_add_[iu]32|v_add(_co|_nc)?_u32", opcode):
        # The second of four operands takes the carry.
        targets += registers(operands[1]) if len(operands) == 4 else []
        results = [add(low[-2], low[-1])]
    elif opcode == "v_writelane_b32" and not operands[2].isdigit() and not pointers(low[1]):
        results = [low[0] | UNKNOWN]
    elif opcode == "v_writelane_b32" and operands[2].isdigit():
        lane = int(operands[2])
        kept = {fact for fact in low[0] if fact.lane not in (None, lane)}
        results = [frozenset(kept | {fact._replace(lane=lane) for fact in low[1]})]
    elif opcode == "v_readlane_b32" and operands[2].isdigit() and not pointers(low[1]):
        spilled = frozenset(fact._replace(lane=None) for fact in low[1] if fact.lane == int(operands[2]))
        results = [spilled or UNKNOWN]
    elif opcode == "buffer_store_dword" and operands[1] == "off":
        targets, results = [slot], given[0]
    elif opcode == "buffer_load_dword" and operands[1] == "off":
        results = [state.get(slot, UNKNOWN)]
    elif re.match(r"(s|flat|global)_load_", opcode):
        if opcode.startswith("s_") and all(fact.kind == "number" for fact in low[1]):
            raise Refusal("it reads from a constant address, as if the arguments were at 0")
        more = [value for operand, value in zip(operands[2:], low[2:]) if operand not in ("off", "null")]
        address = add(low[1], more[0]) if more else low[1]
        seen.reads.update((start + offset, width(opcode)) for start in pointers(address))
    elif opcode == "s_getpc_b64":
        results = [frozenset([Fact("code", instruction.address + 4)])]
    elif opcode == "s_swappc_b64" or (opcode == "s_setpc_b64" and operands != ["s[30:31]"]):
        starts: list[int | None] = [None, *pointers(state.get("s8", UNKNOWN))]
        seen.calls.update((callee, start) for callee in low[-1] for start in starts)
        # The compiler knows which of these the callee leaves alone, and may go on using them.
        targets = list(CALLER_SAVED)
        results = [state.get(name, UNKNOWN) | UNKNOWN for name in targets]
    else:
        written = 0 if WRITES_NOTHING.match(opcode) else 2 if WRITES_TWO.match(opcode) and len(low) > 3 else 1
        # These read their first operand too.
        sources = given if re.match(r"s_(addk|mulk|cmov|bitset)|v_f?mac", opcode) else given[written:]
        if any(pointers(value) for operand in sources for value in operand):
            raise Refusal("the pointer to the arguments goes where it cannot be followed")
        targets = [name for operand in operands[:written] for name in registers(operand)]
    for index, name in enumerate(targets):
        state[name] = results[index] if index < len(results) else UNKNOWN


def successors(instruction: Instruction, following: int) -> list[int]:
    if re.match(r"s_c?branch", instruction.opcode):
        words = (int(instruction.operands[0]) + 0x8000) % 0x10000 - 0x8000
        target = instruction.address + 4 + 4 * words
        return [target] if instruction.opcode == "s_branch" else [target, following]
    return [] if instruction.opcode in ("s_endpgm", "s_setpc_b64") else [following]


def follow(body: list[Instruction], register: str | None, start: int | None) -> Seen:
    """What one function does when `register` points `start` bytes into the arguments."""
    index = {instruction.address: at for at, instruction in enumerate(body)}
    first: State = {register: frozenset([Fact("pointer", start)])} if register and start is not None else {}
    before, waiting, seen = {0: first}, {0}, Seen()
    while waiting:
        at = min(waiting)
        waiting.remove(at)
        state = dict(before[at])
        try:
            step(body[at], state, seen)
        except Refusal as refusal:
            raise Refusal(f"{body[at]}: {refusal}") from None
        state = {name: value for name, value in state.items() if value != UNKNOWN}
        following = body[at + 1].address if at + 1 < len(body) else -1
        for then in (index[address] for address in successors(body[at], following) if address >= 0):
            old = before.get(then, state)
            joined = {name: old.get(name, UNKNOWN) | state.get(name, UNKNOWN) for name in old | state}
            if before.get(then) != joined:
                before[then] = joined
                waiting.add(then)
    return seen


def judge(read: tuple[int, int], arguments: list[Argument]) -> list[str]:
    """The kinds of the arguments that a read covers. Part of an implicit one means another layout."""
    start, end = read[0], sum(read)
    touched = [one for one in arguments if one.offset < end and start < one.offset + one.size]
    covered = sum(min(end, one.offset + one.size) - max(start, one.offset) for one in touched)
    if covered != read[1] or any(one.kind == "hidden_none" for one in touched):
        raise Refusal(f"it reads bytes {start} to {end - 1}, which the metadata does not declare")
    for one in touched:
        if one.kind.startswith("hidden_") and (one.offset < start or end < one.offset + one.size):
            raise Refusal(f"it reads bytes {start} to {end - 1}, which are a piece of {one.kind}")
    return [one.kind for one in touched]


def main(path: str) -> None:
    code, declared = functions(path), kernels(path)
    if not declared:
        raise Refusal("it has no kernel")
    callable_at = {body[0].address: body for name, body in code.items() if name not in declared}
    for kernel, arguments in declared.items():
        seen = follow(code[kernel], pointer_register(path, kernel), 0)
        done: set[tuple[Fact, int | None]] = set()
        while waiting := seen.calls - done:
            callee, start = waiting.pop()
            done.add((callee, start))
            # A call through a pointer may reach any function.
            is_known = callee.kind == "code" and callee.value in callable_at
            for body in [callable_at[callee.value]] if is_known else callable_at.values():
                more = follow(body, "s8", start)
                seen.reads |= more.reads
                seen.calls |= more.calls
        if not seen.reads:
            raise Refusal(f"no read of any argument was found in {kernel}")
        for read in sorted(seen.reads):
            print(f"{kernel}: {read[1]} bytes at {read[0]}: {' '.join(judge(read, arguments))}")


try:
    main(sys.argv[1])
except Refusal as refusal:
    sys.exit(f"{sys.argv[1]}: {refusal}")
