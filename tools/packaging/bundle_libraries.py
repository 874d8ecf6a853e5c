"""Copies the libraries that an installed tree needs into it, with their licences: ENVIRONMENT TREE."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

GLIBC = ("libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "ld-linux")
# libcufence.so opens these by their file names.
OPENED = ("libunwind.so.8", "liblz4.so.1", "libzstd.so.1")


def private(name: str) -> str:
    """The loader hands a job any loaded library with the name that it asks for, so ours get other names."""
    return f"cufence-{name}"


def file_name(name: str) -> str:
    return name if name in OPENED else private(name)


class Bundle:
    def __init__(self, environment: Path, tree: Path) -> None:
        self.environment = environment
        self.folder = tree / "lib/cufence"
        self.names: set[str] = set()

    def patchelf(self, file: Path, *arguments: str) -> str:
        return subprocess.check_output([self.environment / "bin/patchelf", *arguments, file], text=True)

    def link(self, file: Path, search_path: str) -> None:
        """An RPATH, unlike a RUNPATH, comes before the job's LD_LIBRARY_PATH."""
        for name in self.patchelf(file, "--print-needed").split():
            if not name.startswith(GLIBC):
                self.add(name)
                self.patchelf(file, "--replace-needed", name, file_name(name))
        self.patchelf(file, "--force-rpath", "--set-rpath", search_path)

    def add(self, name: str) -> None:
        if name in self.names:
            return
        self.names.add(name)
        copy = self.folder / file_name(name)
        self.folder.mkdir(exist_ok=True)
        shutil.copyfile(self.environment / "lib" / name, copy)
        self.patchelf(copy, "--set-soname", private(name))
        self.link(copy, "$ORIGIN")


def package_of(environment: Path, name: str) -> dict[str, Any]:
    for record in (environment / "conda-meta").glob("*.json"):
        package: dict[str, Any] = json.loads(record.read_text())
        if f"lib/{name}" in package["files"]:
            return package
    sys.exit(f"no package in {environment} holds {name}")


def copy_licences(environment: Path, names: set[str], folder: Path) -> None:
    """Each package's recipe goes along: it names the exact source, and holds the patches."""
    shutil.copytree(Path(__file__).parent / "licences", folder)
    rows = []
    for name in sorted(names):
        package = package_of(environment, name)
        for part in ("licenses", "recipe"):
            source = Path(package["link"]["source"]) / "info" / part
            shutil.copytree(source, folder / package["name"] / part, dirs_exist_ok=True)
        rows.append(
            f"| `{file_name(name)}` | {package['name']} | {package['version']} | {package['license']} |\n"
        )
    with (folder / "README.md").open("a") as summary:
        summary.writelines(rows)


def main(environment: Path, tree: Path) -> None:
    bundle = Bundle(environment, tree)
    bundle.link(tree / "bin/cufence", "$ORIGIN/../lib/cufence")
    # conda's compiler writes the environment's folder into what it links.
    bundle.patchelf(tree / "lib/libcufence.so", "--remove-rpath")
    for name in OPENED:
        bundle.add(name)
    copy_licences(environment, bundle.names, tree / "share/doc/cufence/licences")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
