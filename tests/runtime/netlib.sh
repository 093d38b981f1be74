#!/usr/bin/env bash
# Runs the GEMM part of Netlib's level-3 testers, Fortran and CBLAS, against the preloaded library.
#   netlib.sh LIBRARY DEVICE PRECISIONS [SIZES]        such as: build/lib/libgemmsmith_blas.so emu:gfx942 "s d c z"
# Every m, n and k is taken from SIZES: by default Netlib's own, at most nine, each at most 65.

library=$(realpath "$1")
precisions=$3
testers=${NETLIB_TESTERS:-$(dirname "$(dpkg -L libblas-test | grep '/xblat3s$')")}
export GEMMSMITH_DEVICE=$2 GEMMSMITH_BLAS_MIN_FLOPS=0
# The CBLAS testers need the reference BLAS that lies beside them, whichever the system prefers.
export LD_LIBRARY_PATH=$testers
read -ra sizes <<<"${4:-0 1 2 3 5 9}"
source "$(dirname "$0")/preload.sh"

# Each size triple runs with 9 pairs of transposes, 3 alphas and 3 betas.
computations=$((${#sizes[@]} ** 3 * 81))

gemm_only() {
  sed -E -e '/gemm/I!s/^([A-Za-z0-9_]+ +)T( PUT F)/\1F\2/' \
    -e "s/^[0-9]+( +NUMBER OF VALUES OF N)/${#sizes[@]}\1/" \
    -e "s/^[0-9 ]+( VALUES OF N)/${sizes[*]} \1/" "$1"
}

# The testers exit with 0 whatever they find.
expect_passes() {
  if grep -qE 'FAILED|FATAL|SUSPECT|ABANDONED' "$1" || (($(grep -c 'PASSED THE' "$1") != $2)); then
    fail "$(cat "$1")"
  fi
}

for precision in $precisions; do
  gemm_only "$testers/${precision}blat3.in" | LD_PRELOAD=$preload "$testers/xblat3$precision"
  expect_passes "${precision}blat3.out" 2
  [[ $precision == [sd] ]] && error_exits=28 || error_exits=60
  expect_calls "xblat3$precision" $((computations + error_exits))

  gemm_only "$testers/${precision}in3" | LD_PRELOAD=$preload "$testers/x${precision}cblat3" >cblas.out
  expect_passes cblas.out 3
  expect_calls "x${precision}cblat3" $((2 * computations + 56))
done
