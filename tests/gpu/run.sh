#!/bin/sh
# Runs the suite that needs a real GPU, on a prebuilt tree: first the tests that can share the GPU, then those
# marked `alone`. Arguments go to pytest. Relative paths start at the project's root.
#   CUFENCE_TEST_BUILD    the tree (build)
#   CUFENCE_TEST_KEEP     a folder for each test's command, output, report and journals
#   CUFENCE_TEST_WORKERS  how many tests run at once where pytest-xdist is installed (12, for an 80 GB GPU)
#   PYTHON                the interpreter that has pytest and the frameworks (python3)
cd "$(dirname "$0")/../.." || exit 2
python=${PYTHON:-python3}
if ! "$python" -c 'import pytest' 2>/dev/null; then
    echo "$0: $python has no pytest; install it with: $python -m pip install pytest pytest-xdist" >&2
    exit 2
fi

# Both passes compare with the native runs that are kept here.
CUFENCE_TEST_SHARED=$(mktemp -d) || exit 2
export CUFENCE_TEST_SHARED
trap 'rm -rf "$CUFENCE_TEST_SHARED"' EXIT

suite() {
    "$python" -m pytest -c tests/gpu/pytest.ini --rootdir . "$@"
}

if "$python" -c 'import xdist' 2>/dev/null; then
    suite -m 'not alone' -n "${CUFENCE_TEST_WORKERS:-12}" --maxschedchunk 1 "$@"
else
    suite -m 'not alone' "$@"
fi
shared=$?
suite -m alone "$@"
alone=$?

# Status 5 means that no test was selected, which is fine for one of the two passes.
case "$shared $alone" in
"0 0" | "0 5" | "5 0") exit 0 ;;
*) exit 1 ;;
esac
