#pragma once

#include "generator/backend.hpp"

namespace gemmsmith::test {

/// The gfx942 back end, for tests to override a part of.
class AlteredBackend : public Backend {
 public:
  const Hardware& hardware() const override { return real_->hardware(); }
  std::vector<GemmTypes> supported_types() const override { return real_->supported_types(); }
  Planned<Kernel> plan(const KernelRequest& request) const override { return real_->plan(request); }
  Kernel fallback_for(const ProblemType& type, Features needed) const override {
    return real_->fallback_for(type, needed);
  }
  std::vector<Kernel> propose(const ProblemType& type, Breadth breadth) const override {
    return real_->propose(type, breadth);
  }
  Planned<Source> emit(const Kernel& kernel) const override { return real_->emit(kernel); }
  Source emit_helper(const std::string& entry_point) const override { return real_->emit_helper(entry_point); }
  std::vector<std::string> utilities() const override { return {}; }
  std::string assemble(std::span<const Source> sources) const override { return real_->assemble(sources); }
  std::size_t sources_per_code_object() const override { return real_->sources_per_code_object(); }
  std::string_view code_object_extension() const override { return real_->code_object_extension(); }
  std::string_view source_extension() const override { return real_->source_extension(); }

 private:
  std::unique_ptr<Backend> real_ = make_backend(hardware_for("gfx942"));
};

}  // namespace gemmsmith::test
