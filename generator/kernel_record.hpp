#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "logic/library/table.hpp"

/// A saved source file ends in comment lines that hold its kernel's row of the table. So the file alone says how to
/// select and launch it, in every later release, whatever that release would generate.
namespace gemmsmith {

struct RecordedKernel {
  std::string arch;
  Kernel kernel;
};

/// The comment lines, for assembly and PTX alike.
std::string kernel_record(std::string_view arch, const Kernel& kernel);
/// Nothing if the source has no record. Throws if the record is damaged.
std::optional<RecordedKernel> read_kernel_record(std::string_view source);

}  // namespace gemmsmith
