"""with_index.py FLAW COMMAND... runs the command with PIP_INDEX_URL naming a made-up index on this machine.

The index has one wheel, of PyTorch 2.99.0. FLAW is none, no-ranges, damaged or incomplete.
"""

import http.server
import io
import os
import subprocess
import sys
import threading
import zipfile

flaw, *command = sys.argv[1:]
WHEEL = "torch-2.99.0-cp312-cp312-manylinux_2_28_x86_64.whl"
PAGE = f"""<a href="../../files/{WHEEL.replace("x86_64", "aarch64")}#sha256=0">another processor</a>
<a href="../../files/{WHEEL}#sha256=0">this one</a>"""
served = 0


def make_wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("torch/include/c10/cuda/CUDACachingAllocator.h", "the header")
        archive.writestr("torch/lib/libc10.so", "the first library")
        if flaw != "incomplete":
            archive.writestr("torch/lib/libc10_cuda.so", "the second library")
        archive.writestr("torch/lib/libtorch_cuda.so", bytes(16 << 20))
    whole = content.getvalue()
    return whole.replace(b"the second", b"THE SECOND") if flaw == "damaged" else whole


wheel = make_wheel()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/simple/torch/":
            self.answer(200, PAGE.encode())
        elif self.path != f"/files/{WHEEL}":
            self.answer(404, b"")
        elif flaw == "no-ranges":
            self.answer(200, b"")
        else:
            first, last = map(int, self.headers["Range"][len("bytes=") :].split("-"))
            self.answer(206, wheel[first : last + 1], f"bytes {first}-{last}/{len(wheel)}")

    def answer(self, status, body, content_range=None):
        global served
        served += len(body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
variables = {"PIP_INDEX_URL": f"http://127.0.0.1:{server.server_port}/simple/", "no_proxy": "127.0.0.1"}
status = subprocess.run(command, env={**os.environ, **variables}).returncode
print("served", "nothing" if not served else "a part" if served < len(wheel) / 4 else "most of the wheel")
sys.exit(status)
