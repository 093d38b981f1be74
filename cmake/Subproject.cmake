# Under FetchContent or add_subdirectory, Gemmsmith builds as a project of its own and offers the targets of its
# installed package. So its many internal names cannot clash with the parent's, and it is optimised in a debug build.

include(ExternalProject)

set(tree ${PROJECT_BINARY_DIR}/tree)
set(libraries gemmsmith gemmsmith_blas gemmsmith_cublas gemmsmith_hipblaslt gemmsmith_rocblas gemmsmith_emu)
list(TRANSFORM libraries REPLACE ".+" "${tree}/lib/lib\\0.so" OUTPUT_VARIABLE library_files)

set(settings -DGEMMSMITH_TESTS:BOOL=OFF -DGEMMSMITH_BENCHMARKS:BOOL=OFF -DGEMMSMITH_WERROR:BOOL=OFF)
foreach(variable GEMMSMITH_ARCHITECTURES CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER
                 CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE CUDAToolkit_ROOT)
  if(DEFINED ${variable})
    string(REPLACE ";" "|" value "${${variable}}")
    list(APPEND settings "-D${variable}:STRING=${value}")
  endif()
endforeach()

ExternalProject_Add(gemmsmith_build
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${tree}
  LIST_SEPARATOR |
  CMAKE_ARGS ${settings}
  INSTALL_COMMAND ""
  BUILD_ALWAYS ON
  USES_TERMINAL_BUILD ON
  BUILD_BYPRODUCTS ${library_files})

foreach(library file IN ZIP_LISTS libraries library_files)
  add_library(${library} SHARED IMPORTED GLOBAL)
  set_target_properties(${library} PROPERTIES IMPORTED_LOCATION ${file})
  add_dependencies(${library} gemmsmith_build)
  string(REPLACE gemmsmith_ "" part ${library})
  add_library(gemmsmith::${part} ALIAS ${library})
endforeach()
target_include_directories(gemmsmith INTERFACE ${PROJECT_SOURCE_DIR}/runtime/include)
