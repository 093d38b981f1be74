# shellcheck shell=bash disable=SC2034,SC2154
# Sourced by the tests that preload a library. It takes the library's path from $library.

set -euo pipefail
# A sanitized library needs its runtime loaded first, and the programs that we run are not ours to check for leaks.
preload="$(ldd "$library" | awk '/libasan|libtsan/ {printf "%s ", $3}')$library"
export ASAN_OPTIONS=detect_leaks=0

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export GEMMSMITH_LOG=$scratch/calls.log

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Checks the lines in the log, and empties it. Without this, a library that failed to load would pass.
expect_calls() {
  touch "$GEMMSMITH_LOG"
  local calls
  calls=$(wc -l <"$GEMMSMITH_LOG")
  ((calls == $2)) || fail "$1 logged $calls calls, not $2"
  rm "$GEMMSMITH_LOG"
  echo "$1: passed, $calls calls"
}
