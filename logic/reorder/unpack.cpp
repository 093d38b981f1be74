#include "logic/reorder/unpack.hpp"

#include <algorithm>
#include <cstring>

#include "logic/base/arithmetic.hpp"
#include "logic/base/error.hpp"
#include "logic/types/numeric.hpp"

namespace gemmsmith {
namespace {

constexpr int kWordCodes = 8;
/// Checkpoints store a weight plus this, and ours are signed.
constexpr int kCodeBias = 8;

/// How a matrix of 4-bit codes, outputs by inputs or by their groups, lies in a matrix of words.
struct WordLayout {
  bool has_outputs_first;
  bool packs_outputs;
};

struct PackingInfo {
  WordLayout weights, zeros;
  /// The place in its word of each of eight neighbours.
  std::array<int, kWordCodes> places;
  /// What the stored zero points lack.
  int zero_shortfall;
};

constexpr std::array kInOrder{0, 1, 2, 3, 4, 5, 6, 7};

/// In the order of Packing, after `none`.
constexpr PackingInfo kPackings[] = {
    {{false, false}, {false, true}, kInOrder, 1},
    {{false, false}, {false, true}, kInOrder, 0},
    {{false, true}, {false, true}, {0, 4, 1, 5, 2, 6, 3, 7}, 0},
    {{true, false}, {true, true}, kInOrder, 0},
};

const PackingInfo& packing_of(const Operation& operation) { return kPackings[static_cast<int>(operation.packing) - 1]; }
bool makes_weights(const Operation& operation) { return operation.tensor(Role::d).type() == DataType::i4; }

const WordLayout& layout_of_words(const Operation& operation) {
  return makes_weights(operation) ? packing_of(operation).weights : packing_of(operation).zeros;
}

void require_tensor(const Operation& operation, Role role, DataType type, const Shape& sizes) {
  const bool fits =
      operation.has(role) && operation.tensor(role).type() == type && operation.tensor(role).sizes() == sizes;
  if (fits) return;
  throw Error(ErrorKind::bad_input, "{} is {}, but for this packing and a D of {} it must be {}{}", name(role),
              operation.has(role) ? to_string(operation.tensor(role)) : "missing",
              to_string(operation.tensor(Role::d).sizes()), name(type), to_string(sizes));
}

template <class Word>
Word word_at(const std::byte* first, std::int64_t index) {
  Word word{};
  std::memcpy(&word, first + index * std::int64_t{sizeof word}, sizeof word);
  return word;
}

/// A code's word and its first bit there are each the sum of what its output and its input add.
class Codes {
 public:
  struct Place {
    std::int64_t word;
    int shift;
  };

  Codes(const Operation& operation, const std::byte* words)
      : operation_(operation), layout_(layout_of_words(operation)), words_(words) {}

  Place of_output(std::int64_t output) const {
    return place(output, layout_.has_outputs_first ? 0 : 1, layout_.packs_outputs);
  }
  Place of_input(std::int64_t input) const {
    return place(input, layout_.has_outputs_first ? 1 : 0, !layout_.packs_outputs);
  }
  int at(const Place& output, const Place& input) const {
    return static_cast<int>(word_at<std::uint32_t>(words_, output.word + input.word) >> (output.shift + input.shift) &
                            15);
  }

 private:
  Place place(std::int64_t index, std::size_t dimension, bool is_packed) const {
    const std::int64_t stride = operation_.tensor(Role::a).strides()[dimension];
    if (!is_packed) return {index * stride, 0};
    return {index / kWordCodes * stride,
            4 * packing_of(operation_).places.at(static_cast<std::size_t>(index % kWordCodes))};
  }

