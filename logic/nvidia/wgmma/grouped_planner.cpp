#include <algorithm>
#include <cstring>

#include "logic/gemm/group_tiles.hpp"
#include "logic/gemm/groups.hpp"
#include "logic/nvidia/planner.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/cost.hpp"
#include "logic/nvidia/wgmma/launch.hpp"
#include "logic/nvidia/wgmma/matrix_maps.hpp"

namespace gemmsmith::hopper {
namespace {

/// The columns of the tiles that run side by side. Twice as many were measured up to 12% slower, and none faster.
constexpr int kBandColumns = 1024;

/// A matrix's map whose boxes can end at any column, although TMA clips them only at the end of a dimension. Its second
/// dimension is one box wide, and its third, with the same stride, says where that one ends. A box that begins some way
/// into the second dimension loses as many columns.
TensorMap clipping_map(TensorMap map, int box_columns) {
  map.box_columns = as_word(box_columns);
  map.columns = map.box_columns;
  map.matrices = kMaxExtent + 1;
  map.stride_bytes = map.ld_bytes;
  // An operand that is never read may have a null address.
  const std::uint64_t box_bytes = map.columns * map.ld_bytes;
  map.address = map.address > box_bytes ? map.address - box_bytes : kBestAlignment;
  return map;
}

/// The columns from one group's part of an output to the next group's, if a clipping map can reach them all.
std::optional<std::int32_t> columns_between_groups(const MatrixLayout& output, std::int64_t groups) {
  if (groups <= 1 || output.ld == 0) return 0;
  const std::int64_t columns = output.stride / output.ld;
  if (output.stride % output.ld != 0 || columns < 0 || columns > kMaxExtent / 2 / groups) return {};
  return static_cast<std::int32_t>(columns);
}

/// Turns the launch of a strided batch, in which every group fills its tensors, into that of the groups.
class GroupingSink final : public LaunchSink {
 public:
  GroupingSink(const Solution& solution, const Problem& problem, const Operands& operands, LaunchSink& sink)
      : geometry_(*solution.kernel), options_(solution.options), problem_(problem), operands_(operands), sink_(sink) {}

  void launch(const Launch& whole) override {
    WgmmaArguments arguments;
    std::memcpy(&arguments, whole.arguments.data(), sizeof arguments);
    const bool follows_hint = geometry_.cuts_columns() && options_.tile_group == 0;
    arguments.groups =
        group_arguments(problem_, operands_, geometry_.tile,
                        follows_hint ? kBandColumns / geometry_.tile.n : static_cast<int>(arguments.order.group.value));
    arguments.clusters = as_word(std::min<std::int64_t>(whole.workgroups, most_group_tiles(problem_, geometry_.tile)));
    // The map of C is that of aux if no C comes through the ring.
    const bool sends_aux = problem_.epilogue.aux && arguments.c_steps == 0;
    if (geometry_.cuts_columns()) {
      step_by_columns(arguments.use_d, problem_.d);
      if (sends_aux) step_by_columns(arguments.use_c, problem_.aux);
      // Weights that are read only once should not push the tokens out of L2.
      if (likely_group_sizes(problem_).back() <= geometry_.tile.n) arguments.use_a.cache_policy = kEvictFirst;
    }
    std::array<TensorMap, 4> maps;
    std::ranges::transform(whole.tensor_maps, whole.tensor_maps + whole.tensor_map_count, maps.begin(),
                           [&](const TensorMap& map) { return grouped_map(map, sends_aux); });
    Launch launch = whole;
    launch.workgroups = arguments.clusters;
    launch.arguments = std::as_writable_bytes(std::span(&arguments, 1));
    launch.tensor_maps = maps.data();
    sink_.launch(launch);
  }

 private:
  void step_by_columns(MapUse& use, const MatrixLayout& output) const {
    use.matrix_step = columns_between_groups(output, problem_.batch).value_or(0);
  }

  TensorMap grouped_map(TensorMap map, bool sends_aux) const {
    const bool is_a = map.argument_offset == offsetof(WgmmaArguments, map_a);
    const bool is_b = map.argument_offset == offsetof(WgmmaArguments, map_b);
    if (geometry_.cuts_depth()) return is_a || is_b ? clipping_map(map, geometry_.tile.k) : map;
    if (is_a || is_b) {
      map.box_columns = as_word(is_a ? geometry_.a.box_rows() : geometry_.piece_columns());
      return map;
    }
    const bool is_stored = sends_aux || map.argument_offset == offsetof(WgmmaArguments, map_d);
    return is_stored ? clipping_map(map, geometry_.store_box_columns()) : map;
  }

  Geometry geometry_;
  LaunchOptions options_;
  const Problem& problem_;
  const Operands& operands_;
  LaunchSink& sink_;
};

/// A group of columns is priced as a batch is by the kernel that has just the width of the group's tiles.
double seconds_of_equal_groups(const Kernel& kernel, Problem batch, const Hardware& hardware) {
  Kernel narrowed{.type = kernel.type,
                  .tile = kernel.tile,
                  .waves = kernel.waves,
                  .workgroups_per_unit = kernel.workgroups_per_unit,
                  .traits = kernel.traits,
                  .declares = kernel.declares};
  const Geometry geometry(kernel);
  if (const std::int64_t size = batch.n; geometry.cuts_columns() && size > 0) {
    narrowed.tile.n = static_cast<int>(round_up(ceil_div(size, ceil_div(size, kernel.tile.n)), geometry.width_step()));
    batch.n = round_up(size, narrowed.tile.n);
  }
  return WgmmaModel(narrowed, batch, hardware).seconds(1);
}

class GroupedPlanner final : public LaunchPlanner {
 public:
  bool allows(const Solution& solution, const Problem& /*problem*/) const override {
    return solution.options.split_k == 1 && solution.options.tile_group >= 0;
  }

  std::size_t workspace_bytes(const Solution&, const Problem&, const Hardware&) const override { return 0; }

  double predict_seconds(const Solution& solution, const Problem& problem, const Hardware& hardware) const override {
    return likely_seconds(
        problem, [&](const Problem& batch) { return seconds_of_equal_groups(*solution.kernel, batch, hardware); });
  }

  Estimate best_options(const Kernel& kernel, const Problem& problem, const Hardware& hardware,
                        std::size_t /*workspace_limit*/) const override {
    return {{}, predict_seconds({&kernel}, problem, hardware)};
  }

  void launch(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
              LaunchSink& sink) const override {
    Problem batch = problem;
    batch.batching = Batching::strided;
    for (MatrixLayout* output : {&batch.d, &batch.aux}) {
      // Threads then store it, as they do when it is not aligned.
      if (problem.batching == Batching::counted_groups && !columns_between_groups(*output, problem.batch))
        output->alignment = 1;
    }
    GroupingSink grouping(solution, problem, operands, sink);
    // Groups of columns share one tensor of B's block scales, as they share B.
    Operands shared = operands;
    if (problem.batching == Batching::column_groups) shared.scale_b_stride = 0;
    launch_wgmma(solution, batch, shared, hardware, grouping);
  }
};

}  // namespace

const LaunchPlanner& grouped_wgmma_planner() {
  static const GroupedPlanner planner;
  return planner;
}

}  // namespace gemmsmith::hopper
