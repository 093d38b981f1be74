#include "generator/amdgpu/plan/proposals.hpp"

#include <algorithm>

#include "generator/amdgpu/plan/candidates.hpp"
#include "logic/gemm/extended_terms.hpp"

namespace gemmsmith::amdgpu {
namespace {

/// A tile's area, and the bytes of k that it would like in a step.
struct Shape {
  int m, n;
  int k_bytes = kCacheLineBytes;
};

constexpr Shape kLargeShapes[] = {{256, 256}, {256, 224}, {256, 128}, {128, 256},
                                  {128, 128}, {128, 64},  {64, 64},   {64, 32}};
constexpr int kLargeTilesInLibrary = 3;
constexpr Shape kMiddleShapes[] = {{128, 128}, {128, 64}, {128, 32}};
// Skinny tiles are deep, so that the large operand streams in whole cache lines with many loads in flight.
constexpr Shape kSmallShapes[] = {{64, 64}, {32, 32, 256}, {64, 16, 256}, {16, 64, 256}};
constexpr Shape kStreamingShapes[] = {{16, 16}, {32, 16}, {32, 32}};

// A layer seldom makes a whole number of rounds of the tiles above. These are among those that `bench_cost_model ARCH
// cover` ranks first across the families: for every pass of a model, and for its forward pass on CDNA's many units.
constexpr Shape kLayerShapes[] = {{192, 128}, {160, 128}, {96, 128}, {96, 64}};
constexpr Shape kForwardShapes[] = {{192, 256}, {224, 192}, {192, 192}, {160, 192}, {128, 96}, {128, 64},
                                    {96, 96},   {160, 64},  {64, 96},   {64, 64},   {224, 64}, {64, 32}};
constexpr Shape kForwardStreamingShapes[] = {{48, 32}, {32, 64}, {48, 64}, {64, 48}, {80, 64}};

constexpr Shape kExtendedLayerShapes[] = {{256, 128}, {128, 64}, {64, 64}, {64, 16, 256}};
constexpr Shape kExtendedStreamingShapes[] = {{32, 16}, {32, 32}};

// Quantised layers have kernels for their forward pass alone. The first of each list serve the less usual types.
constexpr Shape kWeightShapes[] = {{128, 128}, {128, 256}, {64, 64}};
// For few tokens. In the timing model, streaming the weights is faster on CDNA, and passing them through LDS on RDNA.
constexpr Shape kStreamingWeightShapes[] = {{32, 16}, {48, 16}, {32, 32}, {32, 64}};
constexpr Shape kSkinnyWeightShape{64, 16, 512};
constexpr Shape kScaledShapes[] = {{128, 128}, {64, 16, 256}, {64, 64, 256}, {256, 256},    {256, 128},
                                   {128, 256}, {192, 256},    {256, 192},    {192, 128},    {160, 128},
                                   {160, 256}, {128, 96},     {128, 64},     {64, 32, 256}, {32, 32, 256}};
constexpr Shape kScaledStreamingShapes[] = {{16, 16}, {32, 16}, {32, 32}};

constexpr int kSearchSides[] = {16, 32, 64, 96, 128, 160, 192, 224, 256};
constexpr int kStreamingSearchSides[] = {16, 32, 48, 64, 80};

/// An odd count of instructions along a side needs narrow loads, unless that side's operand is contiguous in k.
Shape suited_to(const ProblemType& type, Shape shape) {
  if (shape.n != 224 || !type.trans_b) return shape;
  return type.trans_a ? Shape{224, shape.m, shape.k_bytes} : Shape{shape.m, 192, shape.k_bytes};
}

/// Mixed 8-bit inputs and 8-bit outputs are many types that few use.
bool is_rare(const GemmTypes& types) { return types.a != types.b || is_fp8(types.d); }

/// The types of today's models.
bool is_of_layers(const GemmTypes& types) {
  const bool is_e5m2 = types.a == DataType::e5m2 || types.a == DataType::e5m2_fnuz;
  return !is_rare(types) && !is_e5m2 && (size_of(types.d) == 2 || types.a == DataType::i8);
}

class Proposals {
 public:
  Proposals(const Target& target, const ProblemType& type) : target_(target), type_(type) {}

