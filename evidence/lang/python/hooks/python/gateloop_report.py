"""Reports the results of pytest and unittest to Gateloop, in a file of their own.

PYTEST_DONT_REWRITE
"""
import os
import sys

_HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_NESTED = "GATELOOP_REPORTING"  # set while a runner reports, so that runners which its tests start do not


def _listed(name):
    import json

    try:
        with open(os.path.join(_HERE, name), encoding="utf-8") as listed:
            return set(json.load(listed))
    except FileNotFoundError:
        return set()


def _is_enough(message):
    """Reports whether the run may end at a test that has failed with this message."""
    return "AssertionError" in message and os.path.exists(os.path.join(_HERE, "stop-at-failure"))


class _Selection:
    """The files that a run is narrowed to, and the functions among them. An empty set stands for all."""

    def __init__(self):
        self.files, self.functions = _listed("only.json"), _listed("functions.json")

    def has(self, file, name):
        return file in self.files and (not self.functions or name.partition("[")[0].rpartition("::")[2] in self.functions)

    def needs(self, path):
        """Reports whether a file or a folder must be looked at."""
        return path in self.files or os.path.basename(path) == "__init__.py" or any(file.startswith(path + "/") for file in self.files)


class _Report:
    def __init__(self, root="1"):
        import hashlib
        import json

        self.dumps = json.dumps
        self.sum = hashlib.sha256()
        self.pid = os.getpid()
        self.file = open(os.path.join(_HERE, "out", "%s.events" % os.urandom(6).hex()), "w", encoding="utf-8")
        os.environ[_NESTED] = root

    def write(self, **event):
        if os.getpid() == self.pid:
            line = self.dumps(event) + "\n"
            self.sum.update(line.encode())
            self.file.write(line)
            self.file.flush()

    def test(self, file, line, name, status, message=""):
        if len(message) > 4000:
            message = message[:1000] + "\n...\n" + message[-3000:]
        self.write(file=file, line=line, name=name[:1000], status=status, message=message)

    def close(self, whole):
        if whole:
            self.write(end=True)
        self.file.close()
        os.environ.pop(_NESTED, None)


def _seal(report):
    """Leaves the checksum of what the runner itself has reported."""
    if os.getpid() == report.pid:
        try:
            with open(report.file.name + ".seal", "w", encoding="utf-8") as seal:
                seal.write(report.sum.hexdigest())
        except OSError:  # a test has left a fake file system in place
            pass


def pytest_configure(config):
    if "gateloop_bytecode" in sys.modules:
        sys.modules["gateloop_bytecode"].keep_rewritten_tests()
    is_worker, root = hasattr(config, "workerinput"), str(getattr(config, "rootpath", None) or config.rootdir)
    if _NESTED not in os.environ or is_worker and os.environ[_NESTED] == root:
        _narrow_pytest(config, root)
    if _NESTED not in os.environ and not is_worker and not config.option.help:
        # One failure must hide no others. This runs before pytest's own plugins read their options.
        vars(config.option).update(maxfail=0, stepwise=False, stepwise_skip=False, stepwise_reset=False, continue_on_collection_errors=True)
        config.pluginmanager.register(_Pytest(config, root), "gateloop_session")


def _pytest_place(root, nodeid):
    file, _, name = nodeid.partition("::")
    return os.path.normpath(os.path.join(root, file)), name


def _narrow_pytest(config, root):
    """Keeps pytest from loading other files than those of the selection, and from running other tests."""
    selection = _Selection()

    class Narrowing:
        if hasattr(sys.modules["_pytest"], "version_tuple"):  # from pytest 7

            def pytest_ignore_collect(self, collection_path):
                return None if selection.needs(str(collection_path)) else True

        def pytest_collection_modifyitems(self, items):
            items[:] = [item for item in items if selection.has(*_pytest_place(root, item.nodeid))]

    if selection.files:
        config.pluginmanager.register(Narrowing(), "gateloop_selection")


