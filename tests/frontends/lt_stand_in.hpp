#pragma once

/// The stand-ins' GEMMs only return this, plus their release's number. hipBLASLt's is 0.
inline constexpr int kPassedOn = 100;
/// hipBLASLt's adds this if it was given an algorithm.
inline constexpr int kWithAlgorithm = 50;

/// The stand-ins' heuristics have nothing for a D with this many rows.
inline constexpr int kRowsWithoutKernel = 13;
/// An attribute of cuBLASLt's descriptor that a later release might add. Its default is 5.
inline constexpr int kFutureAttribute = 77;

struct CublasHandle {
  void* stream = nullptr;
  int pointer_mode = 0;
  int math_mode = 0;
  int multiprocessors = 0;
};
