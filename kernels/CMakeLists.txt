# Generates the shipped library: a table and code objects for each architecture, from <arch>.yaml or library.yaml.

set(known_architectures
  gfx906 gfx908 gfx90a gfx942 gfx950
  gfx1010 gfx1011 gfx1012
  gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036
  gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201
  sm_90a)
set(GEMMSMITH_ARCHITECTURES all CACHE STRING "The architectures of the shipped library: a list, or all")

set(architectures ${GEMMSMITH_ARCHITECTURES})
if(architectures STREQUAL "all")
  set(architectures ${known_architectures})
  if(NOT CUDAToolkit_FOUND)
    message(STATUS "No CUDA toolkit: the Hopper kernels will not be built")
    list(REMOVE_ITEM architectures sm_90a)
  endif()
endif()

set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith)
add_custom_target(kernels ALL)
foreach(arch IN LISTS architectures)
  if(NOT arch IN_LIST known_architectures)
    message(FATAL_ERROR "GEMMSMITH_ARCHITECTURES names ${arch}; the known ones are ${known_architectures}")
  endif()
  set(definition ${CMAKE_CURRENT_SOURCE_DIR}/${arch}.yaml)
  if(NOT EXISTS ${definition})
    set(definition ${CMAKE_CURRENT_SOURCE_DIR}/library.yaml)
  endif()
  add_custom_command(OUTPUT ${folder}/${arch}.table
                     COMMAND gemmsmith_command generate ${definition} --arch ${arch} -o ${folder} --replace
                     DEPENDS gemmsmith_command ${definition}
                     COMMENT "Generating the ${arch} kernels" VERBATIM)
  add_custom_target(kernels_${arch} DEPENDS ${folder}/${arch}.table)
  add_dependencies(kernels kernels_${arch})
endforeach()

# Targets that were left out are empty, so that tests can name them.
foreach(arch IN LISTS known_architectures)
  if(NOT TARGET kernels_${arch})
    add_custom_target(kernels_${arch})
  endif()
endforeach()
