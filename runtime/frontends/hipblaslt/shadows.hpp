#pragma once

#include "runtime/frontends/address_map.hpp"
#include "runtime/frontends/lt/matmul.hpp"

// hipBLASLt cannot be asked what a descriptor holds. So we keep a copy of whatever it accepts from the program.

namespace gemmsmith::hipblaslt {

blas::AddressMap<lt::Descriptor>& descriptors();
blas::AddressMap<lt::Layout>& layouts();

void set_attribute(lt::Descriptor& descriptor, int number, const void* value, std::size_t size);
void set_attribute(lt::Layout& layout, int number, const void* value, std::size_t size);

}  // namespace gemmsmith::hipblaslt
