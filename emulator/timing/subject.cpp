#include "emulator/timing/subject.hpp"

namespace gemmsmith::emu::timing {

const Kernel& kernel_named(const CodeObject& object, std::string_view name) {
  const Kernel* kernel = object.find(name);
  if (kernel == nullptr) fail<Fault::Kind::bad_code_object>("the code object has no kernel {}", name);
  return *kernel;
}

Subject::Subject(const LaunchRequest& request)
    : object_(CodeObject::read(std::as_bytes(std::span(request.code_object)))),
      product_(*object_.processor),
      program_(object_, kernel_named(object_, request.kernel), Enforcement::Policy::ignore) {
  if (request.units > 0) product_.multiprocessors = request.units;
  object_.processor = &product_;
  const Launch launch{request.grid, request.block, request.dynamic_lds_bytes,
                      std::as_bytes(std::span(request.arguments))};
  profile_ = profile_launch(program_, launch, request.allocations);
}

}  // namespace gemmsmith::emu::timing
