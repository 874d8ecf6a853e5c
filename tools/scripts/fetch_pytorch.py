"""Fetches PyTorch's allocator, libc10*.so and its headers, into FOLDER/VERSION/{lib,include}.

A wheel is most of a gigabyte and these are a few megabytes of it, so they are read by HTTP range requests.
A version that is there already is left alone. PIP_INDEX_URL names another index than PyPI.
"""

from __future__ import annotations

import argparse
import base64
import html
import http.client
import io
import os
import re
import shutil
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
import zipfile
import zlib
from pathlib import Path
from typing import Any

DEFAULT_INDEX = "https://pypi.org/simple"
WANTED = re.compile(r"torch/(lib/libc10(_cuda)?\.so$|include/c10/|include/torch/headeronly/)")
REQUIRED = ("lib/libc10.so", "lib/libc10_cuda.so", "include/c10/cuda/CUDACachingAllocator.h")
ATTEMPTS = 3
TIMEOUT_SECONDS = 120
# The headers are small and lie side by side, so one request brings many.
READ_AHEAD = 1 << 20


class FetchError(Exception):
    """Its text is for the user."""


class Index:
    """A package index that has pip's simple interface."""

    def __init__(self, url: str) -> None:
        parts = urllib.parse.urlsplit(url)
        login, _, self.host = parts.netloc.rpartition("@")
        self.login = urllib.parse.unquote(login)
        self.url = parts._replace(netloc=self.host).geturl().rstrip("/")

    def get(self, url: str, byte_range: str | None = None) -> tuple[bytes, http.client.HTTPResponse]:
        request = urllib.request.Request(url, headers={"Range": f"bytes={byte_range}"} if byte_range else {})
        if self.login and urllib.parse.urlsplit(url).netloc == self.host:
            encoded = base64.b64encode(self.login.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {encoded}")
        attempt = 1
        while True:
            try:
                with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                    if byte_range and response.status != http.HTTPStatus.PARTIAL_CONTENT:
                        raise FetchError(f"{url}: the server does not answer range requests")
                    return response.read(), response
            except (OSError, http.client.HTTPException) as error:
                refused = isinstance(error, urllib.error.HTTPError) and error.code < 500
                if refused or attempt == ATTEMPTS:
                    raise FetchError(f"{url}: {error}") from error
            time.sleep(attempt)
            attempt += 1

    def find_wheel(self, version: str) -> str:
        page, response = self.get(f"{self.url}/torch/")
        links = [html.unescape(link) for link in re.findall(r'href="([^"#]+)', page.decode())]
        # These libraries do not depend on Python, so any Python's wheel will do.
        name = re.compile(rf"(^|/)torch-{re.escape(version)}-[^/]*linux[^/]*_x86_64\.whl$")
        for link in links:
            if name.search(link):
                return urllib.parse.urljoin(response.url, link)
        raise FetchError(f"{self.url} has no wheel of this version for Linux on x86-64")


class RemoteFile(io.RawIOBase):
    """A file on a server, of which only the parts that are read are fetched."""

    def __init__(self, index: Index, url: str) -> None:
        self.index = index
        self.url = url
        self.position = 0
        _, response = index.get(url, "0-0")
        size = response.headers.get("Content-Range", "").rpartition("/")[2]
        if not size.isdigit():
            raise FetchError(f"{url}: the server does not give the file's size")
        self.size = int(size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        self.position = origin + offset
        return self.position

    def readinto(self, buffer: Any) -> int:
        end = min(self.size, self.position + len(buffer))
        if end <= self.position:
            return 0
        data, _ = self.index.get(self.url, f"{self.position}-{end - 1}")
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def fetch(index: Index, version: str, destination: Path) -> None:
    """The destination appears whole or not at all."""
    url = index.find_wheel(version)
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".fetching-", dir=destination.parent))
    try:
        with zipfile.ZipFile(io.BufferedReader(RemoteFile(index, url), READ_AHEAD)) as wheel:
            wheel.extractall(staging, [name for name in wheel.namelist() if WANTED.match(name)])
        for name in REQUIRED:
            if not (staging / "torch" / name).is_file():
                raise FetchError(f"{url} has no torch/{name}")
        try:
            (staging / "torch").rename(destination)
        except OSError:
            # Another run may have finished first.
            if not destination.is_dir():
                raise
    finally:
        shutil.rmtree(staging)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("versions", nargs="+", metavar="VERSION", help="such as 2.11.0")
    arguments = parser.parse_args()
    index = Index(os.environ.get("PIP_INDEX_URL") or DEFAULT_INDEX)
    for version in arguments.versions:
        destination = arguments.folder / version
        if destination.is_dir():
            continue
        print(f"fetching into {destination}: the allocator of PyTorch {version}", flush=True)
        try:
            fetch(index, version, destination)
        except (FetchError, OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            sys.exit(f"{parser.prog}: cannot fetch PyTorch {version}: {error}")


if __name__ == "__main__":
    main()
