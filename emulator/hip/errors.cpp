#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "emulator/fault.hpp"
#include "emulator/hip/runtime.hpp"

namespace gemmsmith::emu::hip {
namespace {

// Plain data, so that calls from exit handlers find it intact.
thread_local hipError_t last_status = hipSuccess;
thread_local char last_report[2048];

/// A program that was written for HIP alone never asks for the report.
bool prints_faults() {
  const char* setting = std::getenv("GEMMSMITH_EMU_FAULTS");
  return setting != nullptr && std::strcmp(setting, "1") == 0;
}

hipError_t record(hipError_t status, std::string_view report) {
  if (!report.empty()) {
    last_report[report.copy(last_report, sizeof last_report - 1)] = '\0';
    const bool is_probe = status == hipErrorNotFound;  // libraries ask each of their modules for a kernel
    if (prints_faults() && !is_probe) std::fprintf(stderr, "gemmsmith emulator: %s\n", last_report);
  }
  return last_status = status;
}

hipError_t status_of(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::bad_address: return hipErrorIllegalAddress;
    case Fault::Kind::bad_launch: return hipErrorInvalidValue;
    case Fault::Kind::bad_code_object: return hipErrorInvalidImage;
    default: return hipErrorLaunchFailure;
  }
}

struct StatusText {
  hipError_t status;
  const char* name;
  const char* meaning;
};

constexpr StatusText kStatusTexts[] = {
    {hipSuccess, "hipSuccess", "no error"},
    {hipErrorInvalidValue, "hipErrorInvalidValue", "invalid argument"},
    {hipErrorOutOfMemory, "hipErrorOutOfMemory", "out of memory"},
    {hipErrorInvalidPitchValue, "hipErrorInvalidPitchValue", "invalid pitch"},
    {hipErrorInvalidDeviceFunction, "hipErrorInvalidDeviceFunction", "no such kernel was registered"},
    {hipErrorMissingConfiguration, "hipErrorMissingConfiguration", "the launch has no configuration"},
    {hipErrorNotSupported, "hipErrorNotSupported", "not supported by the emulator"},
    {hipErrorInvalidDevice, "hipErrorInvalidDevice", "invalid device ordinal"},
    {hipErrorInvalidImage, "hipErrorInvalidImage", "invalid code object"},
    {hipErrorNoBinaryForGpu, "hipErrorNoBinaryForGpu", "the code object is for another GPU"},
    {hipErrorFileNotFound, "hipErrorFileNotFound", "file not found"},
    {hipErrorInvalidHandle, "hipErrorInvalidHandle", "invalid handle"},
    {hipErrorIllegalState, "hipErrorIllegalState", "not possible in the present state"},
    {hipErrorNotFound, "hipErrorNotFound", "symbol not found"},
    {hipErrorIllegalAddress, "hipErrorIllegalAddress", "illegal memory access"},
    {hipErrorLaunchFailure, "hipErrorLaunchFailure", "the kernel broke a rule of the hardware"},
    {hipErrorStreamCaptureUnsupported, "hipErrorStreamCaptureUnsupported", "not permitted during a stream capture"},
    {hipErrorStreamCaptureInvalidated, "hipErrorStreamCaptureInvalidated", "an earlier error invalidated the capture"},
    {hipErrorUnknown, "hipErrorUnknown", "unknown error"},
};

const StatusText& text_of(hipError_t status) {
  for (const StatusText& text : kStatusTexts) {
    if (text.status == status) return text;
  }
  return kStatusTexts[std::size(kStatusTexts) - 1];
}

}  // namespace

hipError_t record_failure() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return record(refusal.status, refusal.report);
  } catch (const Fault& fault) {
    return record(status_of(fault.kind()), fault.what());
  } catch (const std::bad_alloc&) {
    return record(hipErrorOutOfMemory, "");
  } catch (const std::exception& error) {
    return record(hipErrorUnknown, error.what());
  }
}

}  // namespace gemmsmith::emu::hip

using namespace gemmsmith::emu::hip;

GEMMSMITH_EMU_EXPORT const char* gemmsmith_emu_last_fault() { return last_report; }

hipError_t hipGetLastError() { return std::exchange(last_status, hipSuccess); }
hipError_t hipPeekAtLastError() { return last_status; }
const char* hipGetErrorName(hipError_t status) { return text_of(status).name; }
const char* hipGetErrorString(hipError_t status) { return text_of(status).meaning; }
