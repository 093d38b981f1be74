#include "generator/amdgpu/emit/byte_shuffle.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gemmsmith::amdgpu {
namespace {

// v_perm_b32 selectors: bytes 0-3 come from its second source, 4-7 from its first, and 12 gives zero.
constexpr unsigned kZeroByte = 12;
constexpr unsigned kUnchanged = 0x03020100;
constexpr unsigned kZipHalves[] = {0x05010400, 0x07030602};

Reg register_of(const ByteOf& byte) { return byte.tuple[byte.index / 4]; }

}  // namespace

Reg ByteShuffle::gather(std::span<const std::optional<ByteOf>> bytes) {
  const int words = static_cast<int>(bytes.size()) / 4;
  bool in_place = bytes[0] && bytes[0]->index % (4 * words) == 0;
  for (int index = 1; in_place && index < std::ssize(bytes); ++index) {
    in_place = bytes[index] && bytes[index]->tuple == bytes[0]->tuple && bytes[index]->index == bytes[0]->index + index;
  }
  if (in_place) return bytes[0]->tuple.slice(bytes[0]->index / 4, words);
  const Reg to = b_.vgpr(words);
  for (int word = 0; word < words; ++word) gather_word(to[word], bytes.subspan(4 * word).first<4>());
  return to;
}

/// Brings two bytes together. The same instruction pairs their neighbours, which a transposition needs next.
ByteOf ByteShuffle::zipped(ByteOf low, ByteOf high) {
  const Reg first = register_of(low);
  const Reg second = register_of(high);
  const int half = low.index % 4 / 2;
  const auto [zip, is_new] = zips_.try_emplace({first.tuple, first.first, second.tuple, second.first, half});
  if (is_new) zip->second = b_(Op::v_perm_b32, {second, first, b_.constant(kZipHalves[half])});
  return {zip->second, low.index % 2 * 2};
}

void ByteShuffle::gather_word(Reg to, Word bytes) {
  std::vector<Reg> sources;
  unsigned selector = 0;
  for (int place = 0; place < 4; ++place) {
    unsigned choice = kZeroByte;
    if (const std::optional<ByteOf>& byte = bytes[place]) {
      if (std::ranges::find(sources, register_of(*byte)) == sources.end()) sources.push_back(register_of(*byte));
      choice = (register_of(*byte) == sources[0] ? 0 : 4) + byte->index % 4;
    }
    selector |= choice << 8 * place;
  }
  if (selector == kUnchanged) return b_.move(to, sources[0]);
  if (sources.size() <= 2) {
    b_.emit(Op::v_perm_b32, {to, sources.back(), sources[0], b_.constant(selector)});
    return;
  }
  // Four registers give a byte each, from the same place.
  const ByteOf low = zipped(*bytes[0], *bytes[1]);
  const ByteOf high = zipped(*bytes[2], *bytes[3]);
  const std::array<std::optional<ByteOf>, 4> pairs{low, ByteOf{low.tuple, low.index + 1}, high,
                                                   ByteOf{high.tuple, high.index + 1}};
  gather_word(to, pairs);
}

Reg convert_elements(Builder& b, Conversion conversion, std::span<const ByteOf> elements) {
  const Reg to = b.vgpr(static_cast<int>(elements.size()));
  for (int index = 0; index < to.count; ++index) {
    const Reg word = register_of(elements[index]);
    const int byte = elements[index].index % 4;
    if (conversion == Conversion::i8_to_i32) {
      b.emit(Op::v_bfe_i32, {to[index], word, 8 * byte, 8});
    } else {
      b.emit(Op::v_cvt_f32_f16, {to[index], word}).text = fmt::format("src0_sel:WORD_{}", byte / 2);
    }
  }
  return to;
}

}  // namespace gemmsmith::amdgpu
