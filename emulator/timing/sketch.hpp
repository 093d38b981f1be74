#pragma once

#include <memory>
#include <vector>

#include "emulator/machine/wave.hpp"
#include "emulator/timing/trace.hpp"

namespace gemmsmith::emu::timing {

/// How much of a launch a sketch must do for real to find its addresses and branches.
struct Needs {
  bool data = false;           ///< They depend on what whole waves load.
  bool cooperation = false;    ///< They depend on what other workgroups have written.
  bool reverse_order = false;  ///< A workgroup waits for one with a higher number.
};

/// Thrown when a sketch needs more than it was given. Memory is then as it was before the sketch.
struct GreaterNeeds {
  Needs needs;
  uint64_t instructions = 0;  ///< That the workgroup had run by then.
};

/// Runs workgroups for their timing alone, many times faster than the emulator proper and without its checks.
///
/// No GEMM's timing depends on its values. So loads move no data and only mark their registers unknown, and an
/// instruction with an unknown input only marks its results. What a wave loads from a single address may be a size or
/// a flag, and is real.
class Sketch {
 public:
  /// The program must ignore the rules.
  Sketch(const Dispatch& dispatch, const DeviceMemory& memory, Needs needs);
  Sketch(const Sketch&) = delete;
  Sketch& operator=(const Sketch&) = delete;
  ~Sketch();

  /// False if it was cut short after `most_instructions`.
  bool run(uint64_t workgroup, uint64_t most_instructions, TraceRecorder& recorder);

 private:
  using Touches = SmallList<Instruction::Touch, 9>;

  struct Footprint {
    Touches reads;
    Touches writes;
    bool steers = false;  ///< It is a branch, or writes EXEC.
    /// It is a 64-bit multiply-add, which compilers use for its low word alone, with garbage in the addend's high one.
    bool has_low_word = false;
  };

  struct SketchedWave {
    std::unique_ptr<Wave> wave;
    int index = 0;
    std::array<u64, reg::kCount / 64> unknown{};

    bool knows(const Touches& touches) const;
    bool knows(RegisterRange range) const;
    void mark(const Touches& touches, bool is_known);
    void mark(RegisterRange range, bool is_known);
  };

  struct OverwrittenWord {
    std::byte* place;
    size_t bytes;
    std::array<std::byte, 16> old;
  };

  void take_turn(SketchedWave& sketched);
  void compute(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint);
  static bool knows_low_words(const SketchedWave& sketched, const Instruction& instruction);
  void access_lds(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint);
  void access_memory(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint);
  void access_scratch(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint);
  void access_scalar_memory(SketchedWave& sketched, const Instruction& instruction, const Footprint& footprint);
  void mark_lds(const LdsAccess& access, bool is_known);
  bool knows_lds(const LdsAccess& access) const;
  void prepare_to_write(u64 address, u32 bytes);
  void count_poll();
  [[noreturn]] void ask_for(bool Needs::* need) const;

  Needs needs_;
  WorkgroupState group_;
  std::vector<Footprint> footprints_;
  std::vector<SketchedWave> waves_;
  TraceRecorder* recorder_ = nullptr;
  std::vector<bool> known_lds_words_;  // Empty until a workgroup writes one.
  std::vector<OverwrittenWord> overwritten_;
  int polls_ = 0;  // Since the workgroup last loaded anything else.
};

}  // namespace gemmsmith::emu::timing
