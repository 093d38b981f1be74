// Kernels for a single column of D, from 16-bit operands of any alignment. Such a product only streams A, so they load
// single elements straight into registers, many at a time. A block takes a few rows, and its warps take turns along K.

#include "generator/nvidia/epilogue.hpp"
#include "generator/nvidia/family.hpp"
#include "generator/nvidia/simt/output.hpp"
#include "logic/nvidia/simt.hpp"

namespace gemmsmith::ptx {
namespace simt {
namespace {

using hopper::GemmArguments;
using hopper::SimtArguments;

constexpr int kWarpsPerSm = 32;
constexpr int kMostWarps = 16;
constexpr int kElementBytes = 2;

/// Elements of A that each thread has in flight: as many as fit the 64 registers of each of an SM's 1,024 threads.
int loads_in_flight(const ProblemType& type) { return type.trans_a ? 24 : 32; }

/// Lanes always follow the direction in which A is contiguous.
Tile gemv_tile(const ProblemType& type, int warps) {
  const int rows = type.trans_a ? 4 : kWarpSize;
  return {rows, 1, warps * kWarpSize * loads_in_flight(type) / rows};
}

class GemvEmitter {
 public:
  explicit GemvEmitter(const Kernel& kernel)
      : kernel_(kernel),
        work_(find_block_work(w_, kernel.tile)),
        thread_(w_.variable(Type::u32, "%tid.x")),
        lane_(thread_ % kWarpSize),
        last_row_(w_.argument(Type::u32, offsetof(GemmArguments, m)) - 1),
        ld_a_(w_.argument(Type::u64, offsetof(GemmArguments, a.ld))),
        ld_b_(w_.argument(Type::u64, offsetof(GemmArguments, b.ld))) {}

  std::string emit() {
    w_.op("griddepcontrol.wait");
    const Value& first = work_.first_k;
    const Value multiplies = load_scalar(w_, Type::f32, offsetof(GemmArguments, alpha)) != f32(0);
    end_ = select(multiplies, first + work_.depth, 0);
    a_ = matrix_address(w_, offsetof(GemmArguments, a), work_.batch_index);
    b_ = matrix_address(w_, offsetof(GemmArguments, b), work_.batch_index) +
         (kernel_.type.trans_b ? wide_product(work_.first_column, kElementBytes) : ld_b_ * work_.first_column);
    const Value own_first = fma(thread_ / kWarpSize, kernel_.tile.k / kernel_.waves.count(), first);
    const Value own = kernel_.type.trans_a ? multiply_along_k(own_first) : multiply_along_m(own_first);
    w_.op("griddepcontrol.launch_dependents");
    add_up_warps(own);

    Design design{{.type = kernel_.type, .tile = kernel_.tile, .warps = kernel_.waves}};
    design.accumulator_bytes = sizeof(float);
    write_tile(w_, design, work_);
    return w_.finish({kernel_.entry_point(), sizeof(SimtArguments), kernel_.threads, kernel_.workgroups_per_unit});
  }

 private:
  /// The bits of an element, or zero past the end of the range of K.
  Value load(const Value& address, const Value& exists) {
    Value bits = w_.variable(Type::u32, 0);
    w_.op_if(exists, "ld.global.L2::128B.u16", {bits, address});
    return bits;
  }

  Value address_of_b(const Value& k) const {
    return b_ + (kernel_.type.trans_b ? ld_b_ * k : wide_product(k, kElementBytes));
  }
  Value widen(const Value& bits) const { return unpack_pair(kernel_.type.types.a, bits)[0]; }

  // Lane i of a warp returns its partial sum of row i. Rows past the matrix repeat its last one, and are not stored.
  Value multiply_along_k(const Value& first) {
    const auto rows = static_cast<std::size_t>(kernel_.tile.m);
    std::vector<Value> starts;
    std::vector<Value> accumulators;
    for (std::size_t row = 0; row < rows; ++row) {
      starts.push_back(a_ + ld_a_ * min(work_.first_row + row, last_row_));
      accumulators.push_back(w_.variable(Type::f32, f32(0)));
    }
    w_.for_range(first + lane_, end_, kernel_.tile.k, [&](const Value& k) {
      std::vector<Value> a;
      std::vector<Value> b;
      const Value first_of_b = address_of_b(k);
      for (int ahead = 0; std::ssize(a) < loads_in_flight(kernel_.type); ahead += kWarpSize) {
        const Value exists = end_ - k > ahead;
        for (const Value& start : starts)
          a.push_back(load(at(start + wide_product(k, kElementBytes), std::int64_t{ahead} * kElementBytes), exists));
        b.push_back(load(
            kernel_.type.trans_b ? at(first_of_b + ld_b_ * ahead) : at(first_of_b, std::int64_t{ahead} * kElementBytes),
            exists));
      }
      for (std::size_t i = 0; i < a.size(); ++i) {
        accumulators[i % rows].set(fma(widen(a[i]), widen(b[i / rows]), accumulators[i % rows]));
      }
    });
    Value own = accumulators.front();
    for (std::size_t row = 0; row < rows; ++row) {
      Value total = accumulators[row];
      for (int distance = kWarpSize / 2; distance > 0; distance /= 2) total = total + shuffle(total, lane_ ^ distance);
      own = select(lane_ == row, total, own);
    }
    return own;
  }

