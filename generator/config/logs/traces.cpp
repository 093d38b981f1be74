// The traces of rocBLAS, hipBLASLt and cuBLASLt, which print a call's arguments as they were passed.

#include <algorithm>
#include <array>
#include <map>

#include "generator/config/logs/log_lines.hpp"

namespace gemmsmith::config {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::size_t kNowhere = std::string_view::npos;

/// The arguments of one of rocBLAS's GEMMs, in order. `-` stands for one that does not matter.
Words rocblas_signature(std::string_view function) {
  const auto is = [&](std::string_view part) { return function.find(part) != kNowhere; };
  Words names = split(
      is("_ex")
          ? "trans_a trans_b m n k - - a_type lda stride_a - b_type ldb stride_b beta - c_type ldc stride_c - d_type "
            "ldd stride_d batch compute_type - - flags"
          : "trans_a trans_b m n k - - lda stride_a - ldb stride_b beta - ldc stride_c batch",
      ' ');
  if (!is("strided")) std::erase_if(names, [](std::string_view name) { return name.starts_with("stride"); });
  if (!is("batched")) std::erase(names, "batch");
  return names;
}

/// The cells of a line, where a complex scalar such as `(1,0)` is one.
Words trace_cells(std::string_view text) {
  Words cells;
  for (const std::string_view cell : words_between(text, ",;\t\"")) {
    const bool continues = !cells.empty() && cells.back().starts_with('(') && !cells.back().ends_with(')');
    if (continues) cells.back() = {cells.back().begin(), cell.end()};
    if (!continues) cells.push_back(trimmed(cell));
  }
  return cells;
}

/// `key=value` words, such as those in one pair of brackets.
class Attributes {
 public:
  explicit Attributes(std::string_view text) {
    for (const std::string_view word : words_between(text, " \t[]")) {
      if (const std::size_t equals = word.find('='); equals != kNowhere)
        values_.emplace(folded(word.substr(0, equals)), word.substr(equals + 1));
    }
  }

  /// The two libraries differ in letter case and `_`. Each leaves out what is at its default.
  std::string_view operator()(std::string_view key, std::string_view otherwise = "") const {
    const auto found = values_.find(folded(key));
    return found == values_.end() ? otherwise : found->second;
  }
  bool has_pointer(std::string_view key) const { return (*this)(key).find_first_not_of("0xX") != kNowhere; }

 private:
  std::map<std::string, std::string_view> values_;
};

/// What is within `name=[...]`. Empty if the line lacks it, or ends within it.
std::string_view bracketed(std::string_view line, std::string_view name) {
  const std::size_t start = line.find(fmt::format("{}=[", name));
  const std::size_t end = line.find(']', start);
  return end == kNowhere ? std::string_view() : line.substr(start, end - start).substr(name.size() + 2);
}

std::string_view lt_type(std::string_view name) {
  // clang-format off
  constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"R_16F", "f16"}, {"R_16BF", "bf16"}, {"R_32F", "f32"}, {"R_64F", "f64"}, {"C_32F", "c32"}, {"C_64F", "c64"},
      {"R_8I", "i8"}, {"R_32I", "i32"}, {"R_8F_E4M3", "e4m3"}, {"R_8F_E5M2", "e5m2"},
      {"R_8F_E4M3_FNUZ", "e4m3_fnuz"}, {"R_8F_E5M2_FNUZ", "e5m2_fnuz"}, {"R_4F_E2M1", "e2m1"},
  };
  // clang-format on
  for (const auto& [theirs, ours] : kTypes) {
    if (same_word(name, theirs)) return ours;
  }
  return name;
}

/// Those of 16 bytes and more are all alike to a kernel, and telling them apart would split one problem into many.
std::string_view alignment_of(std::string_view pointer) {
  const char last = pointer.empty() ? '0' : pointer.back();
  if (last == '0') return "256";
  if (last == '8') return "8";
  if (std::string_view("4cC").find(last) != kNowhere) return "4";
  return std::string_view("26aAeE").find(last) != kNowhere ? "2" : "1";
}

/// One matrix of an Lt call, as a column-major GEMM sees it.
struct LtMatrix {
  LtMatrix(std::string_view line, const Attributes& call, std::string_view letter, std::string_view operation)
      : layout(bracketed(line, fmt::format("{}desc", letter))),
        pointer(call(letter)),
        is_row_major(layout("order") == "ORDER_ROW"),
        is_transposed(operation != "OP_N"),
        is_conjugated(operation == "OP_C") {}

  /// Of op(X).
  std::string_view rows() const { return layout(is_transposed ? "cols" : "rows"); }
  std::string_view columns() const { return layout(is_transposed ? "rows" : "cols"); }

  Attributes layout;
  std::string_view pointer;
  bool is_row_major, is_transposed, is_conjugated;
};

