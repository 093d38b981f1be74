#include <array>
#include <cstdio>
#include <new>

#include "runtime/api/handles.hpp"

namespace gemmsmith {
namespace {

/// Of fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_error_text{};

gemmsmith_status record(gemmsmith_status status, const char* text) {
  std::snprintf(last_error_text.data(), last_error_text.size(), "%s", text);
  return status;
}

gemmsmith_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::bad_input: return GEMMSMITH_ERROR_INVALID;
    case ErrorKind::unsupported: return GEMMSMITH_ERROR_UNSUPPORTED;
    case ErrorKind::bad_library: return GEMMSMITH_ERROR_LIBRARY;
    case ErrorKind::environment: return GEMMSMITH_ERROR_ENVIRONMENT;
    case ErrorKind::device: return GEMMSMITH_ERROR_DEVICE;
    case ErrorKind::wrong_result: break;
  }
  return GEMMSMITH_ERROR_INTERNAL;
}

}  // namespace

gemmsmith_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return record(GEMMSMITH_ERROR_MEMORY, "the host is out of memory");
  } catch (const std::filesystem::filesystem_error& error) {
    return record(GEMMSMITH_ERROR_ENVIRONMENT, error.what());
  } catch (const std::exception& error) {
    return record(GEMMSMITH_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(GEMMSMITH_ERROR_INTERNAL, "an unknown exception");
  }
}

void refuse_null(std::string_view parameter) { throw Error(ErrorKind::bad_input, "{} is null", parameter); }

}  // namespace gemmsmith

const char* gemmsmith_last_error() { return gemmsmith::last_error_text.data(); }
