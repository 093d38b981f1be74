// Gemmsmith for C++17: the C API, with handles that free themselves and failures that throw. gemmsmith.h says what
// each call does. Copies of a Context, Tensor or Plan share one handle.
#pragma once

#include <gemmsmith/gemmsmith.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::api {

using Shape = std::vector<int64_t>;

class Error : public std::runtime_error {
 public:
  Error(gemmsmith_status status, const char* text) : std::runtime_error(text), status_(status) {}
  gemmsmith_status status() const { return status_; }

 private:
  gemmsmith_status status_;
};

namespace detail {

inline void check(gemmsmith_status status) {
  if (status != GEMMSMITH_SUCCESS) throw Error(status, gemmsmith_last_error());
}

template <class Handle, class Create, class... Arguments>
std::unique_ptr<Handle, void (*)(Handle*)> create(Create function, void (*destroy)(Handle*), Arguments... arguments) {
  Handle* handle = nullptr;
  check(function(&handle, arguments...));
  return {handle, destroy};
}

/// The result of a call whose last argument receives it.
template <class Result, class Query, class... Arguments>
Result query(Query function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

/// The array of an optional list with one entry for each of `rank` dimensions.
inline const int64_t* per_dimension(const Shape& values, size_t rank) {
  if (values.empty()) return nullptr;
  if (values.size() != rank) throw Error(GEMMSMITH_ERROR_INVALID, "each dimension needs one stride or dilation");
  return values.data();
}

}  // namespace detail

class Context {
 public:
  explicit Context(const char* device = nullptr, const char* library = nullptr)
      : handle_(detail::create(gemmsmith_context_create, gemmsmith_context_destroy, device, library)) {}

  std::string architecture() const { return gemmsmith_context_architecture(get()); }
  uint64_t counter(gemmsmith_counter which) const {
    return detail::query<uint64_t>(gemmsmith_context_counter, get(), which);
  }
  gemmsmith_context* get() const { return handle_.get(); }

 private:
  std::shared_ptr<gemmsmith_context> handle_;
};

/// Device memory.
class Buffer {
 public:
  Buffer(const Context& context, size_t bytes)
      : memory_(detail::query<void*>(gemmsmith_allocate, context.get(), bytes), Free{context}), bytes_(bytes) {}
  template <class T>
  Buffer(const Context& context, const std::vector<T>& values) : Buffer(context, values.size() * sizeof(T)) {
    detail::check(gemmsmith_upload(context.get(), data(), static_cast<const void*>(values.data()), bytes_, nullptr));
  }

  template <class T>
  std::vector<T> download(void* stream = nullptr) const {
    std::vector<T> values(bytes_ / sizeof(T));
    gemmsmith_context* context = memory_.get_deleter().context.get();
    detail::check(gemmsmith_download(context, values.data(), data(), values.size() * sizeof(T), stream));
    return values;
  }
  void* data() const { return memory_.get(); }
  size_t bytes() const { return bytes_; }

 private:
  struct Free {
    Context context;
    void operator()(void* pointer) const { gemmsmith_free(context.get(), pointer); }
  };
  std::unique_ptr<void, Free> memory_;
  size_t bytes_;
};

class Tensor {
 public:
  /// Without strides it is packed, with the first dimension fastest.
  explicit Tensor(gemmsmith_type type, const Shape& sizes = {}, const Shape& strides = {}, int64_t offset = 0)
      : Tensor(gemmsmith_tensor_create, type, sizes.size(), sizes.data(), detail::per_dimension(strides, sizes.size()),
               offset) {}
  static Tensor row_major(gemmsmith_type type, const Shape& sizes) {
    return {gemmsmith_tensor_create_row_major, type, sizes.size(), sizes.data()};
  }

  Tensor appended(int64_t size, std::optional<int64_t> stride = std::nullopt) const {
    return {gemmsmith_tensor_append, get(), size, stride ? &*stride : nullptr};
  }
  Tensor collapsed(size_t first, size_t count) const { return {gemmsmith_tensor_collapse, get(), first, count}; }

  gemmsmith_type type() const { return gemmsmith_tensor_type(get()); }
  size_t rank() const { return gemmsmith_tensor_rank(get()); }
  Shape sizes() const { return {gemmsmith_tensor_sizes(get()), gemmsmith_tensor_sizes(get()) + rank()}; }
  Shape strides() const { return {gemmsmith_tensor_strides(get()), gemmsmith_tensor_strides(get()) + rank()}; }
  int64_t offset() const { return gemmsmith_tensor_offset(get()); }
  int64_t logical_elements() const { return gemmsmith_tensor_logical_elements(get()); }
  int64_t allocated_elements() const { return gemmsmith_tensor_allocated_elements(get()); }
  int64_t padding(size_t dimension) const { return detail::query<int64_t>(gemmsmith_tensor_padding, get(), dimension); }
  std::string text() const { return detail::query<const char*>(gemmsmith_tensor_text, get()); }

  bool operator==(const Tensor& other) const { return gemmsmith_tensor_equal(get(), other.get()) != 0; }
  bool operator!=(const Tensor& other) const { return !(*this == other); }
  const gemmsmith_tensor* get() const { return handle_.get(); }