  /// Returns whether the shape has a kernel worth keeping.
  bool add(Shape shape, std::optional<bool> aligned = {}) {
    const bool has_whole_blocks = !(features_ & kBlockFeatures).empty();
    const int k_bytes =
        has_whole_blocks ? shape.k_bytes : wanted_k_bytes(target_, type_, {shape.m, shape.n}, shape.k_bytes);
    KernelRequest request{.type = type_, .aligned = aligned, .features = features_};
    Planned<KernelPlan> plan = Rejection{""};
    // A depth that uses a small part of each cache line is not worth having.
    for (int bytes = k_bytes; !plan && bytes >= std::min(k_bytes, kCacheLineBytes / 2); bytes /= 2) {
      request.tile = Tile{shape.m, shape.n, std::max(depth_of(type_.types, bytes), 4)};
      plan = plan_request(target_, request);
      // More waves than this only squeeze a tile that is too large for its type into the registers.
      if (plan && plan->waves.count() > (plan->target->one_wave_fills_simd() ? 4 : 8)) plan = Rejection{""};
    }
    if (!plan) return false;
    keep(std::move(*plan));
    return true;
  }

  void add_streaming(Shape shape, int k_waves = kSimdsPerUnit) {
    Planned<KernelPlan> plan = plan_request(
        target_,
        {.type = type_, .tile = Tile{shape.m, shape.n}, .stages = 0, .k_waves = k_waves, .features = features_});
    if (plan) keep(std::move(*plan));
  }

  const Target& target() const { return target_; }
  /// For the shapes that follow.
  void ask_for(Features features) { features_ = features; }

  std::vector<KernelPlan> take() { return std::move(plans_); }

 private:
  void keep(KernelPlan plan) {
    const auto is_same = [&](const Parameters& other) { return other == plan; };
    if (std::ranges::none_of(plans_, is_same)) plans_.push_back(std::move(plan));
  }

