# Third-party libraries. The small ones link statically, so that binaries move between distributions.

find_package(Threads REQUIRED)

# gemmsmith_find_static(name header library): an imported target, from the archive where there is one.
function(gemmsmith_find_static name header library)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY NAMES lib${library}.a ${library} REQUIRED)
  add_library(third_party::${name} UNKNOWN IMPORTED)
  set_target_properties(third_party::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                                                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

gemmsmith_find_static(yaml yaml-cpp/yaml.h yaml-cpp)
gemmsmith_find_static(csv csv.h csv)
gemmsmith_find_static(sqlite sqlite3.h sqlite3)
gemmsmith_find_static(xxhash xxhash.h xxhash)

# Distributions ship fmt as a shared library only, and its header-only mode is five times slower to compile.
find_path(fmt_INCLUDE_DIR fmt/format-inl.h REQUIRED)
add_library(gemmsmith_fmt STATIC cmake/fmt.cpp)
target_include_directories(gemmsmith_fmt SYSTEM PUBLIC ${fmt_INCLUDE_DIR})
add_library(third_party::fmt ALIAS gemmsmith_fmt)

# Header-only uses.
find_package(tl-expected REQUIRED)

find_path(msgpack_INCLUDE_DIR msgpack/unpack.hpp REQUIRED)
add_library(third_party::msgpack INTERFACE IMPORTED)
target_include_directories(third_party::msgpack INTERFACE ${msgpack_INCLUDE_DIR})
target_compile_definitions(third_party::msgpack INTERFACE MSGPACK_NO_BOOST)

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS /opt/rocm/include REQUIRED)
add_library(third_party::hip_headers INTERFACE IMPORTED)
target_include_directories(third_party::hip_headers INTERFACE ${HIP_INCLUDE_DIR})
target_compile_definitions(third_party::hip_headers INTERFACE __HIP_PLATFORM_AMD__)

# Optional: without it, everything but the Hopper kernels and their benchmark is built.
find_package(CUDAToolkit QUIET)
