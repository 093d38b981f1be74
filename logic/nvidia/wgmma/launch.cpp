#include "logic/nvidia/wgmma/launch.hpp"

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/tile_order.hpp"
#include "logic/nvidia/wgmma/extended_tile.hpp"
#include "logic/nvidia/wgmma/first_lines.hpp"
#include "logic/nvidia/wgmma/repack_launch.hpp"

namespace gemmsmith::hopper {
namespace {

void advance(DeviceAddress& address, std::int64_t bytes) {
  if (address != 0) address += static_cast<DeviceAddress>(bytes);
}

/// Where a part begins.
struct Corner {
  std::int64_t row, column, matrix;
};

/// Sends the launches of one execution.
class WgmmaLauncher {
 public:
  WgmmaLauncher(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
                LaunchSink& sink)
      : kernel_(*solution.kernel),
        options_(solution.options),
        geometry_(kernel_),
        problem_(problem),
        hardware_(hardware),
        sink_(sink),
        whole_(gemm_arguments(problem, operands)),
        terms_(term_arguments(problem, operands)),
        quantised_(problem, operands),
        repacking_(plan_repacking(geometry_, problem)),
        workspace_(operands.workspace),
        sides_(geometry_, problem.type, repacking_, workspace_) {}

  void launch() const {
    for (std::int64_t matrix = 0; matrix < problem_.batch; matrix += repacking_.batch) {
      for (std::int64_t row = 0; row < problem_.m; row += repacking_.m) {
        for (std::int64_t column = 0; column < problem_.n; column += repacking_.n) {
          GemmArguments gemm = part({row, column, matrix});
          if (repacking_.any() && gemm.k > 0) {
            launch_repacking(kernel_, sides_, {.a = column == 0, .b = row == 0 || repacking_.n < problem_.n}, gemm,
                             sink_);
          }
          multiply(gemm, {row, column, matrix});
        }
      }
    }
  }

 private:
  GemmArguments part(const Corner& corner) const {
    const GemmTypes& types = problem_.type.types;
    GemmArguments gemm = whole_;
    const auto move = [&](MatrixArgument& matrix, DataType type, std::int64_t row, std::int64_t column) {
      const std::int64_t stride = gemm.pointer_arrays != 0 ? std::int64_t{sizeof(DeviceAddress)} : matrix.stride;
      advance(matrix.address, row * size_of(type) + column * matrix.ld + corner.matrix * stride);
    };
    const ProblemType& type = problem_.type;
    move(gemm.a, types.a, type.trans_a ? 0 : corner.row, type.trans_a ? corner.row : 0);
    move(gemm.b, types.b, type.trans_b ? corner.column : 0, type.trans_b ? 0 : corner.column);
    move(gemm.c, problem_.type_of_c(), corner.row, corner.column);
    if (geometry_.transposes_d) {
      move(gemm.d, types.d, corner.column, corner.row);
    } else {
      move(gemm.d, types.d, is_gated(problem_.epilogue.activation) ? corner.row / 2 : corner.row, corner.column);
    }
    advance(gemm.bias, corner.row * size_of(static_cast<DataType>(gemm.bias_type)));
    advance(gemm.scale_a, corner.row * gemm.scale_a_step);
    advance(gemm.scale_b, corner.column * gemm.scale_b_step);
    gemm.m = as_word(std::min(repacking_.m, problem_.m - corner.row));
    gemm.n = as_word(std::min(repacking_.n, problem_.n - corner.column));
    gemm.batch = as_word(std::min(repacking_.batch, problem_.batch - corner.matrix));
    return gemm;
  }

  TermArguments terms_of_part(const Corner& corner) const {
    TermArguments terms = terms_;
    advance(terms.aux.address,
            corner.row * terms.c_bytes + corner.column * terms.aux.ld + corner.matrix * terms.aux.stride);
    advance(terms.column_biases, corner.column * size_of(static_cast<DataType>(whole_.bias_type)));
    return terms;
  }

