#!/bin/bash
# Runs an example with a real bug, alone and then under cufence: demo.sh BUILD
# It fails unless cufence reports that bug.
set -u
build=$1 example=$1/examples/driver/write_past_end logs=$1/demo-logs
echo
if ! "$example" correct >/dev/null 2>&1; then
    echo "There is no usable GPU here, so this runs on the SIMULATED driver."
    export LD_LIBRARY_PATH=$build/sim
fi
echo "examples/driver/write_past_end.c writes past the end of a buffer. On its own:"
"$example"
echo "exit status $?"
echo
echo "Under cufence:"
rm -rf "$logs"
"$build/bin/cufence" run --dir "$logs" -- "$example"
echo
report=$("$build/bin/cufence" report "$logs")
if [ $? -ne 1 ] || ! grep -q '^SUMMARY: cufence: out-of-bounds write' <<<"$report"; then
    echo "cufence did not find the bug." >&2
    exit 1
fi
echo "cufence found the bug. To read the report again: $build/bin/cufence report $logs"
