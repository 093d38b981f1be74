#include <algorithm>

#include "logic/operation/common_dimensions.hpp"
#include "runtime/api/handles.hpp"

using namespace gemmsmith;

static_assert(GEMMSMITH_E2M1 == static_cast<int>(DataType::e2m1) && GEMMSMITH_E2M1 + 1 == kDataTypeCount);

namespace {

const TensorDescriptor& descriptor_or_scalar(const gemmsmith_tensor* tensor) {
  static const TensorDescriptor kScalar;
  return tensor != nullptr ? tensor->descriptor : kScalar;
}

const TensorDescriptor& descriptor_of(const gemmsmith_tensor* tensor) {
  return required(tensor, "the tensor").descriptor;
}

}  // namespace

Shape gemmsmith::shape_from_c(std::size_t rank, const std::int64_t* values, std::string_view parameter) {
  // At most 63 dimensions can be larger than 1. This only catches a negative number passed as a rank.
  constexpr std::size_t kMaxRank = 4096;
  if (rank > kMaxRank) throw Error(ErrorKind::bad_input, "the rank {} is more than {}", rank, kMaxRank);
  if (rank != 0 && values == nullptr) refuse_null(parameter);
  return {values, values + rank};
}

gemmsmith_status gemmsmith_tensor_create(gemmsmith_tensor** tensor, gemmsmith_type type, size_t rank,
                                         const int64_t* sizes, const int64_t* strides, int64_t offset) {
  return create_handle(tensor, [&] {
    const Shape shape = shape_from_c(rank, sizes, "sizes");
    Shape steps = strides != nullptr ? shape_from_c(rank, strides, "strides") : packed_strides(shape);
    return TensorDescriptor(from_c(type), shape, std::move(steps), offset);
  });
}

gemmsmith_status gemmsmith_tensor_create_row_major(gemmsmith_tensor** tensor, gemmsmith_type type, size_t rank,
                                                   const int64_t* sizes) {
  return create_handle(tensor, [&] {
    Shape shape = shape_from_c(rank, sizes, "sizes");
    std::ranges::reverse(shape);
    return TensorDescriptor(from_c(type), shape).reversed();
  });
}

gemmsmith_status gemmsmith_tensor_append(gemmsmith_tensor** result, const gemmsmith_tensor* tensor, int64_t size,
                                         const int64_t* stride) {
  return create_handle(result, [&] {
    return descriptor_of(tensor).appended(size, stride != nullptr ? std::optional(*stride) : std::nullopt);
  });
}

gemmsmith_status gemmsmith_tensor_collapse(gemmsmith_tensor** result, const gemmsmith_tensor* tensor, size_t first,
                                           size_t count) {
  return create_handle(result, [&] { return descriptor_of(tensor).collapsed(first, count); });
}

void gemmsmith_tensor_destroy(gemmsmith_tensor* tensor) { delete tensor; }

gemmsmith_type gemmsmith_tensor_type(const gemmsmith_tensor* tensor) {
  return static_cast<gemmsmith_type>(descriptor_or_scalar(tensor).type());
}

size_t gemmsmith_tensor_rank(const gemmsmith_tensor* tensor) { return descriptor_or_scalar(tensor).rank(); }

const int64_t* gemmsmith_tensor_sizes(const gemmsmith_tensor* tensor) {
  return descriptor_or_scalar(tensor).sizes().data();
}

const int64_t* gemmsmith_tensor_strides(const gemmsmith_tensor* tensor) {
  return descriptor_or_scalar(tensor).strides().data();
}

int64_t gemmsmith_tensor_offset(const gemmsmith_tensor* tensor) { return descriptor_or_scalar(tensor).offset(); }

int64_t gemmsmith_tensor_logical_elements(const gemmsmith_tensor* tensor) {
  return descriptor_or_scalar(tensor).logical_elements();
}

int64_t gemmsmith_tensor_allocated_elements(const gemmsmith_tensor* tensor) {
  return descriptor_or_scalar(tensor).allocated_elements();
}

int gemmsmith_tensor_equal(const gemmsmith_tensor* left, const gemmsmith_tensor* right) {
  return descriptor_or_scalar(left) == descriptor_or_scalar(right) ? 1 : 0;
}

gemmsmith_status gemmsmith_tensor_padding(const gemmsmith_tensor* tensor, size_t dimension, int64_t* padding) {
  return guarded([&] { required(padding, "padding") = descriptor_of(tensor).padding(dimension); });
}

gemmsmith_status gemmsmith_tensor_text(const gemmsmith_tensor* tensor, const char** text) {
  return guarded([&] {
    const TensorDescriptor& descriptor = descriptor_of(tensor);
    required(text, "text") = tensor->text.get([&] { return to_string(descriptor); }).c_str();
  });
}

gemmsmith_status gemmsmith_common_dimensions(size_t first_rank, const int64_t* first, size_t second_rank,
                                             const int64_t* second, size_t* rank, int64_t* sizes, size_t* first_map,
                                             size_t* second_map) {
  return guarded([&] {
    const Shape left = shape_from_c(first_rank, first, "first");
    const Shape right = shape_from_c(second_rank, second, "second");
    const std::optional<CommonDimensions> common = common_dimensions(left, right);
    if (!common) {
      throw Error(ErrorKind::unsupported, "{} and {} have no common dimensions", to_string(left), to_string(right));
    }
    required(rank, "rank") = common->sizes.size();
    if (*rank != 0) std::ranges::copy(common->sizes, &required(sizes, "sizes"));
    std::ranges::copy(common->first, &required(first_map, "first_map"));
    std::ranges::copy(common->second, &required(second_map, "second_map"));
  });
}