void add_lt_epilogue(const Attributes& compute, const Attributes& whole_line, bool swaps_operands, Call& call) {
  const auto add = [&](std::string_view name, std::string_view value) { call.arguments.push_back({name, value}); };
  for (const std::string_view part : split(compute("epilogue", "DEFAULT"), '_')) {
    if (part == "BIAS") {
      add("bias_vector", "true");
    } else if (part == "AUX") {
      add("use_e", "true");
    } else if (part.starts_with("BGRAD")) {
      add("gradient", "true");
      add("bias_vector", "true");
      add("bias_source", part == "BGRADA" ? "a" : part == "BGRADB" ? "b" : "d");
    } else if (part == "DGELU" || part == "DRELU") {
      add("gradient", "true");
      add("activation", part.substr(1));
    } else if (part != "EPILOGUE" && part != "DEFAULT" && part != "EXT") {
      add("activation", part);
    }
  }
  add("bias_type", lt_type(compute("biasType", compute("biasDataType"))));
  add("aux_type", lt_type(compute("epilogueAuxDataType", compute("auxType"))));
  if (const std::string_view ld = compute("epilogueAuxLd", "0"); ld != "0") add("ldaux", ld);
  if (compute.has_pointer("aScalePointer"))
    add(swaps_operands ? "scale_b" : "scale_a", compute("aScaleMode", "tensor"));
  if (compute.has_pointer("bScalePointer"))
    add(swaps_operands ? "scale_a" : "scale_b", compute("bScaleMode", "tensor"));
  if (compute.has_pointer("cScalePointer")) add("scaleC", "true");
  if (compute.has_pointer("dScalePointer")) add("scale_d", "true");
  if (compute.has_pointer("amaxDPointer")) add("amaxD", "true");
  if (!whole_line("alphaVector").empty() || compute("pointerMode").find("VECTOR") != kNowhere)
    add("scale_alpha_vector", "true");
}

}  // namespace

std::optional<Call> parse_rocblas_trace(std::string_view line) {
  const std::size_t start = line.find("rocblas_");
  if (start == kNowhere) return std::nullopt;
  const Words cells = trace_cells(line.substr(start));
  if (cells.size() < 2 || cells[0].find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != kNowhere)
    return std::nullopt;
  Call call{Call::Library::rocblas, {{"function", cells[0]}}};
  const Words names = rocblas_signature(cells[0]);
  if (cells.size() <= names.size()) call.damage = kCutShort;
  for (std::size_t index = 0; index < std::min(names.size(), cells.size() - 1); ++index) {
    if (cells[index + 1].find("rocblas_") != kNowhere && names[index] != "flags") call.damage = kMixedUp;
    call.arguments.push_back({names[index], cells[index + 1]});
  }
  return call;
}

std::optional<Call> parse_lt_trace(std::string_view line) {
  const std::size_t start = std::min(line.find("[cublasLt]"), line.find("[HIPBLASLT]"));
  if (start == kNowhere) return std::nullopt;
  line.remove_prefix(start);
  // The API's level prints each call once more, and queries for a heuristic have the same descriptors.
  if (line.find("[Trace]") == kNowhere || line.find("atmul] ") == kNowhere)
    return Call{.arguments = {{"function", "other"}}};

  const Attributes whole_line(line), compute(bracketed(line, "computeDesc"));
  const LtMatrix a(line, whole_line, "A", compute("transA", "OP_N")),
      b(line, whole_line, "B", compute("transB", "OP_N"));
  const LtMatrix c(line, whole_line, "C", "OP_N"), d(line, whole_line, "D", "OP_N");
  Call call{Call::Library::hipblaslt};
  if (compute("computeType").empty() || whole_line("beta").empty()) call.damage = kCutShort;
  if (line.rfind("[Trace]") != line.find("[Trace]")) call.damage = kMixedUp;
  if (call.damage.empty() && (a.rows() != d.rows() || b.columns() != d.columns() || a.columns() != b.rows())) {
    call.damage = "the shapes of its matrices do not agree";
  }

  // A row-major D is the column-major product of the operands' transposes, in the other order.
  const bool swaps = d.is_row_major;
  const std::array matrices{swaps ? &b : &a, swaps ? &a : &b, &c, &d};
  const auto letter = [&](const LtMatrix& matrix) {
    return (matrix.is_transposed != matrix.is_row_major) != swaps ? "T" : "N";
  };
  call.arguments = {{"m", swaps ? d.columns() : d.rows()},
                    {"n", swaps ? d.rows() : d.columns()},
                    {"k", a.columns()},
                    {"batch", d.layout("batchCount", "1")},
                    {"trans_a", letter(*matrices[0])},
                    {"trans_b", letter(*matrices[1])},
                    {"conjugate_a", matrices[0]->is_conjugated ? "true" : "false"},
                    {"conjugate_b", matrices[1]->is_conjugated ? "true" : "false"},
                    {"compute_type", compute("computeType")},
                    {"beta", whole_line("beta")}};
  constexpr std::string_view kKeys[][4] = {{"a_type", "lda", "stride_a", "alignment_a"},
                                           {"b_type", "ldb", "stride_b", "alignment_b"},
                                           {"c_type", "ldc", "stride_c", "alignment_c"},
                                           {"d_type", "ldd", "stride_d", "alignment_d"}};
  for (std::size_t index = 0; index < matrices.size(); ++index) {
    const Attributes& layout = matrices[index]->layout;
    const auto& [type, ld, stride, alignment] = kKeys[index];
    call.arguments.insert(call.arguments.end(), {{type, lt_type(layout("type"))},
                                                 {ld, layout("ld")},
                                                 {stride, layout("batch_stride", layout("stridedBatchOffset", "0"))},
                                                 {alignment, alignment_of(matrices[index]->pointer)}});
    if (layout("batchMode").find("POINTER") != kNowhere || layout("batchMode") == "1")
      call.arguments.push_back({"batch_mode", "true"});
    const std::string_view order = layout("order", "ORDER_COL");
    if (order != "ORDER_COL" && order != "ORDER_ROW")
      call.arguments.push_back({index == 1 ? "swizzleB" : "swizzleA", order});
  }
  add_lt_epilogue(compute, whole_line, swaps, call);
  return call;
}

}  // namespace gemmsmith::config