  Value multiply_along_m(const Value& first) {
    const Value start = a_ + wide_product(min(work_.first_row + lane_, last_row_), kElementBytes);
    const Value ld = (ld_a_ / kElementBytes).to(Type::u32);
    Value accumulator = w_.variable(Type::f32, f32(0));
    w_.for_range(first, end_, kernel_.tile.k, [&](const Value& k) {
      const Value b = load(at(address_of_b(k + lane_)), end_ - k > lane_);
      const Value column = start + ld_a_ * k;
      std::vector<Value> a(static_cast<std::size_t>(loads_in_flight(kernel_.type)));
      for (int ahead = 0; Value& bits : a) {
        bits = load(at(wide_fma(ld, ahead * kElementBytes, column)), end_ - k > ahead);
        ++ahead;
      }
      for (std::size_t i = 0; i < a.size(); ++i) accumulator.set(fma(widen(a[i]), shuffle(widen(b), i), accumulator));
    });
    return accumulator;
  }

  /// Leaves the tile at the start of shared memory. The warps' partial sums follow it, and are added in their order.
  void add_up_warps(const Value& own) {
    const int tile_bytes = kernel_.tile.m * static_cast<int>(sizeof(float));
    const Value place = fma(lane_, sizeof(float), w_.shared_base());
    w_.op_if(lane_ < kernel_.tile.m, "st.shared.f32",
             {at(fma(thread_ / kWarpSize, tile_bytes, place), tile_bytes), own});
    w_.op("bar.sync", {0});
    w_.when(thread_ < kernel_.tile.m, [&] {
      Value total = w_.variable(Type::f32, f32(0));
      for (std::int64_t warp = 1; warp <= kernel_.waves.count(); ++warp) {
        total = total + w_.compute(Type::f32, "ld.shared.f32", {at(place, warp * tile_bytes)});
      }
      w_.op("st.shared.f32", {at(place), total});
    });
    w_.op("bar.sync", {0});
  }

  const Kernel& kernel_;
  Writer w_;
  BlockWork work_;
  Value thread_, lane_, last_row_, ld_a_, ld_b_;
  /// The matrix of A, the column of B, and where the block's range of K ends.
  Value a_, b_, end_;
};

Kernel describe_gemv_kernel(const ProblemType& type, int warps) {
  const Tile tile = gemv_tile(type, warps);
  const Declaration declares{hopper::Traits::kNewestArgumentVersion, general_features(type.types.compute())};
  ProblemType widest = type;
  widest.types.d = type.types.compute();
  return {.name = kernel_name(type, tile, declares, "gemv"),
          .type = type,
          .tile = tile,
          .waves = {warps, 1},
          .threads = warps * kWarpSize,
          .lds_bytes = (warps + 1) * tile.m * static_cast<int>(sizeof(float)),
          .workgroups_per_unit = kWarpsPerSm / warps,
          .helpers = {reduction_name(type.types.compute(), {})},
          .traits = hopper::Traits{.family = hopper::KernelFamily::gemv},
          .shared_entry_point = widest == type ? "" : kernel_name(widest, tile, declares, "gemv"),
          .declares = declares};
}

class GemvGenerator final : public FamilyGenerator {
 public:
  bool supports(const GemmTypes& types) const override { return size_of(types.a) == kElementBytes; }

  Planned<Kernel> plan(const KernelRequest& request) const override {
    if (!request.features.empty()) return Rejection{"a kernel for a single column has only the general features"};
    for (int warps = 1; warps <= kMostWarps; warps *= 2) {
      if (request.tile == gemv_tile(request.type, warps)) return describe_gemv_kernel(request.type, warps);
    }
    return Rejection{"no kernel for a single column has this tile"};
  }

  std::vector<Kernel> propose(const ProblemType& type, Breadth /*breadth*/) const override {
    // Few warps suit a short K, and more suit few rows.
    const int few = type.trans_a ? 4 : 8;
    return {describe_gemv_kernel(type, few), describe_gemv_kernel(type, 2 * few)};
  }

  Planned<Source> emit(const Kernel& kernel) const override {
    return Source{kernel.entry_point(), GemvEmitter(kernel).emit()};
  }
  std::optional<Source> emit_helper(const std::string& /*entry_point*/) const override { return std::nullopt; }
};

}  // namespace
}  // namespace simt

const FamilyGenerator& gemv_generator() {
  static const simt::GemvGenerator generator;
  return generator;
}

}  // namespace gemmsmith::ptx
