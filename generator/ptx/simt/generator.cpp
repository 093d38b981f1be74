#include <fmt/core.h>

#include <algorithm>

#include "generator/ptx/family.hpp"
#include "generator/ptx/reorder.hpp"
#include "generator/ptx/simt/gemm.hpp"
#include "generator/ptx/simt/output.hpp"
#include "logic/hopper/simt.hpp"
#include "logic/numeric.hpp"

namespace gemmsmith::ptx {
namespace simt {
namespace {

enum class Role : std::uint8_t { fallback, library, search };

struct Recipe {
  int element_bytes;
  bool complex;
  Role role;
  Tile tile;
  Grid warps;
  int stages;
  bool aligned;
};

// clang-format off
constexpr Recipe kRecipes[] = {
    {1, false, Role::fallback, {64, 64, 64}, {2, 4}, 2, false},
    {2, false, Role::fallback, {64, 64, 32}, {2, 4}, 2, false},

    {4, false, Role::fallback, {64, 64, 16}, {2, 2}, 4, false},
    {4, false, Role::library, {128, 128, 8}, {2, 2}, 4, true},
    {4, false, Role::library, {128, 16, 16}, {4, 1}, 4, false},

    {8, false, Role::fallback, {64, 64, 16}, {2, 2}, 3, false},
    {8, false, Role::library, {128, 128, 16}, {2, 4}, 4, true},
    {8, false, Role::library, {64, 16, 16}, {4, 1}, 4, false},

    {8, true, Role::fallback, {64, 64, 8}, {2, 2}, 4, false},
    {16, true, Role::fallback, {64, 64, 8}, {2, 2}, 4, false},
};
// clang-format on

std::vector<Recipe> recipes_for(DataType input) {
  std::vector<Recipe> recipes;
  for (const Recipe& recipe : kRecipes) {
    if (recipe.element_bytes == size_of(input) && recipe.complex == is_complex(input)) recipes.push_back(recipe);
  }
  return recipes;
}

Kernel kernel_of(const Design& design) {
  Kernel kernel{.type = design.type,
                .tile = design.tile,
                .waves = design.warps,
                .threads = design.threads(),
                .lds_bytes = design.shared_bytes,
                .workgroups_per_unit = design.blocks_per_sm,
                .helpers = {std::string(hopper::simt_reduction(design.type.types.compute()))},
                .traits = hopper::Traits{.family = hopper::KernelFamily::simt, .stages = design.stages}};
  const auto require = [&](const OperandLayout& layout, int& alignment, int& rows_multiple) {
    if (layout.chunk_bytes == size_of(real_type(design.type.types.a))) return;
    alignment = layout.chunk_bytes;
    rows_multiple = layout.chunk_bytes / layout.element_bytes;
  };
  Predicates& predicates = kernel.predicates;
  require(design.a, predicates.alignment_a, predicates.rows_multiple_a);
  require(design.b, predicates.alignment_b, predicates.rows_multiple_b);

  const std::string parameters = fmt::format("simt {}x{} {} {} {}", design.warps.m, design.warps.n, design.stages,
                                             predicates.alignment_a, predicates.alignment_b);
  kernel.name = kernel_name(design.type, design.tile, parameters);
  ProblemType widest = design.type;
  widest.types.d = widest.types.compute();
  if (widest != design.type) kernel.shared_entry_point = kernel_name(widest, design.tile, parameters);
  return kernel;
}

/// The arrangements of up to 8 warps, those nearest to the recipe's share of the tile per warp first.
std::vector<Grid> warp_grids(const Tile& tile, const Recipe& recipe) {
  std::vector<Grid> grids{recipe.warps, {2, 2}, {2, 4}, {4, 2}, {4, 1}, {1, 4}, {8, 1}, {1, 8}, {2, 1}, {1, 2}, {1, 1}};
  if (tile.m == recipe.tile.m && tile.n == recipe.tile.n) return grids;
  std::ranges::stable_sort(
      grids, {}, [&](const Grid& grid) { return std::pair{grid.count() < 4, tile.m / grid.m + tile.n / grid.n}; });
  return grids;
}

class SimtGenerator final : public FamilyGenerator {
 public:
  bool supports(const GemmTypes& types) const override { return types.a != DataType::xf32; }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    if (request.cluster && request.cluster->count() != 1) return Rejection{"only wgmma kernels form clusters"};
    const std::vector<Recipe> recipes = recipes_for(request.type.types.a);
    // Each type's fallback is listed first, and its fastest kernel next.
    const bool wants_fallback = request.aligned == false && !request.tile;
    Recipe recipe = wants_fallback || recipes.size() == 1 ? recipes[0] : recipes[1];
    Tile tile = request.tile.value_or(recipe.tile);
    for (const Recipe& other : recipes) {
      if (other.tile.m == tile.m && other.tile.n == tile.n && request.tile) recipe = other;
    }
    if (tile.k == 0) tile.k = recipe.tile.k;

    std::optional<Rejection> first;
    for (const Grid& warps : request.waves ? std::vector{*request.waves} : warp_grids(tile, recipe)) {
      const Planned<Design> design = make_design({request.type, tile, warps, request.stages.value_or(recipe.stages),
                                                  request.aligned.value_or(recipe.aligned)});
      if (design) return kernel_of(*design);
      if (!first) first = design.rejection();
    }
    return *first;
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    std::vector<Kernel> kernels;
    for (const Recipe& recipe : recipes_for(type.types.a)) {
      if (recipe.role == Role::fallback || (recipe.role == Role::search && breadth == Breadth::library)) continue;
      const Planned<Design> design = make_design({type, recipe.tile, recipe.warps, recipe.stages, recipe.aligned});
      if (design) kernels.push_back(kernel_of(*design));
    }
    return kernels;
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    const bool aligned = kernel.predicates.alignment_a > 1 || kernel.predicates.alignment_b > 1;
    const Planned<Design> design =
        make_design({kernel.type, kernel.tile, kernel.waves, std::get<hopper::Traits>(kernel.traits).stages, aligned});
    if (!design) return design.rejection();
    const std::string entry_point(kernel.entry_point());
    return Source{entry_point, gemm_text(entry_point, *design)};
  }

  std::optional<Source> emit_helper(const std::string& entry_point) const override {
    using enum DataType;
    for (const DataType compute : {f32, f64, c32, c64, i32}) {
      if (entry_point == hopper::simt_reduction(compute))
        return Source{entry_point, reduction_text(entry_point, compute)};
    }
    if (const ReorderKernel* kernel = find_reorder_kernel(entry_point))
      return Source{entry_point, reorder_text(*kernel)};
    return std::nullopt;
  }

  std::vector<std::string> utilities() const override { return reorder_entry_points(); }
};

}  // namespace
}  // namespace simt

const FamilyGenerator& simt_generator() {
  static const simt::SimtGenerator generator;
  return generator;
}

}  // namespace gemmsmith::ptx
