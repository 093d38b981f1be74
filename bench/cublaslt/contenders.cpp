#include "bench/cublaslt/contenders.hpp"

#include <cublasLt.h>

#include <array>

#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::bench {
namespace {

void* pointer(DeviceAddress address) { return reinterpret_cast<void*>(address); }

api::Operation our_operation(const Problem& problem, std::size_t workspace_limit) {
  const auto tensor = [&](DataType type, std::int64_t rows, std::int64_t columns, const MatrixLayout& layout,
                          bool trans) {
    return api::Tensor(static_cast<gemmsmith_type>(type), {rows, columns, problem.batch},
                       {trans ? layout.ld : 1, trans ? 1 : layout.ld, layout.stride});
  };
  const auto& [types, trans_a, trans_b] = problem.type;
  api::Operation operation = api::Operation::gemm();
  operation.tensor(GEMMSMITH_A, GEMMSMITH_A, tensor(types.a, problem.m, problem.k, problem.a, trans_a))
      .tensor(GEMMSMITH_B, GEMMSMITH_B, tensor(types.b, problem.k, problem.n, problem.b, trans_b))
      .tensor(GEMMSMITH_D, GEMMSMITH_D, tensor(types.d, problem.m, problem.n, problem.d, false))
      .scalar(GEMMSMITH_BETA, problem.reads_c ? 1 : 0)
      .option(GEMMSMITH_ACTIVATION, static_cast<int>(problem.epilogue.activation))
      .option(GEMMSMITH_WORKSPACE_LIMIT, static_cast<std::int64_t>(workspace_limit));
  if (problem.epilogue.bias != BiasMode::none) {
    operation.tensor(GEMMSMITH_BIAS, GEMMSMITH_BIAS, api::Tensor(static_cast<gemmsmith_type>(types.d), {problem.m}));
  }
  if (problem.epilogue.scale_a != ScaleMode::none) {
    operation.tensor(GEMMSMITH_SCALE_A, GEMMSMITH_SCALE_A, api::Tensor(GEMMSMITH_F32, {problem.m}))
        .tensor(GEMMSMITH_SCALE_B, GEMMSMITH_SCALE_B, api::Tensor(GEMMSMITH_F32, {problem.n}));
  }
  return operation;
}

Contender contender_of(const api::Plan& plan, const Epilogue& epilogue) {
  return {plan.solution(), plan.workspace_bytes(), [plan, epilogue](const Operands& operands, Stream stream) {
            std::vector<gemmsmith_binding> bindings{{GEMMSMITH_A, pointer(operands.a)},
                                                    {GEMMSMITH_B, pointer(operands.b)},
                                                    {GEMMSMITH_D, pointer(operands.d)}};
            if (epilogue.bias != BiasMode::none) bindings.push_back({GEMMSMITH_BIAS, pointer(operands.bias)});
            if (epilogue.scale_a != ScaleMode::none) {
              bindings.insert(bindings.end(), {{GEMMSMITH_SCALE_A, pointer(operands.scale_a)},
                                               {GEMMSMITH_SCALE_B, pointer(operands.scale_b)}});
            }
            plan.execute(bindings, pointer(operands.workspace), plan.workspace_bytes(), stream);
          }};
}

void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error(ErrorKind::device, "cuBLASLt: {}", cublasLtGetStatusString(status));
}

template <class Object, class... Parameters>
std::shared_ptr<Object> make_owned(cublasStatus_t (*create)(Object**, Parameters...),
                                   cublasStatus_t (*destroy)(Object*), auto... arguments) {
  Object* object = nullptr;
  require(create(&object, static_cast<Parameters>(arguments)...));
  return {object, destroy};
}

void set_attribute(auto setter, const auto& object, auto attribute, auto value) {
  require(setter(object.get(), attribute, &value, sizeof value));
}

cudaDataType cuda_type(DataType type) {
  switch (type) {
    case DataType::f16: return CUDA_R_16F;
    case DataType::bf16: return CUDA_R_16BF;
    case DataType::xf32:
    case DataType::f32: return CUDA_R_32F;
    case DataType::f64: return CUDA_R_64F;
    case DataType::c32: return CUDA_C_32F;
    case DataType::c64: return CUDA_C_64F;
    case DataType::i8: return CUDA_R_8I;
    case DataType::i32: return CUDA_R_32I;
    case DataType::e4m3: return CUDA_R_8F_E4M3;
    case DataType::e5m2: return CUDA_R_8F_E5M2;
    default: throw Error(ErrorKind::unsupported, "cuBLASLt has no {}", name(type));
  }
}

