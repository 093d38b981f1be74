#pragma once

// Builds small kernels with LLVM's tools and runs them through the emulator's HIP interface.

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <string>
#include <vector>

namespace gemmsmith::emu::testing {

/// One processor of each family.
inline const std::vector<std::string> kFamilies = {"gfx906",  "gfx908",  "gfx90a",  "gfx942",  "gfx950",
                                                   "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"};

inline bool is_cdna_target(const std::string& target) { return target.starts_with("gfx9"); }
/// Whether its AccVGPRs follow its VGPRs in one file.
inline bool is_cdna2_or_later(const std::string& target) { return is_cdna_target(target) && target >= "gfx90a"; }
inline int wave_size(const std::string& target) { return is_cdna_target(target) ? 64 : 32; }

/// Runs one of LLVM's programs on `input` and returns the file that it writes. Throws if it fails.
std::string run_llvm(const std::string& command, const std::string& input);

/// From assembly to a code object. The target may have features, as in "gfx942:xnack-".
std::string link(const std::string& target, const std::string& assembly);

/// From a file in kernels/ to assembly.
std::string compile(const std::string& target, const std::string& file, const std::string& flags = "");

/// A kernel with two pointer arguments, `in` and `out`.
///
/// Its body starts with `in` in s[4:5], `out` in s[6:7], the work-item's id in v0 and four times that in v1. s[8:11]
/// and s[12:15] describe the two as buffers of `range` bytes. The macro `drain` waits for all memory, and `meet` is a
/// barrier.
struct Snippet {
  std::string body;
  int range = 1024;
  int lds_bytes = 4096;
  std::string directives;  ///< More of the descriptor.
};

/// Assembly for kernels named k0, k1... with 64 VGPRs, and on CDNA 64 AccVGPRs.
std::string assembly_for(const std::string& target, const std::vector<Snippet>& snippets);

std::string replaced(std::string text, const std::string& from, const std::string& to);

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    (void)hipMalloc(&data_, size_ * sizeof(T));
    (void)hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { (void)hipFree(data_); }

  T* data() const { return static_cast<T*>(data_); }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data_); }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    (void)hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost);
    return values;
  }

 private:
  void* data_ = nullptr;
  size_t size_;
};

using Words = std::vector<uint32_t>;

/// 0, 1, 2...
Words counting(size_t count);

/// A code object, loaded on the device that emulates its target, which becomes the current one.
class Module {
 public:
  Module(const std::string& target, const std::string& code_object);
  Module(const std::string& target, const std::vector<Snippet>& snippets)
      : Module(target, link(target, assembly_for(target, snippets))) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  hipFunction_t function(const std::string& name) const;

  /// The emulator's report, or nothing if the launch succeeds. No argument is wider than 64 bits.
  std::string launch(const std::string& name, dim3 grid, dim3 block, std::vector<uint64_t> arguments,
                     hipStream_t stream = nullptr) const;

  struct Outcome {
    std::string report;
    Words out;
  };

  /// Runs one workgroup of a snippet. `out` starts as zeros, and is as long as `in`.
  Outcome run(size_t index, const Words& in = counting(256), int waves = 1) const;

 private:
  hipModule_t module_ = nullptr;
  int lanes_;
};

}  // namespace gemmsmith::emu::testing
