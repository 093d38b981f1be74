#include "logic/error.hpp"
#include "logic/reorder.hpp"

namespace gemmsmith {

void launch_reorder(const Reorder&, DeviceAddress, DeviceAddress, const ReorderScalars&, const Hardware& hardware,
                    LaunchSink&) {
  throw Error(ErrorKind::unsupported, "there are no reorder kernels for {}", hardware.arch);
}

}  // namespace gemmsmith
