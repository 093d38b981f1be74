#include "generator/nvidia/simt/loader.hpp"

#include <fmt/core.h>

namespace gemmsmith::ptx::simt {

Loader::Loader(Writer& w, const OperandLayout& layout, const Window& window) : w_(w), layout_(layout) {
  const Value thread = w.variable(Type::u32, "%tid.x");
  const Value byte_in_column = thread % layout.row_threads * layout.chunk_bytes;
  row_ = byte_in_column / layout.element_bytes;
  column_ = thread / layout.row_threads;
  ld_ = (window.ld_bytes / layout.element_bytes).to(Type::u32);
  extent_left_ = window.extent_left.to(Type::s32);
  offset_in_stage_ = row_ * layout.row_stride() + column_ * layout.column_stride() +
                     byte_in_column % layout.element_bytes + layout.offset;

  const Value& first_row = layout.depth_is_contiguous ? window.first_in_depth : window.first_in_extent;
  const Value& first_column = layout.depth_is_contiguous ? window.first_in_extent : window.first_in_depth;
  source_ = window.matrix + window.ld_bytes * (first_column + column_) + wide_product(first_row, layout.element_bytes) +
            byte_in_column;
}

void Loader::start_step(const Value& stage, const Value& depth_left) {
  const Value destination = stage + offset_in_stage_;
  const Value rows_left = (layout_.depth_is_contiguous ? depth_left : extent_left_) - row_;
  const Value all_columns_left = (layout_.depth_is_contiguous ? extent_left_ : depth_left) - column_;
  // Folding each row's test into a count of columns leaves one comparison for each load.
  std::vector<Value> columns_left;
  for (int row = 0; row < layout_.rows(); row += layout_.patch_rows()) {
    columns_left.push_back(select(rows_left > row, all_columns_left, 0));
  }
  for (int column = 0; column < layout_.columns(); column += layout_.column_threads) {
    const Value column_start = w_.compute(Type::u64, "mad.wide.u32", {ld_, column * layout_.element_bytes, source_});
    for (int row = 0; const Value& left : columns_left) {
      load_chunk(at(column_start, row * layout_.element_bytes),
                 at(destination, row * layout_.row_stride() + column * layout_.column_stride()), left > column);
      row += layout_.patch_rows();
    }
  }
}

void Loader::load_chunk(const Value& from, const Value& to, const Value& is_inside) {
  if (layout_.is_asynchronous()) {
    // Only whole vectors may go past the L1 cache.
    w_.op(fmt::format("cp.async.{}.shared.global.L2::128B", layout_.chunk_bytes == kVectorBytes ? "cg" : "ca"),
          {to, from, layout_.chunk_bytes, !is_inside});
  } else {
    waiting_.push_back({w_.variable(Type::u32, 0), to});
    w_.op_if(is_inside, fmt::format("ld.global.u{}", 8 * layout_.chunk_bytes), {waiting_.back().bits, from});
  }
}

void Loader::finish_step() {
  for (const auto& [bits, destination] : waiting_) {
    w_.op(fmt::format("st.shared.u{}", 8 * layout_.chunk_bytes), {destination, bits});
  }
  waiting_.clear();
  const int step_bytes = layout_.depth * layout_.element_bytes;
  source_.set(source_ + (layout_.depth_is_contiguous ? Value(step_bytes) : wide_product(ld_, step_bytes)));
}

}  // namespace gemmsmith::ptx::simt