  const Target& target_;
  ProblemType type_;
  Features features_;
  std::vector<KernelPlan> plans_;
};

void add_library(Proposals& proposals, const Target& target, const ProblemType& type) {
  const bool rare = is_rare(type.types);
  int large_left = rare ? 1 : kLargeTilesInLibrary;
  for (const Shape shape : kLargeShapes) {
    if (large_left > 0 && proposals.add(suited_to(type, shape))) --large_left;
  }
  // The smaller tiles take unaligned operands on every target.
  for (const Shape shape : kSmallShapes) {
    if (!rare || shape.m == 64) proposals.add(shape, false);
  }
  if (rare) return;
  proposals.add(kMiddleShapes[0]);
  for (const Shape shape : kMiddleShapes) proposals.add(shape, false);
  for (const Shape shape : kStreamingShapes) proposals.add_streaming(shape);
  if (!is_of_layers(type.types)) return;
  for (const Shape shape : kLayerShapes) proposals.add(shape);
  if (!type.trans_a || type.trans_b || !target.one_wave_fills_simd()) return;
  for (const Shape shape : kForwardShapes) proposals.add(shape);
  for (const Shape shape : kForwardStreamingShapes) proposals.add_streaming(shape);
}

/// Whether no plain kernel takes the types, or none that is worth having in every order.
bool is_of_quantised_layers(const GemmTypes& types) {
  return types.is_quantised() || types.accumulator() != types.compute();
}

void add_quantised(Proposals& proposals, const GemmTypes& types, Features features, bool is_usual) {
  using Shapes = std::span<const Shape>;
  const bool has_weights = types.widens_weights();
  const auto usual_or_first = [&](Shapes all, std::size_t few) { return is_usual ? all : all.first(few); };
  proposals.ask_for(features);
  for (const Shape shape : has_weights ? usual_or_first(kWeightShapes, 1) : usual_or_first(kScaledShapes, 2)) {
    // Waves that share a SIMD may lack the registers.
    if (!proposals.add(shape) && shape.m * shape.n == 128 * 128) proposals.add({128, 64});
  }
  if (has_weights && !proposals.target().one_wave_fills_simd()) {
    proposals.add(kSkinnyWeightShape);
    return;
  }
  for (const Shape shape :
       has_weights ? usual_or_first(kStreamingWeightShapes, 1) : usual_or_first(kScaledStreamingShapes, 0))
    proposals.add_streaming(shape);
}

void add_quantised_layers(Proposals& proposals, const Target& target, const ProblemType& type) {
  using enum Feature;
  const GemmTypes& types = type.types;
  const bool is_e4m3_pair = types.a == types.b && (types.a == DataType::e4m3 || types.a == DataType::e4m3_fnuz);
  if (!type.trans_a || type.trans_b || (is_e4m3_pair ? size_of(types.d) == 1 : !is_of_quantised_layers(types))) return;
  const bool is_usual = types.widens_weights() ? bits_of(types.a) == 4 && types.d == types.b
                                               : types.d == DataType::bf16 && multiplies_with_matrices(target, type);
  add_quantised(proposals, types, is_e4m3_pair ? Features{block_scales} : Features{}, is_usual);
  if (is_e4m3_pair) add_quantised(proposals, types, {mx_scales}, is_usual);
  if (!is_usual) return;
  // These take gated layers, and any layout of the scales.
  add_quantised(proposals, types, kExtendedTerms | (is_e4m3_pair ? Features{block_scales} : Features{strided_scales}),
                false);
  if (types.b == DataType::e2m1) add_quantised(proposals, types, {strided_scales}, true);
  if (is_e4m3_pair) {
    add_quantised(proposals, types, {mx_scales, strided_scales}, false);
    add_quantised(proposals, types, {block_scales, line_scales_a}, false);
  }
}

/// Every usual type has one tile with all the extended terms. Layers have more where those terms are common: in the
/// forward pass, and on the way back to their inputs.
void add_extended(Proposals& proposals, const ProblemType& type) {
  const bool is_forward = type.trans_a && !type.trans_b;
  if (type.types.compute() != DataType::f32 || (is_rare(type.types) && !is_forward)) return;
  proposals.ask_for(kExtendedTerms);
  if (!proposals.add({128, 128}, false)) proposals.add({64, 64}, false);
  if (type.trans_b || size_of(type.types.a) > 2 || size_of(type.types.d) > 2) return;
  for (const Shape shape : kLargeShapes) {
    if (proposals.add(shape)) break;
  }
  if (!is_of_layers(type.types)) return;
  for (const Shape shape : kExtendedLayerShapes) proposals.add(shape, false);
  for (const Shape shape : kExtendedStreamingShapes) proposals.add_streaming(shape);
}

}  // namespace

std::vector<KernelPlan> propose_plans(const Target& target, const ProblemType& type, Breadth breadth) {
  Proposals proposals(target, type);
  add_quantised_layers(proposals, target, type);
  proposals.ask_for({});
  const bool is_plain = !is_of_quantised_layers(type.types);
  if (is_plain) add_library(proposals, target, type);
  if (breadth == Breadth::library) {
    if (is_plain) add_extended(proposals, type);
    return proposals.take();
  }

  for (const int m : kSearchSides) {
    for (const int n : kSearchSides) {
      for (const int k_bytes : {128, std::min(m, n) <= 32 || !target.one_wave_fills_simd() ? 256 : 64})
        proposals.add({m, n, k_bytes});
    }
  }
  for (const int m : kStreamingSearchSides) {
    for (const int n : kStreamingSearchSides) proposals.add_streaming({m, n});
  }
  return proposals.take();
}

}  // namespace gemmsmith::amdgpu
