#include "bench/cublaslt/contenders.hpp"

#include <cublasLt.h>

#include <array>

#include "logic/base/error.hpp"
#include "logic/gemm/roles.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::bench {
namespace {

void* pointer(DeviceAddress address) { return reinterpret_cast<void*>(address); }

/// Of the operands that a problem has beside A, B, C and D.
std::vector<Role> roles_of_terms(const Problem& problem) {
  std::vector<Role> roles;
  if (problem.has_aux()) roles.push_back(Role::aux);
  for (const EpilogueOperand& operand : epilogue_operands(problem)) roles.push_back(operand.role);
  return roles;
}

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
  if (problem.has_aux())
    operation.tensor(GEMMSMITH_AUX, GEMMSMITH_AUX, tensor(types.d, problem.m, problem.n, problem.aux, false));
  for (const auto& [role, type, elements] : epilogue_operands(problem)) {
    const auto in_api = static_cast<gemmsmith_role>(role);
    operation.tensor(in_api, in_api, api::Tensor(static_cast<gemmsmith_type>(type), {elements}));
  }
  const BiasGradient gradient = problem.epilogue.bias_gradient;
  if (gradient > BiasGradient::d)
    operation.option(GEMMSMITH_BIAS_GRADIENT_OF, gradient == BiasGradient::a ? GEMMSMITH_A : GEMMSMITH_B);
  return operation;
}

Contender contender_of(const api::Plan& plan, const Problem& problem) {
  std::vector<Role> roles = roles_of_terms(problem);
  roles.insert(roles.end(), {Role::a, Role::b, Role::d});
  return {plan.solution(), plan.workspace_bytes(), [plan, roles](const Operands& operands, Stream stream) {
            std::vector<gemmsmith_binding> bindings;
            bindings.reserve(roles.size());
            for (const Role role : roles)
              bindings.push_back({static_cast<std::int64_t>(role), pointer(operands.*info(role).address)});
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

cublasLtEpilogue_t cublas_epilogue(const Epilogue& epilogue) {
  if (epilogue.activation == Activation::dgelu)
    return epilogue.bias_gradient == BiasGradient::d ? CUBLASLT_EPILOGUE_DGELU_BGRAD : CUBLASLT_EPILOGUE_DGELU;
  if (epilogue.bias_gradient != BiasGradient::none)
    return epilogue.bias_gradient == BiasGradient::a ? CUBLASLT_EPILOGUE_BGRADA : CUBLASLT_EPILOGUE_BGRADB;
  if (epilogue.activation == Activation::gelu)
    return epilogue.aux ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_BIAS;
  return epilogue.bias == BiasMode::none ? CUBLASLT_EPILOGUE_DEFAULT : CUBLASLT_EPILOGUE_BIAS;
}

cublasLtMatmulDescAttributes_t pointer_attribute(Role role) {
  switch (role) {
    case Role::scale_a: return CUBLASLT_MATMUL_DESC_A_SCALE_POINTER;
    case Role::scale_b: return CUBLASLT_MATMUL_DESC_B_SCALE_POINTER;
    case Role::scale_d: return CUBLASLT_MATMUL_DESC_D_SCALE_POINTER;
    case Role::aux: return CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER;
    case Role::amax: return CUBLASLT_MATMUL_DESC_AMAX_D_POINTER;
    default: return CUBLASLT_MATMUL_DESC_BIAS_POINTER;  // which serves for its gradient too
  }
}

/// A problem as cuBLASLt describes it, with its defaults for all else.
struct Matmul {
  explicit Matmul(const Problem& problem) : roles(roles_of_terms(problem)) {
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
    c = is_fp8(types.d) ? layout(DataType::bf16, problem.m, problem.n, problem.d) : d;
    operation = make_owned(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, cublas_compute_type(types),
                           cuda_type(types.compute()));
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA,
                  trans_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB,
                  trans_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    store_number(types.compute(), 1, alpha.data());
    store_number(types.compute(), problem.reads_c ? 1 : 0, beta.data());
    set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                  cublas_epilogue(problem.epilogue));
    if (problem.has_aux())
      set_attribute(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, problem.aux.ld);
    if (problem.epilogue.scale_a == ScaleMode::vector) {
      for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE}) {
        set_attribute(cublasLtMatmulDescSetAttribute, operation, mode, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
      }
    }
    // Its heuristic wants pointers, but reads only their alignment.
    Operands aligned;
    for (const Role role : roles) aligned.*info(role).address = kBestAlignment;
    bind(aligned);
  }

  void bind(const Operands& operands) const {
    for (const Role role : roles)
      set_attribute(cublasLtMatmulDescSetAttribute, operation, pointer_attribute(role), operands.*info(role).address);
  }

  std::vector<Role> roles;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, c, d;
  alignas(16) std::array<std::byte, 16> alpha{}, beta{};
};

}  // namespace

std::vector<Contender> our_contenders(const api::Context& context, const Problem& problem, std::size_t workspace_limit,
                                      std::size_t most) {
  api::Operation operation = our_operation(problem, workspace_limit);
  const api::Plan selected(context, operation);
  std::vector<Contender> contenders{contender_of(selected, problem)};
  for (const api::Candidate& candidate : selected.candidates()) {
    if (contenders.size() == most) break;
    if (candidate.name == selected.solution()) continue;
    contenders.push_back(contender_of(api::Plan(context, operation.force_solution(candidate.name)), problem));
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
      handle_.get(), matmul.operation.get(), matmul.a.get(), matmul.b.get(), matmul.c.get(), matmul.d.get(),
      preference.get(), static_cast<int>(most), picks.data(), &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) require(status);
  picks.resize(static_cast<std::size_t>(found));

  std::vector<Contender> contenders;
  for (const cublasLtMatmulHeuristicResult_t& pick : picks) {
    const auto enqueue = [handle = handle_, matmul, pick, workspace_limit](const Operands& operands, Stream stream) {
      matmul.bind(operands);
      require(cublasLtMatmul(handle.get(), matmul.operation.get(), matmul.alpha.data(), pointer(operands.a),
                             matmul.a.get(), pointer(operands.b), matmul.b.get(), matmul.beta.data(),
                             matmul.c == matmul.d ? pointer(operands.d) : nullptr, matmul.c.get(), pointer(operands.d),
                             matmul.d.get(), &pick.algo, pointer(operands.workspace), workspace_limit,
                             static_cast<cudaStream_t>(stream)));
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
