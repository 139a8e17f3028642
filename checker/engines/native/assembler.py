"""Writes LLVM IR as text, with Python operators and `with` blocks for control flow.

Text, because building llvmlite.ir objects costs more than compiling a small model. Every integer is
an i64, and variables live in allocas that LLVM turns into registers.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

WORD = 64
ONES = (1 << WORD) - 1
UNROLL = 8
# A word of each library, by which another thread tells its functions to give up.
STOP_FLAG = "stop_flag"


def _operator(opcode: str, neutral: int, swap: bool = False) -> Callable[["Reg", "Int"], "Reg"]:
    def apply(self: "Reg", other: "Int") -> "Reg":
        if other == neutral and not (swap and opcode in ("sub", "shl", "lshr")) and self.type == "i64":
            return self
        left, right = (other, self) if swap else (self, other)
        return self.code.value(f"{opcode} {self.type} {_text(left)}, {_text(right)}", self.type)

    return apply


class Reg:
    __slots__ = ("code", "name", "type")

    def __init__(self, code: "Code", name: str, type: str) -> None:
        self.code, self.name, self.type = code, name, type

    __add__, __radd__ = _operator("add", 0), _operator("add", 0, swap=True)
    __sub__, __rsub__ = _operator("sub", 0), _operator("sub", 0, swap=True)
    __mul__, __rmul__ = _operator("mul", 1), _operator("mul", 1, swap=True)
    __and__, __rand__ = _operator("and", ONES), _operator("and", ONES, swap=True)
    __or__, __ror__ = _operator("or", 0), _operator("or", 0, swap=True)
    __xor__, __rxor__ = _operator("xor", 0), _operator("xor", 0, swap=True)
    __lshift__, __rlshift__ = _operator("shl", 0), _operator("shl", 0, swap=True)
    __rshift__, __rrshift__ = _operator("lshr", 0), _operator("lshr", 0, swap=True)
    __floordiv__, __mod__ = _operator("udiv", 1), _operator("urem", 0)

    def __invert__(self) -> "Reg":
        return self ^ -1


Int = Reg | int


def _text(value: Int) -> str:
    if isinstance(value, Reg):
        return value.name
    return str((value + (1 << 63) & ONES) - (1 << 63))


def hash_of(words: Sequence[Reg]) -> Reg:
    mixed = words[0] * 0x9E3779B97F4A7C15
    for word in words[1:]:
        mixed = (mixed ^ mixed >> 32 ^ word) * 0xD6E8FEB86659FD93
    return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9


class Array:
    """Memory holding unsigned integers of one width."""

    def __init__(self, pointer: Reg, bits: int = WORD) -> None:
        self.pointer, self._code, self._bits = pointer, pointer.code, bits

    def at(self, index: Int) -> "Array":
        if index == 0:
            return self
        address = f"getelementptr inbounds i{self._bits}, ptr {self.pointer.name}, i64 {_text(index)}"
        return Array(self._code.value(address, "ptr"), self._bits)

    def __getitem__(self, index: Int) -> Reg:
        return self.load(index)

    def __setitem__(self, index: Int, value: Int) -> None:
        self.store(index, value)

    def load(self, index: Int, shared: bool = False) -> Reg:
        """A `shared` load sees everything that was written before the matching store."""
        prefix, suffix = ("atomic ", f" acquire, align {self._bits // 8}") if shared else ("", "")
        value = self._code.value(f"load {prefix}i{self._bits}, ptr {self.at(index).pointer.name}{suffix}")
        return value if self._bits == WORD else self._code.value(f"zext i{self._bits} {value.name} to i64")

    def store(self, index: Int, value: Int, shared: bool = False) -> None:
        prefix, suffix = ("atomic ", f" release, align {self._bits // 8}") if shared else ("", "")
        if self._bits != WORD:
            value = self._code.value(f"trunc i64 {_text(value)} to i{self._bits}")
        self._code.line(f"store {prefix}i{self._bits} {_text(value)}, ptr {self.at(index).pointer.name}{suffix}")

    def or_else(self, other: "Array", index: Int) -> "Array":
        """From the index on, or the other array if this one is null."""
        code, name = self._code, self.pointer.name
        part = code.value(f"getelementptr i{self._bits}, ptr {name}, i64 {_text(index)}", "ptr")
        return Array(code.select(code.value(f"icmp eq ptr {name}, null", "i1"), other.pointer, part, "ptr"), self._bits)

    def read(self, count: int) -> list[Reg]:
        return [self[index] for index in range(count)]

    def write(self, values: Sequence[Int]) -> None:
        for index, value in enumerate(values):
            self[index] = value

    def prefetch(self, index: Int) -> None:
        self._code.line(f"call void @llvm.prefetch.p0(ptr {self.at(index).pointer.name}, i32 0, i32 3, i32 1)")


class Cell:
    """A variable."""

    def __init__(self, memory: Array) -> None:
        self._memory = memory

    @property
    def value(self) -> Reg:
        return self._memory[0]

    @value.setter
    def value(self, value: Int) -> None:
        self._memory[0] = value


class Code:
    """One function. It takes pointers (`p`) and integers (`i`), and returns an integer."""

    def __init__(self, name: str, signature: str, *, exported: bool = False, inline: bool = False) -> None:
        self.name, self.signature, self.exported = name, signature, exported
        self._attribute = "alwaysinline" if inline else "noinline"
        self._numbers = itertools.count()
        self._allocas: list[str] = []
        self._lines: list[str] = []
        self._constants: dict[tuple[int, ...], str] = {}
        self.arguments = [Reg(self, f"%a{n}", "ptr" if kind == "p" else "i64") for n, kind in enumerate(signature)]

    def __str__(self) -> str:
        arguments = ", ".join(f"{argument.type} {argument.name}" for argument in self.arguments)
        linkage = "" if self.exported else "internal "
        head = f"define {linkage}i64 @{self.name}({arguments}) nounwind {self._attribute} {{"
        tables = (
            f"{name} = private constant [{len(words)} x i64] [{', '.join(f'i64 {_text(word)}' for word in words)}]"
            for words, name in self._constants.items()
        )
        return "\n".join([*tables, head, *self._allocas, *self._lines, "ret i64 0", "}"])

    @property
    def null(self) -> Array:
        return Array(Reg(self, "null", "ptr"))

    def line(self, text: str) -> None:
        self._lines.append(text)

    def value(self, instruction: str, type: str = "i64") -> Reg:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return Reg(self, name, type)

    def array(self, words: int) -> Array:
        name = f"%m{next(self._numbers)}"
        self._allocas.append(f"{name} = alloca [{words} x i64]" if words > 1 else f"{name} = alloca i64")
        return Array(Reg(self, name, "ptr"))

    def constants(self, words: Sequence[int]) -> Array:
        name = self._constants.setdefault(tuple(words), f"@{self.name}.{len(self._constants)}")
        return Array(Reg(self, name, "ptr"))

    def cell(self, start: Int) -> Cell:
        cell = Cell(self.array(1))
        cell.value = start
        return cell

    def compare(self, predicate: str, left: Int, right: Int) -> Reg:
        return self.value(f"icmp {predicate} i64 {_text(left)}, {_text(right)}", "i1")

    def equal(self, left: Int, right: Int) -> Reg:
        return self.compare("eq", left, right)

    def below(self, left: Int, right: Int) -> Reg:
        return self.compare("ult", left, right)

    def nonzero(self, value: Int) -> Reg:
        return self.compare("ne", value, 0)

    def differ(self, left: Sequence[Int], right: Sequence[Int]) -> Reg:
        difference: Int = 0
        for one, other in zip(left, right, strict=True):
            difference |= one ^ other
        return self.nonzero(difference)

    def is_stopped(self) -> Reg:
        return self.nonzero(Array(Reg(self, f"@{STOP_FLAG}", "ptr")).load(0, shared=True))

    def lowest_bit(self, value: Reg) -> Reg:
        return self.value(f"call i64 @llvm.cttz.i64(i64 {value.name}, i1 false)")

    def count_bits(self, value: Reg) -> Reg:
        return self.value(f"call i64 @llvm.ctpop.i64(i64 {value.name})")

    def widen(self, flag: Reg) -> Reg:
        return self.value(f"zext i1 {flag.name} to i64")

    def select(self, flag: Reg, then: Int, otherwise: Int, type: str = "i64") -> Reg:
        return self.value(f"select i1 {flag.name}, {type} {_text(then)}, {type} {_text(otherwise)}", type)

    def signed(self, opcode: str, left: Int, right: Int) -> Reg:
        return self.value(f"{opcode} i64 {_text(left)}, {_text(right)}")

    def call(self, callee: "Code", *arguments: Int | Array) -> Reg:
        typed = (
            f"ptr {value.pointer.name}" if isinstance(value, Array) else f"i64 {_text(value)}" for value in arguments
        )
        return self.value(f"call i64 @{callee.name}({', '.join(typed)})")

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        self._lines.append(f"br label %{label}\n{label}:")

    def jump(self, label: str) -> None:
        self._lines.append(f"br label %{label}\n{self.label()}:")

    def jump_if(self, flag: Reg, label: str) -> None:
        onward = self.label()
        self._lines.append(f"br i1 {flag.name}, label %{label}, label %{onward}\n{onward}:")

    def give(self, value: Int) -> None:
        self._lines.append(f"ret i64 {_text(value)}\n{self.label()}:")

    @contextmanager
    def block(self) -> Iterator[str]:
        """Yields the label of its own end."""
        end = self.label()
        yield end
        self.place(end)

    @contextmanager
    def when(self, flag: Reg) -> Iterator[None]:
        then, end = self.label(), self.label()
        self._lines.append(f"br i1 {flag.name}, label %{then}, label %{end}\n{then}:")
        yield
        self.place(end)

    @contextmanager
    def forever(self) -> Iterator[str]:
        """Yields the label that leaves the loop."""
        top = self.label()
        with self.block() as end:
            self.place(top)
            yield end
            self.jump(top)

    @contextmanager
    def count(self, start: Int, stop: Int) -> Iterator[Int]:
        if isinstance(start, int) and stop == start + 1:
            yield start
            return
        counter = self.cell(start)
        with self.forever() as end:
            current = counter.value
            self.jump_if(self.compare("sge", current, stop), end)
            yield current
            counter.value = current + 1

    def each(self, extents: Sequence[int], limit: int = UNROLL**2) -> Iterator[tuple[Int, ...]]:
        """Every index of an array: written out if there are few, otherwise as loops."""
        if not extents or math.prod(extents) <= limit:
            yield from itertools.product(*map(range, extents))
            return
        with self.count(0, extents[0]) as first:
            for rest in self.each(extents[1:], limit):
                yield (first, *rest)
