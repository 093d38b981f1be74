#include "generator/config/tensile/problem_type.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "logic/gemm/settings.hpp"

namespace gemmsmith::config::tensile {
namespace {

using yaml::Node;

constexpr std::int64_t kMostIndices = 18;

struct TypeName {
  std::string_view letters, name;
  /// Logic files give numbers, which differ between the two generators.
  std::string_view tensile_number, lite_number;
  std::string_view a, b = a;
};

constexpr std::string_view kPackedInt8 = "4xi8";
constexpr TypeName kTypeNames[] = {
    {"s", "single", "0", "0", "f32"},
    {"d", "double", "1", "1", "f64"},
    {"c", "complexSingle", "2", "2", "c32"},
    {"z", "complexDouble", "3", "3", "c64"},
    {"h", "half", "4", "4", "f16"},
    {kPackedInt8, "int8x4", "5", "5", "i8"},
    {"i", "int32", "6", "6", "i32"},
    {"b", "bfloat16", "7", "7", "bf16"},
    {"i8", "int8", "8", "8", "i8"},
    {"x", "xfloat32", "9", "10", "xf32"},
    {"f8", "float8", "10", "", "f8"},
    {"b8", "bfloat8", "11", "", "bf8"},
    {"f8b8", "float8Bfloat8", "12", "", "f8", "bf8"},
    {"b8f8", "bfloat8Float8", "13", "", "bf8", "f8"},
    {"f8n", "float8_fnuz", "", "11", "e4m3_fnuz"},
    {"b8n", "bfloat8_fnuz", "", "12", "e5m2_fnuz"},
    {"f8b8n", "float8Bfloat8_fnuz", "", "13", "e4m3_fnuz", "e5m2_fnuz"},
    {"b8f8n", "bfloat8Float8_fnuz", "", "14", "e5m2_fnuz", "e4m3_fnuz"},
    // TensileLite's letters for these once meant FNUZ, so only its numbers settle the encoding.
    {"", "", "", "15", "e4m3"},
    {"", "", "", "16", "e5m2"},
    {"", "", "", "17", "e4m3", "e5m2"},
    {"", "", "", "18", "e5m2", "e4m3"},
    {"", "complexFloat", "", "", "c32"},
};

struct Feature {
  std::string_view key, meaning;
  /// Kernels that have it also run plain GEMMs, so their tuning still carries over.
  bool optional_at_launch = false;
};

constexpr Feature kMissingFeatures[] = {
    {"MirrorDimsA", "walking an index backwards"},
    {"MirrorDimsB", "walking an index backwards"},
    {"ZeroPadA", "reading zeros beyond an edge"},
    {"ZeroPadB", "reading zeros beyond an edge"},
    {"Fp16AltImpl", "multiplying f16 as bf16"},
    {"Fp16AltImplRound", "multiplying f16 as bf16"},
    {"StochasticRounding", "rounding at random"},
    {"Sparse", "a sparse operand"},
    {"SparseA", "a sparse operand"},
    {"SwizzleTensorA", "a swizzled operand"},
    {"SwizzleTensorB", "a swizzled operand"},
    {"MXBlockA", "scales for each block"},
    {"MXBlockB", "scales for each block"},
    {"B2BGemm", "two fused GEMMs"},
    {"FusedGemmA2A", "sending D to other GPUs"},
    {"UseGateResidual", "a gate on the result", true},
    {"UseScaleCD", "scales on C and D", true},
};

// clang-format off
/// The rest of the keys: those that are read below, then those that Tensile derives or that leave the result alone.
constexpr std::string_view kTypeKeys[] = {
    "OperationType", "DataType", "DataTypeA", "DataTypeB", "DestDataType", "ComputeDataType", "F32XdlMathOp",
    "HighPrecisionAccumulate", "TransposeA", "TransposeB", "ComplexConjugateA", "ComplexConjugateB", "Batched",
    "StridedBatched", "IndexAssignmentsA", "IndexAssignmentsB", "NumIndicesC", "SetConstStrideA", "SetConstStrideB",
    "Fp32toFp8SWClip", "UseBias", "UseScaleAB", "UseScaleAlphaVec", "MacDataTypeA", "MacDataTypeB",
    "GroupedGemm", "Gradient", "UseE", "OutputAmaxD", "BiasSrc",

    "UseBeta", "UseInitialStrides", "UseInitialStridesAB", "UseInitialStridesCD", "AllowNoFreeDims",
    "SilentHighPrecisionAccumulate", "TileAwareSelection", "Fp8NoPackUpConversion", "ConvolutionConfig", "NumIndicesLD",
    "IndexAssignmentsLD", "Activation", "ActivationType", "ActivationHPA", "ActivationFused", "ActivationGuard",
    "ActivationNoGuard", "ActivationComputeDataType", "BiasDataTypeList", "BiasTypeList",
    "SetConstStrideBias", "DataTypeE", "DataTypeAmaxD", "SupportUserArgs", "MirrorDimsMetadata",
    "AssignedDerivedParameters", "TotalIndices", "IndicesFree", "IndicesBatch", "IndicesSummation", "NumIndicesFree",
    "NumIndicesBatch", "NumIndicesSummation", "IndexUnroll", "IndexUnrollA", "IndexUnrollB", "Index0", "Index1",
    "Index01A", "Index01B", "Tensor0", "Tensor1", "TileA", "TileB", "TLUA", "TLUB",
    "BetaOnlyUseBias", "DataTypeMetadata", "DataTypeMXSA", "DataTypeMXSB", "IndexAssignmentsMetadata", "IndexUnrollM",
    "Int4EncodingA", "isMixMode", "MetadataLayout", "MirrorDimsMXSA", "MirrorDimsMXSB", "ScaleBlockSizeA",
    "ScaleZeroPointA", "SetConstStrideGate",
};
// clang-format on

bool flag(const Node& type, std::string_view key, bool otherwise = false) {
  const Node* value = type.find(key);
  return value == nullptr || value->is_null() ? otherwise : value->boolean(key);
}

void check_keys(const Node& type, Source source, ConfigBuilder& notes) {
  std::vector<std::string_view> valid(std::begin(kTypeKeys), std::end(kTypeKeys));
  for (const Feature& feature : kMissingFeatures) {
    valid.push_back(feature.key);
    const Node* value = type.find(feature.key);
    if (value == nullptr || !is_switched_on(*value)) continue;
    if (!feature.optional_at_launch) {
      throw value->location.unsupported("{} ({}) is not supported", feature.key, feature.meaning);
    }
    notes.note(fmt::format("{} ({}) is left out: the entries serve plain GEMMs", feature.key, feature.meaning));
  }
  for (const yaml::Entry& entry : type.entries("ProblemType")) {
    if (find_word(entry.key, valid)) continue;
    // A logic file also holds whatever its release derived.
    if (source == Source::logic && !same_word(entry.value->scalar, "true")) continue;
    if (source == Source::config) located(entry.location, [&] { check_spelling("ProblemType key", entry.key, valid); });
    if (is_switched_on(*entry.value))
      notes.note(fmt::format("the ProblemType key {} is not known, and is ignored", quote(entry.key)));
  }
}

/// The type that `key` names, or `otherwise`.
TypeName read_type(const Node& type, std::string_view key, const TypeName& otherwise) {
  const Node* value = type.find(key);
  if (value == nullptr || value->is_null()) return otherwise;
  const std::string_view text = value->text(key);
  const bool is_lite = type.find("UseBias") != nullptr || type.find("DataTypeA") != nullptr;
  const std::optional<DataType> common = parse_data_type(text, Fp8Encoding::ocp);
  for (const TypeName& known : kTypeNames) {
    const std::string_view number = is_lite ? known.lite_number : known.tensile_number;
    if (!folded(text).empty() && (same_word(text, known.letters) || same_word(text, known.name) || text == number))
      return known;
  }
  if (common) return {.a = name(*common)};
  throw value->location.unsupported("{} {} is not a type that is supported", key, quote(text));
}

void read_types(const Node& type, const Target& target, std::string_view written_for, Contraction& contraction,
                ConfigBuilder& notes) {
  TypeName input = read_type(type, "DataType", {});
  input.a = read_type(type, "MacDataTypeA", input).a;
  input.b = read_type(type, "MacDataTypeB", input).b;
  if (input.a.empty() || input.b.empty()) throw type.location.error("the ProblemType has no DataType");
  const auto ours = [&](std::string_view text) {
    // gfx12 has only OCP types, and its first logic files gave them the numbers that are now FNUZ's.
    if (written_for.starts_with("gfx12")) text = text.substr(0, text.find("_fnuz"));
    return *parse_data_type(text, target.plain_fp8());
  };
  const TypeName output = read_type(type, "DestDataType", input);
  GemmTypes& types = contraction.types = {ours(input.a), ours(input.b), ours(output.a)};
  if (ours(read_type(type, "DataTypeA", input).a) != types.a ||
      ours(read_type(type, "DataTypeB", input).b) != types.b) {
    throw type.location.unsupported("DataTypeA or DataTypeB (converting an input as it is read) is not supported");
  }
  if (types.a == DataType::f32 && read_type(type, "F32XdlMathOp", input).a == "xf32")
    types.a = types.b = DataType::xf32;
  if (input.letters == kPackedInt8) contraction.packing = 4;
  located(type.location, [&] {
    check(types);
    target.require(types);
  });

  if (is_fp8(types.d) && !flag(type, "Fp32toFp8SWClip", true)) {
    throw type.location.unsupported("Fp32toFp8SWClip: False is not supported: 8-bit results always saturate");
  }
  const DataType compute = ours(read_type(type, "ComputeDataType", output).a);
  if (compute != types.compute() && compute != types.d) {
    throw type.location.unsupported("ComputeDataType {} is not supported for {}", name(compute), to_string(types));
  }
  if (compute == DataType::f16 && !flag(type, "HighPrecisionAccumulate")) notes.note(std::string(kHalfSumsNote));
}

std::size_t read_index(const Node& node, std::string_view what) {
  return static_cast<std::size_t>(node.integer(what, 0, kMostIndices - 1));
}

const Node& required(const Node& type, std::string_view key) {
  const Node* value = type.find(key);
  if (value == nullptr) throw type.location.error("a TensorContraction needs {}", key);
  return *value;
}

void read_indices(const Node& type, Contraction& contraction) {
  auto& [a, b, c, d] = contraction.indices;
  if (contraction.is_gemm) {
    const bool batched = flag(type, "Batched");
    const std::size_t m = 0, n = 1, batch = 2, k = batched ? 3 : 2;
    a = flag(type, "TransposeA") ? std::vector{k, m} : std::vector{m, k};
    b = flag(type, "TransposeB", true) ? std::vector{n, k} : std::vector{k, n};
    c = {m, n};
    for (auto* tensor : {&a, &b, &c}) {
      if (batched) tensor->push_back(batch);
    }
  } else {
    for (const auto& [key, tensor] : {std::pair{"IndexAssignmentsA", &a}, std::pair{"IndexAssignmentsB", &b}}) {
      for (const Node* index : required(type, key).items(key)) tensor->push_back(read_index(*index, key));
      if (tensor->empty() || std::set(tensor->begin(), tensor->end()).size() != tensor->size()) {
        throw type.location.error("{} must list different indices", key);
      }
    }
    c.resize(static_cast<std::size_t>(required(type, "NumIndicesC").integer("NumIndicesC", 1, kMostIndices)));
    std::iota(c.begin(), c.end(), 0);
  }
  d = c;
  contraction.index_count = std::max({std::ranges::max(a), std::ranges::max(b), c.back()}) + 1;
  for (std::size_t index = 0; index < contraction.index_count; ++index) {
    if (std::ranges::count(a, index) + std::ranges::count(b, index) + std::ranges::count(c, index) < 2) {
      throw type.location.error("index {} must belong to at least two of A, B and C", index);
    }
  }
}

void read_constant_strides(const Node& type, std::string_view key, std::map<std::size_t, std::int64_t>& strides) {
  const Node* list = type.find(key);
  if (list == nullptr) return;
  for (const Node* item : list->items(key)) {
    const auto pair = item->items(key);
    if (pair.size() != 2) throw item->location.error("{} takes pairs of an index and its stride", key);
    strides[read_index(*pair[0], key)] = pair[1]->integer(key, -1, kMaxExtent);
  }
}

Epilogue read_outputs(const Node& type) {
  const auto has = [&](std::string_view key) { return type.find(key) != nullptr && is_switched_on(*type.find(key)); };
  Epilogue epilogue{.aux = has("UseE") && !has("Gradient"), .amax = has("OutputAmaxD")};
  if (!has("Gradient")) return epilogue;
  if (has("UseE")) epilogue.activation = Activation::dgelu;
  if (!has("UseBias")) return epilogue;
  const Node* source = type.find("BiasSrc");
  epilogue.bias_gradient = BiasGradient::d;
  if (source == nullptr) return epilogue;
  epilogue.bias_gradient = static_cast<BiasGradient>(located(source->location, [&] {
    return choose("BiasSrc", source->text("BiasSrc"), info(Setting::bias_gradient).words);
  }));
  return epilogue;
}

/// These say what a kernel can do, not what a call asks for, and our kernels can do it too.
void note_epilogue(const Node& type, ConfigBuilder& notes) {
  if (const Node* scales = type.find("UseScaleAB"); scales != nullptr && same_word(scales->scalar, "Block")) {
    throw scales->location.unsupported("UseScaleAB: Block (scales for each block) is not supported");
  }
  std::vector<std::string_view> keys{"UseBias", "UseScaleAB", "UseScaleAlphaVec", "Activation"};
  std::erase_if(keys,
                [&](std::string_view key) { return type.find(key) == nullptr || !is_switched_on(*type.find(key)); });
  if (keys.empty()) return;
  notes.note(fmt::format(
      "{}: the sizes are tuned without these, and their entries also serve calls with our bias, scales and activations",
      joined(keys)));
}

}  // namespace

bool is_switched_on(const Node& node) {
  constexpr std::string_view kOff[] = {"", "0", "false", "no", "off", "none"};
  return node.is_scalar() ? !find_word(node.scalar, kOff) : !node.children.empty();
}

Contraction read_problem_type(const Node& node, Source source, const Target& target, ConfigBuilder& notes,
                              std::string_view written_for) {
  Contraction contraction{.location = node.location};
  if (const Node* operation = node.find("OperationType")) {
    const std::string_view text = operation->text("OperationType");
    contraction.is_gemm = same_word(text, "GEMM");
    if (!contraction.is_gemm && !same_word(text, "TensorContraction")) {
      throw operation->location.unsupported("OperationType {} is not supported: use GEMM or TensorContraction",
                                            quote(text));
    }
  }
  check_keys(node, source, notes);
  read_types(node, target, written_for, contraction, notes);
  read_indices(node, contraction);
  read_constant_strides(node, "SetConstStrideA", contraction.constant_strides[kA]);
  read_constant_strides(node, "SetConstStrideB", contraction.constant_strides[kB]);
  if (contraction.packing > 1 &&
      (!contraction.is_gemm || !flag(node, "TransposeA") || flag(node, "TransposeB", true))) {
    throw node.location.unsupported("DataType 4xi8 (k packed in fours) is supported for TN only; use I8");
  }
  contraction.conjugate = {flag(node, "ComplexConjugateA"), flag(node, "ComplexConjugateB")};
  if (!flag(node, "StridedBatched", true)) contraction.batching = Batching::pointer_array;
  contraction.has_beta = flag(node, "UseBeta", true);
  contraction.epilogue = read_outputs(node);
  contraction.is_grouped = flag(node, "GroupedGemm");
  if (contraction.is_grouped && source == Source::logic) {
    notes.note("GroupedGemm is left out: a logic file does not record the groups, so its entries serve plain GEMMs");
  }
  note_epilogue(node, notes);
  return contraction;
}

}  // namespace gemmsmith::config::tensile
