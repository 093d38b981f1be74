// The formats are those of Clang's ClangOffloadBundler.rst.

#include "emulator/hip/bundles.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <cstring>
#include <limits>
#include <utility>

#include "emulator/code_object.hpp"
#include "emulator/hip/runtime.hpp"

namespace gemmsmith::emu::hip {
namespace {

constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedMagic = "CCOB";
constexpr size_t kUnknownSize = std::numeric_limits<int32_t>::max();

class ImageReader {
 public:
  explicit ImageReader(std::span<const std::byte> image) : image_(image) {}

  std::span<const std::byte> at(size_t offset, size_t size) const {
    require(offset <= image_.size() && size <= image_.size() - offset, hipErrorInvalidImage);
    return image_.subspan(offset, size);
  }

  std::span<const std::byte> take(size_t size) { return at(std::exchange(next_, next_ + size), size); }
  std::span<const std::byte> rest() const { return image_.subspan(next_); }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  std::string_view text(size_t size) { return {reinterpret_cast<const char*>(take(size).data()), size}; }

 private:
  std::span<const std::byte> image_;
  size_t next_ = 0;
};

bool begins_with(std::span<const std::byte> image, std::string_view magic) {
  return image.size() >= magic.size() &&
         std::strncmp(reinterpret_cast<const char*>(image.data()), magic.data(), magic.size()) == 0;
}

std::vector<std::byte> decompress(ImageReader reader) {
  constexpr uint64_t kZstd = 1;
  reader.take(kCompressedMagic.size());
  const uint64_t version = reader.number(2);
  if (const uint64_t method = reader.number(2); method != kZstd || version < 1 || version > 3) {
    throw Refusal{hipErrorInvalidImage, fmt::format("cannot read a bundle of version {}, method {}", version, method)};
  }
  const size_t size_bytes = version == 3 ? 8 : 4;
  if (version > 1) reader.take(size_bytes);  // the size of the file
  std::vector<std::byte> bundle(reader.number(size_bytes));
  reader.take(8);  // a hash
  const std::span<const std::byte> rest = reader.rest();
  const size_t frame = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
  require(
      ZSTD_isError(frame) == 0 && ZSTD_decompress(bundle.data(), bundle.size(), rest.data(), frame) == bundle.size(),
      hipErrorInvalidImage);
  return bundle;
}

/// Takes an entry's name, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
bool is_for(std::string_view entry, const Processor& processor) {
  const std::string_view target = entry.substr(std::min(entry.find("gfx"), entry.size()));
  return find_processor(target) == &processor && target.find(":xnack+") == std::string_view::npos &&
         target.find(":sramecc-") == std::string_view::npos;
}

std::vector<std::byte> unbundle(ImageReader reader, const Processor& processor) {
  require(reader.text(kBundleMagic.size()) == kBundleMagic, hipErrorInvalidImage);
  for (uint64_t entries = reader.number(8); entries > 0; --entries) {
    const uint64_t offset = reader.number(8);
    const uint64_t size = reader.number(8);
    if (!is_for(reader.text(reader.number(8)), processor)) continue;
    const std::span<const std::byte> object = reader.at(offset, size);
    return {object.begin(), object.end()};
  }
  throw Refusal{hipErrorNoBinaryForGpu, fmt::format("the bundle has no code object for {}", processor.name)};
}

}  // namespace

std::vector<std::byte> code_object_in(std::span<const std::byte> file, const Processor& processor) {
  if (begins_with(file, kCompressedMagic)) return unbundle(ImageReader(decompress(ImageReader(file))), processor);
  if (begins_with(file, kBundleMagic)) return unbundle(ImageReader(file), processor);
  return {file.begin(), file.end()};
}

std::vector<std::byte> code_object_in(const void* image, const Processor& processor) {
  const std::span unbounded(static_cast<const std::byte*>(image), kUnknownSize);
  const bool is_bundle = begins_with(unbounded, kCompressedMagic) || begins_with(unbounded, kBundleMagic);
  return code_object_in(is_bundle ? unbounded : unbounded.first(CodeObject::measure(image)), processor);
}

}  // namespace gemmsmith::emu::hip