  QuantisedOperands scales_of_part(const Corner& corner) const {
    QuantisedOperands part = quantised_;
    for (const auto& [operand, line] : {std::pair{&part.a, corner.row}, {&part.b, corner.column}}) {
      for (DeviceAddress* address : {&operand->scales, &operand->offsets})
        advance(*address,
                (line >> operand->line_shift) * operand->line_stride + corner.matrix * operand->matrix_stride);
    }
    return part;
  }

  void multiply(const GemmArguments& gemm, const Corner& corner) const {
    const TermArguments terms = terms_of_part(corner);
    const Schedule schedule = make_schedule(geometry_, kernel_.workgroups_per_unit,
                                            {gemm.m, gemm.n, gemm.k, gemm.batch}, options_.split_k, hardware_);
    WgmmaArguments arguments{
        .gemm = gemm, .order = work_order(schedule), .terms = terms, .quantised = scales_of_part(corner)};
    if (schedule.workspace_splits > 1) {
      arguments.partial_sums = {workspace_ + static_cast<DeviceAddress>(repacking_.bytes()),
                                ceil_div(gemm.m, kBlockRows), ceil_div(gemm.n, 8)};
    }
    arguments.output_bytes = as_word(size_of(problem_.type.types.d));
    arguments.cluster_blocks = Divisor(schedule.cluster_blocks);
    arguments.transposes_d = as_word(geometry_.transposes_d);
    arguments.clusters = as_word(schedule.clusters);
    plan_epilogue(arguments, schedule);
    share_loads(arguments);
    keep_tiles_inside(arguments);
    arguments.knows_operands = as_word(knows_operands(whole_));
    if (knows_operands(whole_)) plan_prefetching(arguments, schedule);
    std::array<TensorMap, 4> maps;
    const int map_count = describe_matrices(arguments, maps);
    spare_the_cache(arguments, schedule);
    sink_.launch({.entry_point = kernel_.entry_point(),
                  .workgroups = as_word(schedule.clusters * schedule.cluster_blocks),
                  .threads = as_word(kernel_.threads),
                  .arguments = bytes_of(arguments),
                  .dynamic_lds_bytes = as_word(kernel_.lds_bytes),
                  .cluster = as_word(schedule.cluster_blocks),
                  .overlaps_previous = true,
                  .tensor_maps = maps.data(),
                  .tensor_map_count = map_count});
    if (schedule.workspace_splits == 1) return;

    ReduceArguments reduction{gemm, arguments.partial_sums, as_word(schedule.workspace_splits)};
    reduction.terms = terms;
    reduction.transposes_d = arguments.transposes_d;
    sink_.launch({.entry_point = kernel_.helper(kReduceHelper),
                  .workgroups = reduction.partial_sums.fragments_m * reduction.partial_sums.fragments_n * gemm.batch,
                  .threads = kWarpgroupThreads,
                  .arguments = bytes_of(reduction),
                  .overlaps_previous = true});
  }

  WorkOrder work_order(const Schedule& schedule) const {
    const TileOrder order(schedule.tiles_m, schedule.tiles_n,
                          options_.tile_group == 0 ? default_tile_group(geometry_, schedule)
                                                   : ceil_div(options_.tile_group, geometry_.cluster.n));
    return {.items = as_word(schedule.items),
            .tiles_m = as_word(order.tiles_m),
            .tiles = Divisor(order.tiles()),
            .group_tiles = Divisor(order.tiles_per_group()),
            .group = Divisor(order.width),
            .last_group = Divisor(order.last_width()),
            .whole_groups = as_word(order.tiles_n / order.width),
            .workspace_splits = Divisor(schedule.workspace_splits),
            .cluster_splits = as_word(schedule.cluster_splits),
            .range_steps = as_word(schedule.steps / schedule.splits()),
            .long_ranges = as_word(schedule.steps % schedule.splits())};
  }

  bool may_read_c() const { return whole_.beta.address != 0 || whole_.beta.value[0] != 0; }

