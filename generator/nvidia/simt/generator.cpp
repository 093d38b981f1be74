#include <fmt/core.h>

#include <algorithm>

#include "generator/nvidia/family.hpp"
#include "generator/nvidia/matrix_sum.hpp"
#include "generator/nvidia/quantise.hpp"
#include "generator/nvidia/reorder.hpp"
#include "generator/nvidia/simt/gemm.hpp"
#include "generator/nvidia/simt/output.hpp"
#include "logic/gemm/block_scales.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/gemm/matrix_sums.hpp"
#include "logic/nvidia/simt.hpp"
#include "logic/reorder/quantise.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith::ptx {
namespace simt {
namespace {

enum class Role : std::uint8_t { fallback, library, search };

struct Recipe {
  Role role;
  Tile tile;
  Grid warps;
  int stages;
  bool aligned;
};

/// The fallback comes first, and next the kernel that is fastest on large problems.
std::vector<Recipe> recipes_for(DataType input) {
  using enum Role;
  // clang-format off
  switch (input) {
    case DataType::f32:
      return {{fallback, {64, 64, 16}, {2, 2}, 4, false},
              {library, {128, 128, 16}, {2, 4}, 3, true},
              {library, {128, 128, 16}, {2, 4}, 3, false},
              {library, {128, 64, 16}, {2, 2}, 3, true},
              {library, {128, 16, 16}, {4, 1}, 4, true},
              {library, {32, 64, 32}, {1, 4}, 3, false},
              {library, {32, 32, 32}, {1, 2}, 4, false},
              {search, {128, 128, 8}, {2, 2}, 4, true},
              {search, {256, 128, 8}, {2, 4}, 4, true},
              {search, {128, 256, 8}, {2, 4}, 4, true},
              {search, {128, 96, 16}, {2, 2}, 3, true},
              {search, {96, 128, 16}, {1, 4}, 3, true},
              {search, {64, 128, 16}, {1, 4}, 3, true},
              {search, {128, 32, 16}, {4, 1}, 4, true},
              {search, {128, 16, 32}, {4, 1}, 3, false}};
    case DataType::f64:
      return {{fallback, {64, 64, 16}, {2, 2}, 3, false},
              {library, {128, 128, 16}, {2, 4}, 4, true},
              {library, {128, 128, 16}, {2, 4}, 3, false},
              {library, {128, 64, 16}, {2, 2}, 3, true},
              {library, {64, 64, 16}, {2, 2}, 3, true},
              {library, {32, 32, 32}, {2, 2}, 3, true},
              {library, {32, 32, 32}, {2, 2}, 3, false},
              {search, {128, 96, 16}, {4, 2}, 4, true},
              {search, {96, 64, 16}, {2, 2}, 3, true},
              {search, {64, 128, 16}, {2, 2}, 3, true},
              {search, {64, 32, 32}, {2, 2}, 3, true},
              {search, {64, 16, 32}, {4, 1}, 3, true},
              {search, {16, 64, 32}, {1, 4}, 3, true}};
    case DataType::c32:
      return {{fallback, {64, 64, 8}, {2, 2}, 4, false},
              {library, {128, 64, 8}, {2, 2}, 4, true},
              {library, {32, 32, 16}, {2, 2}, 4, false}};
    case DataType::c64:
      return {{fallback, {64, 64, 8}, {2, 2}, 4, false},
              {search, {64, 64, 16}, {2, 2}, 3, true},
              {library, {32, 32, 16}, {2, 2}, 3, false}};
    case DataType::xf32: return {{fallback, {64, 64, 16}, {2, 2}, 4, false}};
    default: return {{fallback, {64, 64, 64 / size_of(input)}, {2, 4}, 2, false}};
  }
  // clang-format on
}

/// The recipe that fills in what a request leaves out.
Recipe nearest_recipe(const KernelRequest& request) {
  const std::vector<Recipe> recipes = recipes_for(request.type.types.a);
  if (!request.tile) return request.aligned == false || recipes.size() == 1 ? recipes[0] : recipes[1];
  return std::ranges::min(recipes, {}, [&](const Recipe& recipe) {
    const auto distance = [](std::int64_t side, int other) { return std::abs(side - other); };
    return std::pair{distance(request.tile->m, recipe.tile.m) + distance(request.tile->n, recipe.tile.n),
                     request.aligned == !recipe.aligned};
  });
}

Kernel kernel_of(const Design& design) {
  Kernel kernel{.type = design.type,
                .tile = design.tile,
                .waves = design.warps,
                .threads = design.threads(),
                .lds_bytes = design.shared_bytes,
                .workgroups_per_unit = design.blocks_per_sm,
                .helpers = {reduction_name(design.type.types.compute(), design.features)},
                .traits = hopper::Traits{.family = hopper::KernelFamily::simt, .stages = design.stages},
                .declares = declaration_for(design.type, design.features)};
  if (takes_groups(design.type.types)) kernel.declares.features = kernel.declares.features | kGroupFeatures;
  add_sum_helper(kernel);
  const auto require = [&](const OperandLayout& layout, DataType type, int& alignment, int& rows_multiple) {
    if (layout.chunk_bytes == size_of(real_type(type))) return;
    alignment = layout.chunk_bytes;
    rows_multiple = layout.chunk_bytes / layout.element_bytes;
  };
  Predicates& predicates = kernel.predicates;
  require(design.a, design.type.types.a, predicates.alignment_a, predicates.rows_multiple_a);
  require(design.b, design.type.types.b, predicates.alignment_b, predicates.rows_multiple_b);

  const std::string parameters = fmt::format("simt {}x{} {} {} {}", design.warps.m, design.warps.n, design.stages,
                                             predicates.alignment_a, predicates.alignment_b);
  kernel.name = kernel_name(design.type, design.tile, kernel.declares, parameters);
  ProblemType widest = design.type;
  widest.types.d = widest.types.compute();
  if (widest != design.type) kernel.shared_entry_point = kernel_name(widest, design.tile, kernel.declares, parameters);
  return kernel;
}

/// One kernel's code serves every quantised type and order, slowly.
Design dequantising_design() {
  const Recipe recipe = recipes_for(DataType::f32).front();
  return *make_design({{}, recipe.tile, recipe.warps, 2, false, kExtendedTerms, true});
}

Kernel dequantising_kernel(const ProblemType& type) {
  Kernel kernel = kernel_of(dequantising_design());
  kernel.shared_entry_point = helper_name("gemm_quantised", kernel.declares);
  kernel.type = type;
  kernel.declares = declaration_for(type, kExtendedTerms | (kScaleFeatures - Features{Feature::mx_scales}));
  kernel.declares.features = kernel.declares.features | Features{Feature::column_groups, Feature::counted_groups};
  kernel.name = kernel_name(type, kernel.tile, kernel.declares, "simt");
  return kernel;
}

bool dequantises(const GemmTypes& types, Features features) { return !declared_scales(types, features).empty(); }

/// The recipe's arrangement of warps, and then others to try if the tile does not suit it.
std::vector<Grid> warp_grids(const Recipe& recipe) {
  return {recipe.warps, {2, 2}, {2, 4}, {4, 2}, {4, 1}, {1, 4}, {8, 1}, {1, 8}, {2, 1}, {1, 2}, {1, 1}};
}

class SimtGenerator final : public FamilyGenerator {
 public:
  bool supports(const GemmTypes& /*types*/) const override { return true; }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    if (request.cluster && request.cluster->count() != 1) return Rejection{"only wgmma kernels form clusters"};
    if (dequantises(request.type.types, request.features)) {
      if (request.tile) return Rejection{"a quantised kernel with a given tile is a wgmma kernel"};
      return dequantising_kernel(request.type);
    }
    const Recipe recipe = nearest_recipe(request);
    Tile tile = request.tile.value_or(recipe.tile);
    if (tile.k == 0) tile.k = recipe.tile.k;