  const Operation& operation_;
  WordLayout layout_;
  const std::byte* words_;
};

std::vector<Codes::Place> places_of_inputs(const Operation& operation, const Codes& codes, const std::byte* order) {
  const std::int64_t inputs = operation.tensor(Role::d).sizes()[1];
  std::vector<Codes::Place> places;
  for (std::int64_t k = 0; k < inputs; ++k) {
    const std::int64_t input =
        order == nullptr ? k : word_at<std::int32_t>(order, k * operation.tensor(Role::groups).strides()[0]);
    if (input < 0 || input >= inputs)
      throw Error(ErrorKind::bad_input, "groups[{}] is {}, but the weights have {} inputs", k, input, inputs);
    places.push_back(codes.of_input(input));
  }
  return places;
}

void unpack_weights(const Operation& operation, const ByRole<std::byte*>& data) {
  const TensorDescriptor& target = operation.tensor(Role::d);
  const Codes codes(operation, data[Role::a]);
  const std::vector<Codes::Place> inputs = places_of_inputs(operation, codes, data[Role::groups]);
  // The words of this many inputs stay in the cache from one output to the next.
  constexpr std::size_t kRun = 256;
  for (std::size_t first = 0; first < inputs.size(); first += kRun) {
    for (std::int64_t row = 0; row < target.sizes()[0]; ++row) {
      const Codes::Place output = codes.of_output(row);
      std::byte* const line = data[Role::d] + row * target.strides()[0] / 2;
      for (std::size_t k = first; k < std::min(first + kRun, inputs.size()); k += 2) {
        const int high = k + 1 < inputs.size() ? codes.at(output, inputs[k + 1]) : kCodeBias;
        line[k / 2] = static_cast<std::byte>((codes.at(output, inputs[k]) ^ kCodeBias) | (high ^ kCodeBias) << 4);
      }
    }
  }
}

void unpack_offsets(const Operation& operation, const ByRole<std::byte*>& data) {
  const TensorDescriptor& target = operation.tensor(Role::d);
  const Codes codes(operation, data[Role::a]);
  for (std::int64_t group = 0; group < target.sizes()[1]; ++group) {
    for (std::int64_t row = 0; row < target.sizes()[0]; ++row) {
      const auto element = [&](Role role) {
        const Shape& strides = operation.tensor(role).strides();
        return data[role] + (row * strides[0] + group * strides[1]) * size_of(target.type());
      };
      const int zero =
          (codes.at(codes.of_output(row), codes.of_input(group)) + packing_of(operation).zero_shortfall) % 16;
      store_number(target.type(), (kCodeBias - zero) * load_number(target.type(), element(Role::scale_a)),
                   element(Role::d));
    }
  }
}

}  // namespace

void check_unpacking(const Operation& operation) {
  const TensorDescriptor& target = operation.tensor(Role::d);
  const bool is_offsets = target.type() == DataType::f16 || target.type() == DataType::bf16;
  const bool is_along_k =
      target.rank() == 2 && target.strides()[1] == 1 && (target.sizes()[0] <= 1 || target.strides()[0] % 2 == 0);
  if (target.rank() != 2 || !(is_offsets || (makes_weights(operation) && is_along_k))) {
    throw Error(ErrorKind::bad_input,
                "D is {}, but must be weights, i4[outputs, inputs] with an even stride and a stride of 1, or offsets, "
                "f16 or bf16[outputs, blocks]",
                to_string(target));
  }
  const auto [has_outputs_first, packs_outputs] = layout_of_words(operation);
  Shape words = target.sizes();
  words[packs_outputs ? 0 : 1] = ceil_div(words[packs_outputs ? 0 : 1], kWordCodes);
  if (!has_outputs_first) std::ranges::reverse(words);
  require_tensor(operation, Role::a, DataType::i32, words);
  if (is_offsets) require_tensor(operation, Role::scale_a, target.type(), target.sizes());
  if (!is_offsets && operation.has(Role::groups))
    require_tensor(operation, Role::groups, DataType::i32, {target.sizes()[1]});
  if (const Role other = is_offsets ? Role::groups : Role::scale_a; operation.has(other))
    throw Error(ErrorKind::bad_input, "unpacking into a D of {} takes no {}", name(target.type()), name(other));
}

void unpack(const Operation& operation, const ByRole<std::byte*>& data) {
  makes_weights(operation) ? unpack_weights(operation, data) : unpack_offsets(operation, data);
}

}  // namespace gemmsmith
