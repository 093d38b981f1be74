#include "generator/amdgpu/emit/tile_loader.hpp"

namespace gemmsmith::amdgpu {

Reg rotate_rows(Builder& b, Reg row, const BitRotation& rotation) {
  if (rotation.is_identity()) return row;
  const auto [from, low_bits, high_bits] = rotation;
  const Reg outside = b(Op::v_and_b32, {~rotation.mask(), row});
  const Reg low = b(Op::v_bfe_u32, {row, from, low_bits});
  const Reg high = b(Op::v_bfe_u32, {row, from + low_bits, high_bits});
  return b(Op::v_lshl_or_b32, {low, from + high_bits, b(Op::v_lshl_or_b32, {high, from, outside})});
}

TileLoader::TileLoader(Builder& b, Side side, const OperandPlan& plan, Reg ld, Reg rows, Place thread)
    : b_(b),
      side_(side),
      plan_(plan.as_stored()),
      ld_(ld),
      rows_(rows),
      thread_(thread),
      step_(plan_.tile.k * plan_.element_bytes) {
  if (plan.weight_bits == 4) thread_.k = b(Op::v_lshrrev_b32, {1, thread.k});
  if (!plan.k_contiguous) step_ = b.scalar_product(ld, step_);
  if (plan.far) return;
  const Reg first = plan.k_contiguous ? rotate_rows(b, thread.free, plan.to_tile_row()) : thread.k;
  const Reg line = b(Op::v_mul_lo_u32, {first, ld});
  const Reg elements = b(Op::v_add_u32, {line, inner(thread_.free, thread_.k)});
  line_offsets_[0] = named("load offset", b(Op::v_lshlrev_b32, {log2_of(plan_.element_bytes), elements}));
}

Window TileLoader::open(Reg address, Operand depth) {
  if (plan_.far) {
    const Reg words = named("window", b_.sgpr(4));
    b_.move(words.slice(0, 2), address);
    b_.move(words[3], inner(rows_, depth));
    return {words, b_.copy(File::sgpr, outer(rows_, depth))};
  }
  const Reg words = named("buffer descriptor", b_.buffer_descriptor(address));
  const Reg whole_lines = b_(Op::s_mul_i32, {b_(Op::s_sub_u32, {outer(rows_, depth), 1}), ld_});
  const Reg elements = b_(Op::s_add_u32, {whole_lines, inner(rows_, depth)});
  return {words, b_(Op::s_lshl_b32, {elements, log2_of(plan_.element_bytes)})};
}

Window TileLoader::open_last(Reg address, Reg depth) {
  const Window window = open(address, depth);
  b_.test(equal(depth, 0));
  b_.emit(Op::s_cselect_b32, {window.limit(), 0, window.full_limit});
  return window;
}

Window TileLoader::open_whole(Reg address) {
  const Window window = open(address, plan_.tile.k);
  if (!plan_.far && !plan_.k_contiguous && plan_.element_bytes < 4) {
    // Another line follows, so the last dword of this one is safe to take whole.
    const Reg short_of_dword = b_(Op::s_and_b32, {b_(Op::s_mul_i32, {rows_, -plan_.element_bytes}), 3});
    b_.emit(Op::s_add_u32, {window.full_limit, window.full_limit, short_of_dword});
  }
  return window;
}

void TileLoader::advance(const Window& window) { b_.scalar_add(window.address(), window.address(), step_); }

StagedTile TileLoader::new_staging() {
  StagedTile tile(plan_.passes.area(), StagedBlock(plan_.outer(plan_.block)));
  for (StagedBlock& block : tile) {
    for (Reg& line : block)
      line = named("loaded tile", b_.vgpr(plan_.inner(plan_.block) * plan_.staged_element_bytes() / 4));
  }
  return tile;
}

Reg TileLoader::offset_of_line(int line) {
  if (line_offsets_.contains(line)) return line_offsets_[line];
  Builder& b = b_;
  b.hoist([&] {
    if (plan_.far) {
      const Reg along = b.vector_multiply_add(inner(thread_.free, thread_.k), plan_.element_bytes, 0);
      const Reg lines = b(Op::v_add_u32, {line, outer(thread_.free, thread_.k)});
      line_offsets_[line] =
          b.vector_multiply_add(b(Op::v_lshlrev_b32, {log2_of(plan_.element_bytes), lines}), ld_, along);
    } else {
      const Reg distance = b(Op::s_mul_i32, {ld_, line * plan_.element_bytes});
      line_offsets_[line] = b(Op::v_add_u32, {distance, line_offsets_.at(0)});
    }
  });
  return named("load offset", line_offsets_[line]);
}

int TileLoader::first_line(int block_index) const {
  const Extent origin = plan_.block_origin(block_index);
  return plan_.k_contiguous ? plan_.to_tile_row()(origin.free) : origin.k;
}

void TileLoader::load(const Window& window, const StagedBlock& block, int block_index) {
  const Extent origin = plan_.block_origin(block_index);
  if (plan_.far) return load_far(window, block, origin);
  for (int line = 0; line < std::ssize(block); ++line) {
    b_.memory(Op::buffer_load, {block[line], offset_of_line(first_line(block_index) + line), window.words},
              4 * block[line].count, plan_.inner(origin) * plan_.element_bytes)
        .nontemporal = plan_.nontemporal;
  }
}

void TileLoader::load_within(const Window& window, Reg line, int block_index, Reg depth) {
  Builder& b = b_;
  const int k = plan_.block_origin(block_index).k;
  if (!is_within_.contains(k)) is_within_[k] = b(Op::v_cmp_lt_i32, {thread_.k, b(Op::s_sub_u32, {depth, k})});
  const Reg offset = b(Op::v_cndmask_b32, {kOutOfRange, offset_of_line(first_line(block_index)), is_within_[k]});
  b.memory(Op::buffer_load, {line, offset, window.words}, 4 * line.count, k * plan_.element_bytes).nontemporal =
      plan_.nontemporal;
}

void TileLoader::load_to_lds(const Window& window, int block_index, Reg buffer) {
  const Reg offset = offset_of_line(first_line(block_index));
  b_.memory(Op::buffer_load_lds, {buffer, offset, window.words, kM0}, plan_.written_bytes()).nontemporal =
      plan_.nontemporal;
}

void TileLoader::load_far(const Window& window, const StagedBlock& block, Extent origin) {
  Builder& b = b_;
  const int registers = plan_.staged_element_bytes() / 4;
  const Reg to_line_end = b(Op::v_sub_u32, {window.words[3], inner(thread_.free, thread_.k)});
  for (int index = 0; index < std::ssize(block); ++index) {
    const Reg line = b(Op::v_add_u32, {plan_.outer(origin) + index, outer(thread_.free, thread_.k)});
    const Reg address = b.vector_add(window.address(), offset_of_line(plan_.outer(origin) + index));
    const Reg present = b(Op::v_cndmask_b32, {0, to_line_end, b(Op::v_cmp_lt_u32, {line, window.limit()})});
    b.move(block[index], 0);
    for (int element = 0; element < plan_.inner(plan_.block); ++element) {
      const int along = plan_.inner(origin) + element;
      b.masked(b(Op::v_cmp_lt_i32, {along, present}), [&] {
        b.memory(Op::global_load, {block[index].slice(element * registers, registers), address}, plan_.element_bytes,
                 along * plan_.element_bytes);
      });
    }
  }
}

void TileLoader::clear_beyond(const StagedTile& tile, Reg depth) {
  // Across lines, the range check has done it.
  if (plan_.far || !plan_.k_contiguous) return;
  Builder& b = b_;
  // A shift takes five bits, so one by up to 32 is made of two halves.
  const Reg halves_left =
      b(Op::v_lshlrev_b32, {log2_of(4 * plan_.element_bytes), b(Op::v_sub_u32, {depth, thread_.k})});
  for (int word = 0; word < tile[0][0].count; ++word) {
    const Reg half = b(Op::v_med3_i32, {b(Op::v_add_u32, {-16 * word, halves_left}), 0, 16});
    const Reg beyond = b(Op::v_lshlrev_b32, {half, b(Op::v_lshlrev_b32, {half, -1})});
    for (const StagedBlock& block : tile) b.emit(Op::v_bfi_b32, {block[0][word], beyond, 0, block[0][word]});
  }
}

std::optional<Overhang> TileLoader::load_overhang(const Window& last, Reg depth) {
  if (plan_.far || plan_.element_bytes >= 4 || plan_.needs_whole_dwords()) return std::nullopt;
  Builder& b = b_;
  const Reg in_last_dword = b(Op::s_and_b32, {inner(rows_, depth), 4 / plan_.element_bytes - 1});
  const Overhang overhang{b.select(equal(depth, 0), 0, in_last_dword), b.vgpr()};
  b.emit(Op::declare, {overhang.element});
  b.rarely(differs(overhang.count, 0), [&] {
    b.comment("The tile's last dword overhangs: fetch its elements one by one");
    b.masked(b(Op::v_cmp_lt_u32, {b.thread(), overhang.count}), [&] {
      const Reg from_end = b(Op::v_lshlrev_b32, {log2_of(plan_.element_bytes), b(Op::v_add_u32, {1, b.thread()})});
      b.memory(Op::buffer_load, {overhang.element, b(Op::v_sub_u32, {last.limit(), from_end}), last.words},
               plan_.element_bytes);
    });
  });
  return overhang;
}

void TileLoader::store_overhang(const Overhang& overhang, Reg depth, const std::function<void(Place, Reg)>& store) {
  Builder& b = b_;
  b.rarely(differs(overhang.count, 0), [&] {
    b.emit(Op::s_barrier);
    b.masked(b(Op::v_cmp_lt_u32, {b.thread(), overhang.count}), [&] {
      const Reg along = b(Op::v_sub_u32, {inner(rows_, depth), b(Op::v_add_u32, {1, b.thread()})});
      const Reg line = b(Op::v_add_u32, {-1, outer(rows_, depth)});
      store(plan_.k_contiguous ? Place{line, along} : Place{along, line}, overhang.element);
    });
  });
}

}  // namespace gemmsmith::amdgpu
