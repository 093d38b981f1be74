#!/usr/bin/env bash
# Tests `gemmsmith exec`, and the life of a program that runs under it.
# usage: exec.sh BUILD_FOLDER
set -uo pipefail

build=$(realpath "$1")
gemmsmith=$build/bin/gemmsmith
program=$build/tests/bin/rocblas_program
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
unset GEMMSMITH_DEVICE

failures=0
# expect STATUS PATTERN COMMAND...: the pattern must match all that the command prints, with spaces squeezed.
expect() {
  local output status
  output=$("${@:3}" 2>&1)
  status=$?
  # shellcheck disable=SC2053
  if ((status != $1)) || [[ $(tr -s ' \n' ' ' <<<"$output") != $2" " ]]; then
    printf 'FAILED: %s\ngave status %s, and printed:\n%s\n' "${*:3}" "$status" "$output"
    failures=$((failures + 1))
  fi
}
# shellcheck disable=SC2317
counted() { "$gemmsmith" exec --stats -- "$program" "$1"; }

# The program's words, input, status and signals are its own.
for stats in "" --stats; do
  run=("$gemmsmith" exec ${stats:+"$stats"} --)
  expect 0 '<\[a,b]><><--help><--><++>*' "${run[@]}" printf '<%s>' '[a,b]' '' --help -- ++
  expect 0 'typed*' "${run[@]}" cat <<<typed
  expect 42 '*' "${run[@]}" sh -c 'exit 42'
  expect 127 'gemmsmith: cannot run no-such-program: No such file*' "${run[@]}" no-such-program
  expect 0 '*-15' python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' "${run[@]}" sh -c 'kill $$'
  rm -f ready
  "${run[@]}" sh -c 'trap "exit 7" TERM; touch ready; while sleep 0.05; do :; done' 2>/dev/null &
  while [[ ! -e ready ]] && kill -0 $!; do sleep 0.05; done
  kill $!
  wait $!
  expect 0 '' test $? = 7
done
expect 0 'gemmsmith: served 0 of 0 GEMM calls No GEMM reached us.*JAX*' "$gemmsmith" exec --stats -- true
expect 0 'libm.so.6:*/libgemmsmith_rocblas.so' env LD_PRELOAD=libm.so.6 "$gemmsmith" exec -- printenv LD_PRELOAD
expect 0 '*/libgemmsmith_blas.so' env GEMMSMITH_BLAS_MIN_FLOPS=0 "$gemmsmith" exec -- printenv LD_PRELOAD

# Mistakes are reported before the program starts.
expect 2 'gemmsmith: give the program after --*' "$gemmsmith" exec --stats
expect 2 'gemmsmith: *missing*' "$gemmsmith" exec --library missing -- touch started
expect 2 'gemmsmith: cannot append to *missing/log*' "$gemmsmith" exec --log missing/log -- touch started
expect 1 '' test -e started

# The program links the emulator, which so takes the place of HIP.
expect 0 'gemmsmith: served 2 of 3 GEMM calls 2 rocBLAS served 1 rocBLAS passed on: *its workspace' counted multiply
expect 0 '* served 2 of 2 *' counted reset
expect 0 '* served 2 of 3 * passed on: the process was forked *' counted fork
expect 0 '* served 1 of 1 *' counted capture
expect 0 '* served 1 of 1 *' counted events
expect 137 '* served 1 of 1 *' counted killed
ROCBLAS_CHECK_NUMERICS=4 expect 0 '* served 0 of 3 * passed on: ROCBLAS_CHECK_NUMERICS is set*' counted multiply
GEMMSMITH_DEVICE=hip:1 expect 0 '* served 0 of 3 * passed on: GEMMSMITH_DEVICE names another GPU*' counted multiply

# A library whose kernels cannot be loaded is named once, and the program runs on.
mkdir hollow
cp "$build/lib/gemmsmith/gfx942.table" hollow
expect 0 'gemmsmith: not serving a GEMM: *hollow*served 0 of 3 *' \
  "$gemmsmith" exec --stats --library hollow -- "$program" multiply

# An installation may have a space in its path.
mkdir -p "my tools"/{bin,lib}
cp "$gemmsmith" "my tools/bin"
ln -s "$build"/lib/* "my tools/lib"
gemmsmith="$scratch/my tools/bin/gemmsmith" expect 0 'gemmsmith: served 2 of 3 *' counted multiply

# Log, tune, and run with the result, from a program that changes its folder.
export GEMMSMITH_DEVICE=emu:gfx942
expect 0 '' "$gemmsmith" exec --log gemms.log -- env -C / "$program" multiply
expect 0 '*' "$gemmsmith" tune gemms.log -o tuned --budget 2s
expect 0 '* best gemm_f32_TN_* (tuned)*' \
  env GEMMSMITH_VERBOSE=1 "$gemmsmith" exec --library tuned -- env -C / "$program" multiply

exit $((failures != 0))
