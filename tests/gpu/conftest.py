import importlib.util
import os
import re
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("expectations", "running")

import machine  # noqa: E402
import running  # noqa: E402
from shared_runs import SharedRuns  # noqa: E402


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """pytest-xdist starts each worker on two tests in a row, so the early tests take every other place."""
    early = [item for item in items if item.get_closest_marker("early")]
    items[:] = [item for item in items if item not in early]
    for place, item in enumerate(early):
        items.insert(2 * place, item)


def pytest_runtest_setup(item):
    if machine.gpu() is None:
        pytest.skip("no GPU")
    for marker in item.iter_markers("needs"):
        for module in marker.args:
            if importlib.util.find_spec(module) is None:
                pytest.skip(f"{module} is not installed")


@pytest.fixture
def runner(request, tmp_path):
    folder = tmp_path
    if os.environ.get("CUFENCE_TEST_KEEP"):
        name = re.sub(r"[^\w-]+", "-", f"{request.module.__name__}-{request.node.name}").strip("-")
        folder = machine.ROOT / os.environ["CUFENCE_TEST_KEEP"] / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    runner = running.Runner(folder)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    if os.environ.get("CUFENCE_TEST_SHARED"):
        return SharedRuns(Path(os.environ["CUFENCE_TEST_SHARED"]))
    folder = tmp_path_factory.getbasetemp()
    return SharedRuns(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder)
