#include "generator/kernel_record.hpp"

#include <charconv>

#include "logic/base/error.hpp"

namespace gemmsmith {
namespace {

constexpr std::string_view kRecordMark = "// gemmsmith-kernel ";
constexpr std::size_t kBytesPerRecordLine = 48;

}  // namespace

std::string kernel_record(std::string_view arch, const Kernel& kernel) {
  const std::string bytes = encode_table({std::string(arch), {kernel}});
  std::string text = "\n// How to select and launch this kernel. Keep these lines when you edit the file.";
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index % kBytesPerRecordLine == 0) text.append("\n").append(kRecordMark);
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[index]));
  }
  return text + '\n';
}

std::optional<RecordedKernel> read_kernel_record(std::string_view source) {
  std::string bytes;
  for (std::size_t at = 0; (at = source.find(kRecordMark)) != std::string_view::npos;) {
    source.remove_prefix(at + kRecordMark.size());
    for (unsigned char byte = 0; source.size() >= 2; source.remove_prefix(2)) {
      const char* const digits = std::to_address(source.begin());
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) break;
      bytes += static_cast<char>(byte);
    }
  }
  if (bytes.empty()) return std::nullopt;
  Table table = decode_table(bytes);
  if (table.kernels.size() != 1) throw Error(ErrorKind::bad_input, "it does not hold one kernel");
  return RecordedKernel{std::move(table.arch), std::move(table.kernels.front())};
}

}  // namespace gemmsmith
