add_subdirectory(devices/cuda)

include(GNUInstallDirs)

gemmsmith_module(runtime
  SOURCES
    devices/devices.cpp
    devices/hip/api.cpp
    devices/hip/device.cpp
    library/call_log.cpp
    library/catalog.cpp
    library/installation.cpp
    library/library.cpp
  PUBLIC logic Threads::Threads
  PRIVATE runtime_cuda ${CMAKE_DL_LIBS})
set_source_files_properties(library/installation.cpp PROPERTIES
  COMPILE_DEFINITIONS GEMMSMITH_INSTALL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")

# gemmsmith_shared_library(name EXPORTS map SOURCES ...): a versioned library that exports only what its map lists.
function(gemmsmith_shared_library name)
  cmake_parse_arguments(ARG "" "EXPORTS" "SOURCES" ${ARGN})
  add_library(${name} SHARED ${ARG_SOURCES})
  gemmsmith_compile_strictly(${name})
  target_link_libraries(${name} PRIVATE runtime)
  target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${ARG_EXPORTS})
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${ARG_EXPORTS})
endfunction()

gemmsmith_shared_library(gemmsmith
  EXPORTS api/exports.map
  SOURCES
    api/context.cpp
    api/errors.cpp
    api/operation.cpp
    api/plan.cpp
    api/tensor.cpp
    plans/host_scales.cpp
    plans/plan.cpp
    plans/product_schedule.cpp
    plans/quantised_reorders.cpp
    plans/product_plan.cpp
    plans/reorder_plan.cpp)
add_library(gemmsmith::gemmsmith ALIAS gemmsmith)
target_include_directories(gemmsmith PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(gemmsmith PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")

add_subdirectory(frontends)
