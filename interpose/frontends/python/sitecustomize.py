"""cufence's start-up hook: runs a framework's adapter when the job imports that framework.

The library puts this folder first on the path of every Python that it is loaded into. The hook takes the
folder off again and imports the user's own sitecustomize. All that stays behind is one import finder.

The adapter of the top-level package P is the file cufence_for_P.py in this folder. It has two dictionaries,
BEFORE_IMPORT and AFTER_IMPORT. Each maps the name of P, or of a module in P, to a function that is given that
module just before or just after its code runs.

Where Python has ignored that path, as with -I, the library may run this file later, with LATE_PACKAGE set.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Sequence

ADAPTER_PREFIX = "cufence_for_"


class Finder:
    """Finds this folder's modules. It leaves a framework's to the other finders, and wraps their loading."""

    def __init__(self, folder: str, only_package: str | None = None) -> None:
        self._folder = folder
        self._own_modules = {
            file[:-3] for file in os.listdir(folder) if file.startswith("cufence_") and file.endswith(".py")
        }
        if only_package:
            self._own_modules = {"cufence_library", ADAPTER_PREFIX + only_package}
        self._adapters: dict[str, Any] = {}  # those loaded so far, by package

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._own_modules:
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, os.path.join(self._folder, f"{name}.py"))
        if not self._may_adapt(name) or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                self._wrap(spec.loader)
                return spec
        return None

    def _may_adapt(self, name: str) -> bool:
        """This loads no adapter, because a program may look for a framework and never import it."""
        adapter = self._adapters.get(name.partition(".")[0])
        if adapter:
            return name in adapter.BEFORE_IMPORT or name in adapter.AFTER_IMPORT
        return ADAPTER_PREFIX + name in self._own_modules

    def _wrap(self, loader: Any) -> None:
        """Patches the loader in place, because programs look at its type.

        That is safe only for a file's loader, which serves a single module.
        """
        if type(loader).__name__ not in ("SourceFileLoader", "SourcelessFileLoader"):
            return

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            self.adapt("BEFORE_IMPORT", module)
            loader.exec_module(module)
            self.adapt("AFTER_IMPORT", module)

        loader.exec_module = exec_module

    def adapt(self, table: str, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        try:
            if package not in self._adapters:
                self._adapters[package] = __import__(ADAPTER_PREFIX + package)
            adapt = getattr(self._adapters[package], table).get(module.__name__)
            if adapt:
                adapt(module)
        except Exception as error:  # A version that we do not know must still run.
            print(f"cufence: {module.__name__} was left as it is: {error!r}", file=sys.stderr)


def start() -> None:
    folder = os.path.dirname(__file__)
    del sys.modules[__name__]
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    sys.path_importer_cache.pop(folder, None)
    sys.meta_path.insert(0, Finder(folder))
    __import__(__name__)  # If the user has no sitecustomize, site.py ignores the ImportError as usual.


def start_late(package: str) -> None:
    finder = Finder(os.path.dirname(__file__), package)
    sys.meta_path.insert(0, finder)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and getattr(module, "__name__", None) == name:
            finder.adapt("AFTER_IMPORT", module)


if "LATE_PACKAGE" in globals():
    start_late(globals()["LATE_PACKAGE"])
else:
    start()
