#pragma once

#include "generator/config/logs/call.hpp"

/// The kinds of line that a log may hold. Each parser gives nothing for a line of another kind, and takes a line with a
/// prefix, such as a time or a rank.
namespace gemmsmith::config {

/// Tries each of those below.
std::optional<Call> parse_log_line(std::string_view line);

/// `./rocblas-bench -f gemm -m 64 ...`, `hipblaslt-bench ...`, or `gemmsmith-gemm types=f16 m=64 ...`
std::optional<Call> parse_command(std::string_view line);
/// `GemmTunableOp_Half_TN,tn_M_N_K...`
std::optional<Call> parse_tunable_op(std::string_view line);
/// `- { rocblas_function: "rocblas_sgemm", M: 64, ... }`, or the problem in one of rocBLAS's error messages.
std::optional<Call> parse_profile_row(std::string_view line);
/// `rocblas_sgemm,N,T,64,...`
std::optional<Call> parse_rocblas_trace(std::string_view line);
/// `[Trace][cublasLtMatmul] A=0X1000 Adesc=[type=R_16F rows=64 ...`, or hipBLASLt's like it.
std::optional<Call> parse_lt_trace(std::string_view line);

/// The words between any of the separators, without empty ones.
std::vector<std::string_view> words_between(std::string_view text, std::string_view separators);

}  // namespace gemmsmith::config
