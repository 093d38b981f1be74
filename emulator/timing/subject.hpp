#pragma once

#include "emulator/timing/chip.hpp"

namespace gemmsmith::emu::timing {

/// Throws if there is none.
const Kernel& kernel_named(const CodeObject& object, std::string_view name);

/// A launch that has been profiled, and can now be modelled under any calibration without running it again.
class Subject {
 public:
  explicit Subject(const LaunchRequest& request);

  Family family() const { return program_.family(); }
  LaunchReport model(const Calibration& calibration, bool explains) const {
    return model_launch(program_, profile_, calibration, explains);
  }

 private:
  CodeObject object_;
  Processor product_;
  Program program_;
  Profile profile_;
};

}  // namespace gemmsmith::emu::timing