  void plan_epilogue(WgmmaArguments& arguments, const Schedule& schedule) const {
    if (kernel_.declares.argument_version < 2 || schedule.splits() > 1) return;
    // The loader must know without reading device memory that C is needed.
    if (is_known_nonzero(whole_, whole_.beta) && knows_operands(whole_) && stages_c(kernel_, problem_))
      arguments.c_steps = as_word(geometry_.c_steps());
    arguments.whole_tile_epilogue = as_word(!may_read_c() || arguments.c_steps != 0);
    if (arguments.whole_tile_epilogue != 0) {
      const ExtendedTile tile = plan_extended_tile(kernel_, problem_, {may_read_c(), knows_operands(whole_)});
      arguments.is_straight = as_word(tile.is_straight);
      arguments.row_shift = as_word(tile.halves_rows);
      if (tile.stages_aux) arguments.c_steps = as_word(geometry_.c_steps());
    }
    // A lead takes stages from the loads in flight. As measured, a long one pays only if it hides an activation, or
    // if no further tile needs those stages.
    const bool has_long_epilogue = problem_.epilogue.activation > Activation::relu;
    const bool gains_by_lead = !is_fp8(problem_.type.types.b) && arguments.c_steps == 0;
    const int plain_lead = schedule.items == schedule.clusters ? 4 : geometry_.consumers == 2 ? 2 : 0;
    const int wanted = has_long_epilogue ? geometry_.stages : gains_by_lead ? plain_lead : 0;
    arguments.lead_steps = as_word(std::min(wanted, geometry_.stages - 1));
  }

  void keep_tiles_inside(WgmmaArguments& arguments) const {
    const GemmArguments& gemm = arguments.gemm;
    const Overlap overlap =
        edge_overlap(geometry_, problem_, may_read_c(), arguments.c_steps != 0, arguments.partial_sums.address != 0);
    if (overlap == Overlap::none) return;
    const auto last = [](std::uint32_t length, int tile, int step) {
      return length > as_word(tile) ? round_up(length - as_word(tile), as_word(step)) : ~0U;
    };
    const Grid steps = overlap_steps(geometry_, overlap, gemm.a.ld, gemm.b.ld);
    arguments.order.last_row = last(gemm.m, geometry_.tile.m, std::max(steps.m, 8 << arguments.row_shift));
    arguments.order.last_column = last(gemm.n, geometry_.tile.n, steps.n);
  }

  /// A block's rank in its cluster counts along m, then along n, then through the K ranges.
  void share_loads(WgmmaArguments& arguments) const {
    const Grid& cluster = geometry_.cluster;
    arguments.order.cluster_m_log2 = as_word(std::countr_zero(as_word(cluster.m)));
    arguments.order.cluster_n_log2 = as_word(std::countr_zero(as_word(cluster.n)));
    const auto share = [&](MapUse& use, const OperandGeometry& operand, std::int64_t length) {
      use.share_rows = as_word(operand.share_rows(length));
      use.last_share_row = as_word(operand.last_share_row(length));
      arguments.arriving_bytes += as_word(operand.share_bytes(length)) * as_word(operand.sharers);
    };
    share(arguments.use_a, geometry_.a, arguments.gemm.m);
    share(arguments.use_b, geometry_.b, arguments.gemm.n);
    for (int n = 0; n < cluster.n; ++n) arguments.use_a.receivers |= 1U << (n * cluster.m);
    arguments.use_b.receivers = (1U << cluster.m) - 1;
  }

  void plan_prefetching(WgmmaArguments& arguments, const Schedule& schedule) const {
    if (!geometry_.grouped) plan_first_lines(arguments, geometry_, schedule);
    arguments.prefetch_steps = as_word(geometry_.prefetch_steps());
    // Asking twice for the same data is slower than not asking.
    const std::int64_t columns =
        std::max<std::int64_t>(arguments.order.group.value, schedule.clusters / schedule.tiles_m);
    const std::int64_t along_n = std::min({columns, schedule.tiles_n, schedule.clusters});
    const std::int64_t along_m = std::min(schedule.tiles_m, schedule.clusters / along_n);
    arguments.use_a.turn_mask = std::bit_floor(as_word(along_n)) - 1;
    arguments.use_b.turn_mask = std::bit_floor(as_word(along_m)) - 1;
  }

