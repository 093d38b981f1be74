#pragma once

#include <gemmsmith/gemmsmith.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "logic/base/bounded_cache.hpp"
#include "logic/base/error.hpp"
#include "runtime/plans/plan.hpp"

namespace gemmsmith {

/// A value that is made when it is first asked for, by any thread.
template <class T>
class Lazy {
 public:
  const T& get(const auto& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = make();
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

/// The solution that a handle's plan last ran. Handles share plans, so each keeps its own.
class LatestSolution {
 public:
  /// It allocates nothing.
  void set(const Solution& solution) const {
    const std::scoped_lock lock(mutex_);
    solution_ = solution;
  }

  /// Null before the first GEMM. The text lives as long as this does.
  const char* name() const {
    const std::scoped_lock lock(mutex_);
    return solution_.kernel == nullptr ? nullptr : names_.insert(solution_name(solution_)).first->c_str();
  }

 private:
  mutable std::mutex mutex_;
  mutable Solution solution_;
  mutable std::set<std::string> names_;
};

/// Records the exception in flight as this thread's last error.
gemmsmith_status report_exception() noexcept;

/// Runs the body of a C function.
gemmsmith_status guarded(const auto& body) noexcept {
  try {
    body();
    return GEMMSMITH_SUCCESS;
  } catch (...) {
    return report_exception();
  }
}

[[noreturn]] void refuse_null(std::string_view parameter);

template <class T>
T& required(T* pointer, std::string_view parameter) {
  if (pointer == nullptr) refuse_null(parameter);
  return *pointer;
}

/// Runs the body of a C function that creates a handle around what `make` returns.
template <class Handle>
gemmsmith_status create_handle(Handle** result, const auto& make) noexcept {
  return guarded([&] {
    required(result, "the place for the new handle") = nullptr;
    *result = new Handle{make()};  // NOLINT(bugprone-unhandled-exception-at-new): `guarded` catches it
  });
}

/// The enumerator of ours that has a C enumerator's number.
template <class Enum>
Enum from_c(std::int64_t value, Enum last, std::string_view what) {
  if (value >= 0 && value <= static_cast<std::int64_t>(last)) return static_cast<Enum>(value);
  throw Error(ErrorKind::bad_input, "{} is not {}", value, what);
}
inline DataType from_c(gemmsmith_type type) {
  return from_c(type, static_cast<DataType>(kDataTypeCount - 1), "a gemmsmith_type");
}

Shape shape_from_c(std::size_t rank, const std::int64_t* values, std::string_view parameter);

}  // namespace gemmsmith

struct gemmsmith_context {
  std::shared_ptr<const gemmsmith::Catalog> catalog;
  mutable gemmsmith::BoundedCache<gemmsmith::Operation, std::shared_ptr<const gemmsmith::Plan>, 64> plans;
};

struct gemmsmith_tensor {
  gemmsmith::TensorDescriptor descriptor;
  gemmsmith::Lazy<std::string> text;
};

struct gemmsmith_operation {
  gemmsmith::Operation description;
};

struct gemmsmith_plan {
  std::shared_ptr<const gemmsmith::Plan> plan;
  gemmsmith::Lazy<std::vector<gemmsmith::Candidate>> candidates;
  gemmsmith::Lazy<std::string> explanation, blob;
  gemmsmith::LatestSolution latest;
};