    std::optional<Rejection> first;
    for (const Grid& warps : request.waves ? std::vector{*request.waves} : warp_grids(recipe)) {
      const Planned<Design> design = make_design({request.type, tile, warps, request.stages.value_or(recipe.stages),
                                                  request.aligned.value_or(recipe.aligned), request.features});
      if (design) return kernel_of(*design);
      if (!first) first = Rejection{design.error()};
    }
    return *first;
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    std::vector<Kernel> kernels;
    for (const Recipe& recipe : recipes_for(type.types.a)) {
      if (recipe.role == Role::search && breadth == Breadth::library) continue;
      // Alignment gains nothing where both operands are transposed on their way, so two recipes may give one kernel.
      Kernel kernel = kernel_of(*make_design({type, recipe.tile, recipe.warps, recipe.stages, recipe.aligned}));
      if (std::ranges::find(kernels, kernel) == kernels.end()) kernels.push_back(std::move(kernel));
    }
    kernels.erase(kernels.begin());  // the fallback
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    if (dequantises(kernel.type.types, kernel.declares.features))
      return Source{kernel.entry_point(), gemm_text(kernel.entry_point(), dequantising_design())};
    const bool aligned = kernel.predicates.alignment_a > 1 || kernel.predicates.alignment_b > 1;
    const Planned<Design> design =
        make_design({kernel.type, kernel.tile, kernel.waves, std::get<hopper::Traits>(kernel.traits).stages, aligned,
                     kernel.declares.features});
    if (!design) return Rejection{design.error()};
    return Source{kernel.entry_point(), gemm_text(kernel.entry_point(), *design)};
  }

  std::optional<Source> emit_helper(const std::string& entry_point) const override {
    using enum DataType;
    for (const DataType compute : {f32, f64, c32, c64, i32}) {
      for (const Features terms : {Features{}, kExtendedTerms}) {
        if (entry_point == reduction_name(compute, terms))
          return Source{entry_point, reduction_text(entry_point, compute, terms_of_reduction(compute, terms))};
      }
    }
    if (entry_point == sum_helper_name()) return emit_matrix_sum();
    if (entry_point == quantise_entry_point()) return emit_quantise();
    if (const ReorderKernel* kernel = find_reorder_kernel(entry_point))
      return Source{entry_point, reorder_text(*kernel)};
    return std::nullopt;
  }

  std::vector<std::string> utilities() const override {
    std::vector<std::string> names = reorder_entry_points();
    names.push_back(quantise_entry_point());
    return names;
  }
};

}  // namespace
}  // namespace simt

const FamilyGenerator& simt_generator() {
  static const simt::SimtGenerator generator;
  return generator;
}

}  // namespace gemmsmith::ptx
