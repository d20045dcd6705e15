"""The probes of one file. It takes what it needs as it starts, since tests may replace any of it."""
import copy
import decimal
import enum
import numbers
import os
import sys

write, innermost = os.write, sys._getframe
counts, written, state = {}, set(), {}


def start(folder):
    state["hits"] = os.open(folder + "/hits", os.O_WRONLY | os.O_APPEND)
    switches = os.open(folder + "/on", os.O_RDONLY)
    state["on"] = {int(n) for n in os.read(switches, 1 << 16).split(b",") if n}
    os.close(switches)


def probe(n):
    count = counts.get(n, 0)
    if count <= SAMPLES:  # noqa: F821
        counts[n], files, frame = count + 1, set(), innermost(1)
        while frame and count < SAMPLES:  # noqa: F821
            files.add(frame.f_code.co_filename)
            if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
                files.clear()  # what runs on import serves any test
                break
            frame = frame.f_back
        line = "\t".join([str(n)] + sorted(f for f in files if "-packages/" not in f))
        if line not in written:
            written.add(line)
            write(state["hits"], (line + "\n").encode("utf-8", "replace"))
    return n in state["on"]


def result(n, value):
    if probe(n):
        other = 1 if value is None else alter(value, 4)
        if other is value and not callable(value):  # it passes for one of its type, and equals none
            other = type("Other", (), {"__class__": type(value)})()
        if other is not value:
            probe(n + 1)
        return other
    if probe(n + 3) and value and state.setdefault("first", value) != value:
        return state["first"]
    return None if probe(n + 2) else value


def alter(value, depth):
    """Returns another value of the same type, or else the same object."""
    kind = type(value)
    try:
        if depth == 0 or callable(value) or isinstance(value, type(sys)):
            return value
        if kind is bool:
            return not value
        if isinstance(value, enum.Enum):
            return next(member for member in kind if member is not value)
        if isinstance(value, (numbers.Real, decimal.Decimal)):
            return kind(2 * value + 1 if value >= 0 else 1)
        if isinstance(value, (str, bytes, bytearray)):
            return kind("gateloop" if isinstance(value, str) else b"gateloop")
        if isinstance(value, dict):
            other = copy.copy(value)
            for key, item in value.items():
                other[key] = other["gateloop"] = alter(item, depth - 1)
            other.setdefault("gateloop", 1)
            return other
        if isinstance(value, tuple) and value:
            items = [alter(item, depth - 1) for item in value]
            if all(new is old for new, old in zip(items, value)):
                return value
            return kind._make(items) if hasattr(kind, "_make") else kind(items)
        if isinstance(value, (list, tuple, set, frozenset)):
            items = [alter(item, depth - 1) for item in value]
            return kind(items + [alter(items[0], depth - 1) if items else 1])
        if hasattr(value, "__dict__"):
            fields = {name: alter(item, depth - 1) for name, item in vars(value).items()}
            if any(item is not vars(value)[name] for name, item in fields.items()):
                other = copy.copy(value)
                vars(other).update(fields)
                return other
    except Exception:
        pass
    return value