cublasComputeType_t cublas_compute_type(const GemmTypes& types) {
  if (types.a == DataType::xf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  const DataType compute = types.compute();
  if (compute == DataType::i32) return CUBLAS_COMPUTE_32I;
  return real_type(compute) == DataType::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/// A problem as cuBLASLt describes it, with its defaults for all else.
struct Matmul {
  explicit Matmul(const Problem& problem) : epilogue(problem.epilogue) {
    const auto layout = [&](DataType type, std::int64_t rows, std::int64_t columns, const MatrixLayout& matrix) {
      auto made = make_owned(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, cuda_type(type), rows, columns,
                             matrix.ld);
      if (problem.batch == 1) return made;
      set_attribute(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                    static_cast<std::int32_t>(problem.batch));
      set_attribute(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.stride);
      return made;
    };
    const auto& [types, trans_a, trans_b] = problem.type;
    a = layout(types.a, problem.rows_a(), problem.columns_a(), problem.a);
    b = layout(types.b, problem.rows_b(), problem.columns_b(), problem.b);
    d = layout(types.d, problem.m, problem.n, problem.d);
    operation = make_owned(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, cublas_compute_type(types),
                           cuda_type(types.compute()));
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA,
                  trans_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB,
                  trans_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    store_number(types.compute(), 1, alpha.data());
    store_number(types.compute(), problem.reads_c ? 1 : 0, beta.data());
    if (epilogue.bias != BiasMode::none) {
      set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                    epilogue.activation == Activation::gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    }
    if (epilogue.scale_a != ScaleMode::none) {
      for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE}) {
        set_attribute(cublasLtMatmulDescSetAttribute, operation, mode, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
      }
    }
    // Its heuristic wants pointers, but reads only their alignment.
    bind({.bias = kBestAlignment, .scale_a = kBestAlignment, .scale_b = kBestAlignment});
  }

  void bind(const Operands& operands) const {
    if (epilogue.bias != BiasMode::none)
      set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, operands.bias);
    if (epilogue.scale_a == ScaleMode::none) return;
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, operands.scale_a);
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, operands.scale_b);
  }

  Epilogue epilogue;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, d;
  alignas(16) std::array<std::byte, 16> alpha{}, beta{};
};

}  // namespace

std::vector<Contender> our_contenders(const api::Context& context, const Problem& problem, std::size_t workspace_limit,
                                      std::size_t most) {
  api::Operation operation = our_operation(problem, workspace_limit);
  const api::Plan selected(context, operation);
  std::vector<Contender> contenders{contender_of(selected, problem.epilogue)};
  for (const api::Candidate& candidate : selected.candidates()) {
    if (contenders.size() == most) break;
    if (candidate.name == selected.solution()) continue;
    contenders.push_back(contender_of(api::Plan(context, operation.force_solution(candidate.name)), problem.epilogue));
  }
  return contenders;
}

CublasLt::CublasLt() : handle_(make_owned(cublasLtCreate, cublasLtDestroy)) {}

std::vector<Contender> CublasLt::contenders(const Problem& problem, std::size_t workspace_limit,
                                            std::size_t most) const {
  const Matmul matmul(problem);
  const auto preference = make_owned(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
  set_attribute(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                workspace_limit);
  std::vector<cublasLtMatmulHeuristicResult_t> picks(most);
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), matmul.operation.get(), matmul.a.get(), matmul.b.get(), matmul.d.get(), matmul.d.get(),
      preference.get(), static_cast<int>(most), picks.data(), &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) require(status);
  picks.resize(static_cast<std::size_t>(found));

  std::vector<Contender> contenders;
  for (const cublasLtMatmulHeuristicResult_t& pick : picks) {
    const auto enqueue = [handle = handle_, matmul, pick, workspace_limit](const Operands& operands, Stream stream) {
      matmul.bind(operands);
      require(cublasLtMatmul(handle.get(), matmul.operation.get(), matmul.alpha.data(), pointer(operands.a),
                             matmul.a.get(), pointer(operands.b), matmul.b.get(), matmul.beta.data(),
                             pointer(operands.d), matmul.d.get(), pointer(operands.d), matmul.d.get(), &pick.algo,
                             pointer(operands.workspace), workspace_limit, static_cast<cudaStream_t>(stream)));
    };
    contenders.push_back({fmt::format("pick {}", contenders.size() + 1), workspace_limit, enqueue});
  }
  return contenders;
}

std::string CublasLt::version() {
  const std::size_t number = cublasLtGetVersion();
  return fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

}  // namespace gemmsmith::bench