class _Pytest:
    def __init__(self, config, root):
        self.config = config
        self.root = root
        self.report = self.session = None
        self.open = {}  # node id: [status, message]
        self.finished = 0

    def pytest_sessionstart(self, session):
        self.session = session
        if not self.config.option.collectonly:
            self.report = _Report(self.root)

    def pytest_collectreport(self, report):
        if self.report and not report.passed:
            file, name = _pytest_place(self.root, report.nodeid)
            self.report.test(file, 0, name, "broken" if report.failed else "skipped", self.message(report))

    def pytest_runtest_logreport(self, report):
        if not self.report:
            return
        result = self.open.setdefault(report.nodeid, [None, ""])
        subtest = hasattr(report, "context")
        if result[0] != "failed":
            if report.failed:
                result[:] = "failed", self.message(report)
                if _is_enough(result[1]):
                    self.session.shouldfail = "an assertion has failed"
            elif report.skipped and not subtest:
                result[:] = "skipped", self.message(report)
            elif report.passed and report.when == "call" and not subtest:
                result[0] = "passed"
        if report.when not in ("setup", "call"):
            status, message = self.open.pop(report.nodeid)
            if status:
                file, name = _pytest_place(self.root, report.nodeid)
                self.report.test(file, (report.location[1] or 0) + 1, name, status, message)
                self.finished += 1

    @staticmethod
    def message(report):
        if isinstance(report.longrepr, tuple):
            return str(report.longrepr[2])
        if hasattr(report, "wasxfail"):
            return "expected to fail " + report.wasxfail
        return report.longreprtext

    def pytest_sessionfinish(self, session, exitstatus):
        if self.report:
            self.report.close(int(exitstatus) in (0, 1, 5) and self.finished >= session.testscollected)
            _seal(self.report)
            self.report = None


def _cases(suite):
    try:
        members = list(suite)
    except TypeError:
        return [suite]
    return [case for member in members for case in _cases(member)]


def _place(test):
    """Returns a unittest case's file, line and name. A module that did not load has no name."""
    kind = type(test)
    method = getattr(test, "_testMethodName", None)
    if kind.__module__ == "unittest.loader":
        for folder in sys.path:
            for end in (".py", "/__init__.py"):
                file = os.path.abspath(os.path.join(folder, method.replace(".", "/") + end))
                if os.path.exists(file):
                    return file, 0, ""
        return method, 0, ""
    if method is None or kind.__module__ == "doctest":  # also a fixture that failed: "setUpClass (module.Class)"
        return "", 0, test.id()
    file = os.path.abspath(getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__)
    function = getattr(kind, method, None)
    code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
    line = code.co_firstlineno if code and os.path.abspath(code.co_filename) == file else 0
    return file, line, kind.__name__ + "::" + method


def _watch(result, report):
    """Reports what a unittest result is told."""
    running = {}

    def record(test, status, message):
        test = getattr(test, "test_case", test)  # of a subtest
        if id(test) not in running:
            file, line, name = _place(test)
            report.test(file, line, name, status, message)
        elif running[id(test)][0] != "failed":
            running[id(test)] = status, message

    def failure(test, error):
        message = result._exc_info_to_string(error, test)
        record(test, "failed", message)
        if _is_enough(message):
            result.stop()

    def start(test):
        running[id(test)] = "passed", ""

    def stop(test):
        if id(test) in running:
            status, message = running.pop(id(test))
            file, line, name = _place(test)
            report.test(file, line, name, "broken" if status == "failed" and not name else status, message)

    def listen(name, listener):
        original = getattr(result, name)

        def both(*args):
            listener(*args)
            return original(*args)

        setattr(result, name, both)

    listen("startTest", start)
    listen("stopTest", stop)
    listen("addError", failure)
    listen("addFailure", failure)
    listen("addSubTest", lambda test, _, error: error and failure(test, error))
    listen("addSkip", lambda test, reason: hasattr(test, "test_case") or record(test, "skipped", str(reason)))
    listen("addExpectedFailure", lambda test, _: record(test, "skipped", "expected to fail"))
    listen("addUnexpectedSuccess", lambda test: record(test, "failed", "passed, but was expected to fail"))
    return result


def _patch_unittest(module):
    original = module.TextTestRunner.run

    def run(self, test):
        if _NESTED in os.environ:
            return original(self, test)
        report, selection, whole = _Report(), _Selection(), False

        def is_selected(case):
            file, _, name = _place(case)
            return selection.has(file, name) or not name and file in selection.files

        if selection.files:
            test = sys.modules["unittest"].TestSuite(filter(is_selected, _cases(test)))
        self.failfast = False
        make = self._makeResult
        self._makeResult = lambda: _watch(make(), report)
        try:
            result = original(self, test)
            whole = not result.shouldStop
            return result
        finally:
            del self._makeResult
            report.close(whole)
            _seal(report)

    module.TextTestRunner.run = run


class _UnittestFinder:
    """Patches unittest's runner when it is imported, so that other programs do not pay for the import."""

    def find_spec(self, name, path, target=None):
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), _patch_unittest(module))
        return spec


sys.meta_path.insert(0, _UnittestFinder())
