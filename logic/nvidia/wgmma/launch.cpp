#include "logic/nvidia/wgmma/launch.hpp"

#include "logic/base/arithmetic.hpp"
#include "logic/gemm/tile_order.hpp"
#include "logic/nvidia/wgmma/arguments.hpp"
#include "logic/nvidia/wgmma/schedule.hpp"

namespace gemmsmith::hopper {
namespace {

/// L2 policies, as `createpolicy` encodes them.
constexpr std::uint64_t kEvictNormally = 0x1000000000000000;
constexpr std::uint64_t kEvictFirst = 0x12F0000000000000;

template <class Arguments>
std::span<std::byte> bytes_of(Arguments& arguments) {
  return std::as_writable_bytes(std::span(&arguments, 1));
}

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
        repacking_(plan_repacking(geometry_, problem)),
        workspace_(operands.workspace) {}

  void launch() const {
    for (std::int64_t matrix = 0; matrix < problem_.batch; matrix += repacking_.batch) {
      for (std::int64_t row = 0; row < problem_.m; row += repacking_.m) {
        for (std::int64_t column = 0; column < problem_.n; column += repacking_.n) {
          GemmArguments gemm = part({row, column, matrix});
          if (repacking_.any() && gemm.k > 0) {
            repack(gemm, column == 0, row == 0 || repacking_.n < problem_.n);
          }
          multiply(gemm);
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
    move(gemm.c, types.d, corner.row, corner.column);
    move(gemm.d, types.d, corner.row, corner.column);
    advance(gemm.bias, corner.row * size_of(static_cast<DataType>(gemm.bias_type)));
    advance(gemm.scale_a, corner.row * gemm.scale_a_step);
    advance(gemm.scale_b, corner.column * gemm.scale_b_step);
    gemm.m = as_word(std::min(repacking_.m, problem_.m - corner.row));
    gemm.n = as_word(std::min(repacking_.n, problem_.n - corner.column));
    gemm.batch = as_word(std::min(repacking_.batch, problem_.batch - corner.matrix));
    return gemm;
  }

  /// What differs between A and B.
  struct Side {
    const OperandGeometry& geometry;
    OperandAccess access;
    bool stored_k_contiguous;
    MatrixArgument GemmArguments::* matrix;
    std::uint32_t GemmArguments::* extent;
    std::uint32_t pointer_array_bit;
    DeviceAddress workspace;
  };

  Side side_a() const {
    return {geometry_.a,       repacking_.a,      problem_.type.trans_a,
            &GemmArguments::a, &GemmArguments::m, pointer_array_bit(offsetof(GemmArguments, a)),
            workspace_};
  }

  Side side_b() const {
    return {geometry_.b,
            repacking_.b,
            !problem_.type.trans_b,
            &GemmArguments::b,
            &GemmArguments::n,
            pointer_array_bit(offsetof(GemmArguments, b)),
            workspace_ + static_cast<DeviceAddress>(repacking_.offset_b())};
  }

  /// Fills the workspace for the operands that differ from the last part's, and points `gemm` at the copies.
  void repack(GemmArguments& gemm, bool is_new_a, bool is_new_b) const {
    RepackArguments arguments{gemm};
    std::array<TensorMap, 2> maps;
    std::size_t map_count = 0;
    const auto prepare = [&](const Side& side, bool is_new, RepackJob& job, std::size_t job_offset) {
      if (side.access.access == Access::own_maps) {
        job = {.target = side.workspace, .threads = gemm.batch};
        MapUse unused;
        maps[map_count++] = operand_map(gemm, side, job_offset + offsetof(RepackJob, map), unused);
      } else if (side.access.access == Access::copy) {
        if (is_new) job = copying_job(gemm, side);
        gemm.*side.matrix = {side.workspace, side.access.ld_bytes, side.access.matrix_bytes};
        gemm.pointer_arrays &= ~side.pointer_array_bit;
      }
    };
    prepare(side_a(), is_new_a, arguments.a, offsetof(RepackArguments, a));
    prepare(side_b(), is_new_b, arguments.b, offsetof(RepackArguments, b));
    arguments.blocks_a = ceil_div(arguments.a.threads, kRepackThreads);
    arguments.prefetches = as_word(knows_operands());
    arguments.element_bytes = as_word(geometry_.b.element_bytes);
    arguments.alpha_mask = nonzero_mask();
    sink_.launch({.entry_point = kernel_.helper(kRepackHelper),
                  .workgroups = arguments.blocks_a + ceil_div(arguments.b.threads, kRepackThreads),
                  .threads = kRepackThreads,
                  .arguments = bytes_of(arguments),
                  .overlaps_previous = true,
                  .tensor_maps = maps.data(),
                  .tensor_map_count = static_cast<int>(map_count)});
  }

  static RepackJob copying_job(const GemmArguments& gemm, const Side& side) {
    const OperandGeometry& operand = side.geometry;
    const MatrixArgument& source = gemm.*side.matrix;
    const std::int64_t extent = gemm.*side.extent;
    const bool transposes = operand.k_contiguous != side.stored_k_contiguous;
    const std::int64_t column_bytes = (operand.k_contiguous ? gemm.k : extent) * operand.element_bytes;
    const std::int64_t columns = operand.k_contiguous ? extent : gemm.k;
    const std::int64_t chunks = ceil_div(column_bytes, 16);
    // Neighbouring threads read neighbouring bytes, but always write whole 32-byte sectors.
    const std::int64_t run = transposes ? 2 : chunks;
    const std::int64_t runs = ceil_div(chunks, run);
    return {.target = side.workspace,
            .target_ld = side.access.ld_bytes,
            .target_stride = side.access.matrix_bytes,
            .byte_step = transposes ? source.ld : 1,
            .column_step = transposes ? operand.element_bytes : source.ld,
            .column_bytes = static_cast<std::uint64_t>(column_bytes),
            .run = Divisor(run),
            .columns = Divisor(columns),
            .runs = Divisor(runs),
            .threads = as_word(run * columns * runs * gemm.batch)};
  }

  void multiply(const GemmArguments& gemm) const {
    const Schedule schedule = make_schedule(geometry_, kernel_.workgroups_per_unit,
                                            {gemm.m, gemm.n, gemm.k, gemm.batch}, options_.split_k, hardware_);
    WgmmaArguments arguments{gemm, work_order(schedule)};
    if (schedule.workspace_splits > 1) {
      arguments.partial_sums = {workspace_ + static_cast<DeviceAddress>(repacking_.bytes()),
                                ceil_div(gemm.m, kBlockRows), ceil_div(gemm.n, 8)};
    }
    arguments.output_bytes = as_word(size_of(problem_.type.types.d));
    arguments.cluster_blocks = Divisor(schedule.cluster_blocks);
    arguments.clusters = as_word(schedule.clusters);
    plan_epilogue(arguments, schedule);
    share_loads(arguments);
    keep_tiles_inside(arguments);
    arguments.knows_operands = as_word(knows_operands());
    if (knows_operands()) plan_prefetching(arguments, schedule);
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
    if (is_known_nonzero(whole_.beta) && knows_operands() && stages_c(kernel_, problem_))
      arguments.c_steps = as_word(geometry_.c_steps());
    arguments.whole_tile_epilogue = as_word(!may_read_c() || arguments.c_steps != 0);
    // A lead takes stages from the loads in flight. As measured, the longest pays only if it hides an activation.
    const bool has_long_epilogue = problem_.epilogue.activation > Activation::relu;
    const bool gains_by_short_lead =
        geometry_.consumers == 2 && !is_fp8(problem_.type.types.a) && arguments.c_steps == 0;
    const int wanted = has_long_epilogue ? geometry_.stages : gains_by_short_lead ? 2 : 0;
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
    arguments.order.last_row = last(gemm.m, geometry_.tile.m, steps.m);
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

  /// Whether the host knows that A and B are read, and where they are.
  bool knows_operands() const { return whole_.k > 0 && is_known_nonzero(whole_.alpha) && whole_.pointer_arrays == 0; }

  /// The bits of a scalar of which one is set unless it is zero. A float's sign is not among them.
  std::uint32_t nonzero_mask() const { return is_integer(problem_.type.types.d) ? ~0U : ~0U >> 1; }
  bool is_known_nonzero(const ScalarArgument& scalar) const {
    return scalar.address == 0 && (scalar.value[0] & nonzero_mask()) != 0;
  }

  void plan_prefetching(WgmmaArguments& arguments, const Schedule& schedule) const {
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
      const double bytes = extent * gemm.k * gemm.batch * operand.element_bytes;
      return !is_shared && bytes > static_cast<double>(hardware_.l2_bytes) / 2;
    };
    if (schedule.tiles_n == 1 && is_large(gemm.a, geometry_.a, gemm.m)) arguments.use_a.cache_policy = kEvictFirst;
    if (schedule.tiles_m == 1 && is_large(gemm.b, geometry_.b, gemm.n)) arguments.use_b.cache_policy = kEvictFirst;
  }

  /// The matrices of a strided batch.
  static TensorMap batch_map(const MatrixArgument& matrix, std::uint32_t batch, std::size_t offset, MapUse& use) {
    const std::int64_t stride = batch > 1 ? matrix.stride : 0;
    use.cache_policy = kEvictNormally;
    use.first_matrix = stride < 0 ? static_cast<std::int32_t>(batch - 1) : 0;
    use.matrix_step = static_cast<std::int32_t>(std::clamp<std::int64_t>(stride, -1, 1));
    // A and B may be null if alpha, on the device, is zero.
    return {.argument_offset = offset,
            .address = matrix.address == 0 ? kBestAlignment
                                           : matrix.address + static_cast<DeviceAddress>(stride * use.first_matrix),
            .matrices = stride == 0 ? 1 : batch,
            .ld_bytes = static_cast<std::uint64_t>(matrix.ld),
            .stride_bytes = static_cast<std::uint64_t>(stride == 0 ? matrix.ld : std::abs(stride))};
  }

  static TensorMap operand_map(const GemmArguments& gemm, const Side& side, std::size_t offset, MapUse& use) {
    MatrixArgument matrix = gemm.*side.matrix;
    if (side.access.access == Access::own_maps) {
      use.own_maps = side.workspace;
      matrix = {.address = side.workspace, .ld = matrix.ld};  // any address serves until it is replaced
    }
    const OperandGeometry& operand = side.geometry;
    TensorMap map = batch_map(matrix, gemm.batch, offset, use);
    map.element_bytes = operand.element_bytes;
    map.rows = operand.k_contiguous ? gemm.k : gemm.*side.extent;
    // A copy's padding yields only sums that are never stored, and loads faster than zeros are filled in.
    if (side.access.access == Access::copy && !operand.k_contiguous)
      map.rows = map.ld_bytes / as_word(map.element_bytes);
    map.columns = operand.k_contiguous ? gemm.*side.extent : gemm.k;
    map.box_rows = as_word(operand.row_elements());
    map.box_columns = as_word(operand.share_rows(gemm.*side.extent));
    return map;
  }

  /// Of a 16-bit C or D.
  static TensorMap output_map(const GemmArguments& gemm, const MatrixArgument& matrix, int box_columns,
                              std::size_t offset, MapUse& use) {
    TensorMap map = batch_map(matrix, gemm.batch, offset, use);
    map.element_bytes = 2;
    map.rows = gemm.m;
    map.columns = gemm.n;
    map.box_rows = kBlockRows;
    map.box_columns = as_word(box_columns);
    return map;
  }

  /// Fills in the maps that the launch needs, and returns their number.
  int describe_matrices(WgmmaArguments& arguments, std::array<TensorMap, 4>& maps) const {
    const GemmArguments& gemm = arguments.gemm;
    std::size_t count = 0;
    if (gemm.k > 0 && !geometry_.realigns) {
      maps[count++] = operand_map(gemm, side_a(), offsetof(WgmmaArguments, map_a), arguments.use_a);
      maps[count++] = operand_map(gemm, side_b(), offsetof(WgmmaArguments, map_b), arguments.use_b);
    }
    if (stores_by_tma(problem_)) {
      // TMA would write the whole of the 16 bytes in which a column ends.
      arguments.mapped_rows = gemm.m % (kTmaAlignment / 2) == 0 ? as_word(kMaxExtent) : gemm.m;
      maps[count++] =
          output_map(gemm, gemm.d, geometry_.store_box_columns(), offsetof(WgmmaArguments, map_d), arguments.use_d);
    }
    if (arguments.c_steps != 0) {
      maps[count++] =
          output_map(gemm, gemm.c, geometry_.subtile_columns(), offsetof(WgmmaArguments, map_c), arguments.use_c);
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
  Repacking repacking_;
  DeviceAddress workspace_;
};

}  // namespace

void launch_wgmma(const Solution& solution, const Problem& problem, const Operands& operands, const Hardware& hardware,
                  LaunchSink& sink) {
  if (problem.m == 0 || problem.n == 0 || problem.batch == 0) return;
  WgmmaLauncher(solution, problem, operands, hardware, sink).launch();
}

std::size_t wgmma_workspace_bytes(const Solution& solution, const Problem& problem, const Hardware& hardware) {
  const Geometry geometry(*solution.kernel);
  const Repacking repacking = plan_repacking(geometry, problem);
  // A smaller part splits K within clusters whenever the largest does.
  const Schedule schedule =
      make_schedule(geometry, solution.kernel->workgroups_per_unit,
                    {repacking.m, repacking.n, problem.k, repacking.batch}, solution.options.split_k, hardware);
  return static_cast<std::size_t>(repacking.bytes() + schedule.partial_sum_bytes);
}

}  // namespace gemmsmith::hopper