  /// A large operand that is read only once should not push the others out of L2.
  void spare_the_cache(WgmmaArguments& arguments, const Schedule& schedule) const {
    const GemmArguments& gemm = arguments.gemm;
    const auto is_large = [&](const MatrixArgument& matrix, const OperandGeometry& operand, double extent) {
      const bool is_shared = gemm.batch > 1 && matrix.stride == 0;
      const double bytes = extent * static_cast<double>(operand.bytes_along(gemm.k)) * gemm.batch;
      return !is_shared && bytes > static_cast<double>(hardware_.l2_bytes) / 2;
    };
    if (schedule.tiles_n == 1 && is_large(gemm.a, geometry_.a, gemm.m)) arguments.use_a.cache_policy = kEvictFirst;
    if (schedule.tiles_m == 1 && is_large(gemm.b, geometry_.b, gemm.n)) arguments.use_b.cache_policy = kEvictFirst;
  }

  /// Fills in the maps that the launch needs, and returns their number.
  int describe_matrices(WgmmaArguments& arguments, std::array<TensorMap, 4>& maps) const {
    const GemmArguments& gemm = arguments.gemm;
    std::size_t count = 0;
    if (gemm.k > 0 && !geometry_.realigns) {
      maps[count++] = operand_map(gemm, sides_.a, offsetof(WgmmaArguments, map_a), arguments.use_a);
      maps[count++] = operand_map(gemm, sides_.b, offsetof(WgmmaArguments, map_b), arguments.use_b);
    }
    if (arguments.row_shift != 0 && has_tensor_map(problem_, problem_.d, problem_.type.types.d)) {
      arguments.mapped_rows = gemm.m % kTmaAlignment == 0 ? as_word(kMaxExtent) : gemm.m;
      maps[count++] = with_half_the_rows(
          output_map(gemm, gemm.d, geometry_.store_box_columns(), offsetof(WgmmaArguments, map_d), arguments.use_d));
    } else if (arguments.whole_tile_epilogue != 0 && parks_tiles(geometry_, problem_)) {
      arguments.parks_tiles = 1;
      maps[count++] = parking_map(gemm, offsetof(WgmmaArguments, map_d), arguments.use_d);
    } else if (stores_by_tma(geometry_, problem_)) {
      // TMA would write the whole of the 16 bytes in which a column ends.
      arguments.mapped_rows = gemm.m % (kTmaAlignment / 2) == 0 ? as_word(kMaxExtent) : gemm.m;
      maps[count++] =
          output_map(gemm, gemm.d, geometry_.store_box_columns(), offsetof(WgmmaArguments, map_d), arguments.use_d);
    }
    const bool maps_aux = arguments.is_straight != 0 && problem_.has_aux();
    if (arguments.c_steps != 0 || maps_aux) {
      const int columns = arguments.c_steps != 0 ? geometry_.subtile_columns() : geometry_.store_box_columns();
      maps[count++] = output_map(gemm, maps_aux ? arguments.terms.aux : gemm.c, columns,
                                 offsetof(WgmmaArguments, map_c), arguments.use_c);
    }
    return static_cast<int>(count);
  }

  const Kernel& kernel_;
  LaunchOptions options_;
  Geometry geometry_;
  const Problem& problem_;
  const Hardware& hardware_;
  LaunchSink& sink_;
  GemmArguments whole_;
  TermArguments terms_;
  QuantisedOperands quantised_;
  Repacking repacking_;
  DeviceAddress workspace_;
  OperandSides sides_;
};

}  // namespace

void launch_wgmma(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
                  LaunchSink& sink) {
  if (problem.has_empty_output()) return;
  const Kernel& kernel = *solution.kernel;
  WgmmaLauncher(solution, as_computed(kernel, problem), as_computed(kernel, operands), hardware, sink).launch();
}

std::size_t wgmma_workspace_bytes(const Solution& solution, const Problem& problem, const Hardware& hardware) {
  const Geometry geometry(*solution.kernel);
  const Repacking repacking = plan_repacking(geometry, as_computed(*solution.kernel, problem));
  // A smaller part splits K within clusters whenever the largest does.
  const Schedule schedule =
      make_schedule(geometry, solution.kernel->workgroups_per_unit,
                    {repacking.m, repacking.n, problem.k, repacking.batch}, solution.options.split_k, hardware);
  return static_cast<std::size_t>(repacking.bytes() + schedule.partial_sum_bytes);
}

}  // namespace gemmsmith::hopper
