#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "logic/library/table.hpp"
#include "runtime/devices/device.hpp"
#include "tuner/verify/test_case.hpp"

namespace gemmsmith {

enum class Task : std::uint8_t {
  time,    // on a real GPU
  model,   // by the emulator's timing model
  verify,  // against the reference
};

/// One thing to find out about a kernel.
struct Job {
  Task task = Task::verify;
  /// Timing and modelling use only its problem.
  TestCase test;
  LaunchOptions options;
  /// How long to time for.
  double sample_seconds = 0;
  /// If a first launch takes longer than this, that rough time will do.
  double hopeless_seconds = 0;
};

struct Outcome {
  enum class Status : std::uint8_t {
    ok,
    wrong,
    fault,
    hang,
    no_memory,  // which is no fault of the kernel's
  };

  Status status = Status::ok;
  double seconds = 0;
  std::string detail;

  bool ok() const { return status == Status::ok; }
  bool operator==(const Outcome&) const = default;
};

std::string_view name(Outcome::Status status);
std::optional<Outcome::Status> parse_status(std::string_view text);

/// A kernel that gave a wrong result, faulted or hung.
struct Incident {
  std::string solution;
  std::string test_case;
  Outcome outcome;
};

std::string to_string(const Incident& incident);

/// How long a job may last before its kernel is taken to hang.
double patience_seconds(const Job& job, const DeviceInfo& device);

/// A device on which kernels can be tried without risk to the caller.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual const DeviceInfo& info() const = 0;
  /// `library` has one kernel, and its code. A job that lasts past the timeout is a hang.
  virtual Outcome perform(const Job& job, const Table& library, double timeout_seconds) = 0;
};

}  // namespace gemmsmith
