"""Keeps compiled code in Gateloop's caches, each with its whole source.

Python's own files of bytecode go by the source's path, size and second of modification, which two trees may share.
This takes what it needs as it starts, since tests may replace any of it.

PYTEST_DONT_REWRITE
"""
import os
import sys
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader
from _imp import _fix_co_filename, source_hash
from _io import FileIO
from marshal import dumps, loads
from posix import getpid, replace

_FOLDER, _TREE = os.environ.get("GATELOOP_BYTECODE"), os.environ.get("GATELOOP_TREE", "") + "/"


def _kept(path, source, compiler, build):
    """Returns the code that build gives for source. compiler tells apart the ways of building it."""
    if path.startswith(_TREE):
        name = path[len(_TREE) :]
    elif "-packages/" in path:
        name = path
    else:
        return build()
    filters = getattr(sys.modules.get("warnings"), "filters", ())
    strictness = any(rule[0] == "error" for rule in filters) and filters  # the compiler's warnings may then fail
    file = _FOLDER + "/" + source_hash(0, repr((name, compiler, MAGIC_NUMBER, sys.flags.optimize, strictness)).encode()).hex()
    try:
        with FileIO(file) as kept:
            kept_source, code = loads(kept.readall())
        if kept_source == source:
            _fix_co_filename(code, path)
            return code
    except (OSError, EOFError, ValueError, TypeError):
        pass
    code, unfinished = build(), "%s.%d" % (file, getpid())
    try:
        with FileIO(unfinished, "x") as kept:
            kept.write(dumps((source, code)))
        replace(unfinished, file)
    except OSError:  # it is only compiled again
        pass
    return code


def _keep_imports():
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(self, data, path, *name, **options):
        def build():
            return compile_source(self, data, path, *name, **options)

        is_plain = isinstance(data, bytes) and isinstance(path, str) and options.get("_optimize", -1) == -1
        return _kept(path, data, "import", build) if is_plain else build()

    SourceFileLoader.source_to_code = source_to_code


def keep_rewritten_tests():
    """Does the same for the modules whose assertions pytest rewrites."""
    rewrite = sys.modules.get("_pytest.assertion.rewrite")
    original = getattr(rewrite, "_rewrite_test", None)
    if not _FOLDER or original is None or original.__module__ == __name__:
        return
    if rewrite.__file__.startswith(_TREE) and "-packages/" not in rewrite.__file__:  # the change may be to pytest itself
        return

    def rewrite_test(path, config):
        with FileIO(str(path)) as file:
            source = file.readall()
        compiler = sys.modules["_pytest"].__version__, config.getini("enable_assertion_pass_hook")
        return os.stat(path), _kept(str(path), source, compiler, lambda: original(path, config)[1])

    rewrite._rewrite_test = rewrite_test


if _FOLDER:
    _keep_imports()
