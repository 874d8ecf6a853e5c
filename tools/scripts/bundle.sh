#!/bin/bash
# Packs a prebuilt tree for a GPU machine that lacks the build's dependencies: bundle.sh BUILD ARCHIVE.
# There, unpack it and run tests/gpu/run.sh. It needs glibc no older than this machine's, and pytest.
set -euo pipefail
build=$1 archive=$2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
tree=$stage/cufence-gpu-tests
mkdir -p "$tree/build/lib/cufence"

(cd "$build" && find bin lib checked examples tests/differential tests/driver tests/frameworks/libpaddle.so tests/jobs -type f -perm -u+x -not -path 'lib/cufence/*' 2>/dev/null || true) |
    tar -C "$build" -cf - -T - | tar -C "$tree/build" -xf -
cp -r "$build/lib/cufence/python" "$tree/build/lib/cufence/"
ln -s ../../lib/cufence "$tree/build/checked/lib/cufence"
cp -r --parents examples tests/frameworks/{packages,paddle_steps.py} tests/gpu tests/images/compare_cuobjdump.py tools/bench "$tree"
strip --strip-debug "$tree"/build/{,checked/}{bin/cufence,lib/libcufence.so}

# The library opens libunwind itself, so ldd does not list it.
unwind=$(/sbin/ldconfig -p | awk '$1 == "libunwind.so.8" && !found++ { print $NF }')
{ echo "$unwind"; ldd "$build/bin/cufence" "$build/tests/jobs/test_matrix" "$unwind" | awk '$3 ~ /^\// { print $3 }'; } | sort -u |
    grep -Ev '/lib(c|m|dl|pthread|rt)\.so' | xargs -I{} cp -L {} "$tree/build/lib/cufence/"
tar -C "$stage" -czf "$archive" cufence-gpu-tests
echo "wrote $archive"
