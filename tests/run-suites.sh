#!/bin/bash
# Runs Check programs side by side, and ends on one total: run-suites.sh PROGRAM...
# TEST_JOBS is how many run at once; the default is one for each processor.
# A test skips by printing a line that starts with "SKIPPED".
set -u

# Prints one suite's result in one piece, and appends its counts to the tally.
run_suite() {
    local tally=$1 program=$2 output status checks bad skips
    output=$("$program" 2>&1)
    status=$?
    read -r checks bad < <(awk -F'[:,] *' '/^[0-9]+%: Checks:/ { n += $3; b += $5 + $7 } END { print n + 0, b + 0 }' <<<"$output")
    skips=$(grep -c '^SKIPPED' <<<"$output")
    {
        flock 9
        if [ "$status" -ne 0 ] || [ "$checks" -eq 0 ]; then
            echo "$output"
            # A suite that crashed or ran nothing counts as one failure.
            [ "$bad" -gt 0 ] || { bad=1 checks=$((checks + 1)); }
        else
            grep '^SKIPPED' <<<"$output"
        fi
        echo "${program##*/tests/}: $((checks - bad - skips)) of $checks passed"
        echo "$((checks - bad - skips)) $bad $skips" >&9
    } 9>>"$tally"
}

if [ "${1-}" = --one ]; then
    run_suite "$2" "$3"
    exit
fi

tally=$(mktemp) || exit
trap 'rm -f "$tally"' EXIT
# The shell's own background jobs would ignore Ctrl-C; those of xargs do not.
[ $# -eq 0 ] || printf '%s\0' "$@" | xargs -0 -n 1 -P "${TEST_JOBS:-$(nproc)}" "$0" --one "$tally"
# A suite that left no counts, because its runner was killed, is a failure too.
awk -v suites=$# '
    { passed += $1; failed += $2; skipped += $3 }
    END {
        failed += suites - NR
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        exit failed > 0 || passed == 0
    }' "$tally"
