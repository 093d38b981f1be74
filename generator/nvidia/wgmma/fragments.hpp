#pragma once

#include "generator/nvidia/epilogue.hpp"

namespace gemmsmith::ptx {

/// The upper of the two rows that a thread holds in each of wgmma's fragments of 64 rows by 8 columns.
Value fragment_row(const Value& thread);

/// The lanes that share a row of a fragment.
inline constexpr int kLanesPerRow = 4;
/// Exchanges a value between the lanes of each even row and those of the next. The whole warp must take part.
Value from_neighbouring_row(const Value& value);

/// Places a thread's accumulators of neighbouring fragments, the first of which begins at `row` and `column`.
Elements fragment_elements(std::span<const Value> accumulators, const Value& thread, const Value& row,
                           const Value& column, const Value& end_column);

/// Sets `accumulators` to the total over K ranges, in their order, with the loads of `together` ranges in flight.
/// A range's fragments lie `fragment_step` bytes apart in the state space `space`, from `address_of(range)`.
void add_ranges(std::span<const Value> accumulators, const Value& ranges, int together, std::string_view space,
                int fragment_step, const std::function<Value(const Value&)>& address_of);

}  // namespace gemmsmith::ptx