 private:
  template <class... Parameters, class... Arguments>
  Tensor(gemmsmith_status (*create)(gemmsmith_tensor**, Parameters...), Arguments... arguments)
      : handle_(detail::create(create, gemmsmith_tensor_destroy, arguments...)) {}

  std::shared_ptr<gemmsmith_tensor> handle_;
};

struct CommonDimensions {
  Shape sizes;
  std::vector<size_t> first_map, second_map;
};

inline std::optional<CommonDimensions> common_dimensions(const Shape& first, const Shape& second) {
  CommonDimensions common{Shape(first.size() + second.size()), std::vector<size_t>(first.size() + 1),
                          std::vector<size_t>(second.size() + 1)};
  size_t rank = 0;
  const gemmsmith_status status =
      gemmsmith_common_dimensions(first.size(), first.data(), second.size(), second.data(), &rank, common.sizes.data(),
                                  common.first_map.data(), common.second_map.data());
  if (status == GEMMSMITH_ERROR_UNSUPPORTED) return std::nullopt;
  detail::check(status);
  common.sizes.resize(rank);
  return common;
}

class Operation {
 public:
  static Operation gemm() { return Operation(gemmsmith_operation_create_gemm); }
  static Operation contraction(const std::string& notation) {
    return Operation(gemmsmith_operation_create_contraction, notation.c_str());
  }
  /// There is one stride for each spatial dimension.
  static Operation convolution(const Shape& strides, const Shape& dilations = {}) {
    return Operation(gemmsmith_operation_create_convolution, strides.size(), strides.data(),
                     detail::per_dimension(dilations, strides.size()));
  }
  static Operation reorder() { return Operation(gemmsmith_operation_create_reorder); }

  Operation& tensor(gemmsmith_role role, int64_t uid, const Tensor& tensor,
                    gemmsmith_memory memory = GEMMSMITH_DEVICE_MEMORY) {
    return set(gemmsmith_operation_set_tensor(get(), role, uid, tensor.get(), memory));
  }
  Operation& scalar(gemmsmith_role role, gemmsmith_type type, const void* value) {
    return set(gemmsmith_operation_set_scalar(get(), role, type, value));
  }
  Operation& scalar(gemmsmith_role role, double value) { return scalar(role, GEMMSMITH_F64, &value); }
  Operation& option(gemmsmith_option option, int64_t value) {
    return set(gemmsmith_operation_set_option(get(), option, value));
  }
  Operation& force_solution(const std::string& name) {
    return set(gemmsmith_operation_force_solution(get(), name.c_str()));
  }
  gemmsmith_operation* get() const { return handle_.get(); }

 private:
  template <class... Parameters, class... Arguments>
  explicit Operation(gemmsmith_status (*create)(gemmsmith_operation**, Parameters...), Arguments... arguments)
      : handle_(detail::create(create, gemmsmith_operation_destroy, arguments...)) {}

  Operation& set(gemmsmith_status status) {
    detail::check(status);
    return *this;
  }

  std::unique_ptr<gemmsmith_operation, void (*)(gemmsmith_operation*)> handle_;
};

struct Candidate {
  std::string name;
  size_t workspace_bytes = 0;
  double seconds = 0;
};

class Plan {
 public:
  Plan(const Context& context, const Operation& operation)
      : handle_(detail::create(gemmsmith_plan_create, gemmsmith_plan_destroy, context.get(), operation.get())) {}
  /// Takes what `save` gave.
  Plan(const Context& context, std::string_view blob)
      : handle_(
            detail::create(gemmsmith_plan_restore, gemmsmith_plan_destroy, context.get(), blob.data(), blob.size())) {}

  size_t workspace_bytes() const { return gemmsmith_plan_workspace_bytes(get()); }
  void execute(std::initializer_list<gemmsmith_binding> bindings, void* workspace = nullptr, size_t workspace_bytes = 0,
               void* stream = nullptr) const {
    detail::check(gemmsmith_plan_execute(get(), bindings.begin(), bindings.size(), workspace, workspace_bytes, stream));
  }
  void execute(const std::vector<gemmsmith_binding>& bindings, void* workspace = nullptr, size_t workspace_bytes = 0,
               void* stream = nullptr) const {
    detail::check(gemmsmith_plan_execute(get(), bindings.data(), bindings.size(), workspace, workspace_bytes, stream));
  }

  std::string solution() const { return gemmsmith_plan_solution(get()); }
  std::vector<Candidate> candidates() const {
    std::vector<Candidate> all(detail::query<size_t>(gemmsmith_plan_candidate_count, get()));
    for (size_t index = 0; index < all.size(); ++index) {
      const char* name = nullptr;
      detail::check(gemmsmith_plan_candidate(get(), index, &name, &all[index].workspace_bytes, &all[index].seconds));
      all[index].name = name;
    }
    return all;
  }
  std::string explain() const { return detail::query<const char*>(gemmsmith_plan_explain, get()); }
  std::string save() const {
    const void* blob = nullptr;
    const auto bytes = detail::query<size_t>(gemmsmith_plan_save, get(), &blob);
    return {static_cast<const char*>(blob), bytes};
  }
  const gemmsmith_plan* get() const { return handle_.get(); }

 private:
  std::shared_ptr<gemmsmith_plan> handle_;
};

}  // namespace gemmsmith::api
