# What `cmake --install` and CPack ship. Nothing in it holds an absolute path, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(part blas cublas hipblaslt rocblas emu)
  set_target_properties(gemmsmith_${part} PROPERTIES EXPORT_NAME ${part})
  install(TARGETS gemmsmith_${part} EXPORT gemmsmith-targets)
endforeach()
install(TARGETS gemmsmith EXPORT gemmsmith-targets)
install(TARGETS gemmsmith_command)
install(DIRECTORY runtime/include/ TYPE INCLUDE)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith TYPE LIB
        FILES_MATCHING PATTERN *.table PATTERN *.hsaco PATTERN *.cubin PATTERN libamdhip64.so.*)

set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/gemmsmith)
install(FILES LICENSE DESTINATION ${doc_dir} RENAME copyright)
install(FILES README.md DESTINATION ${doc_dir})
install(DIRECTORY docs examples DESTINATION ${doc_dir} USE_SOURCE_PERMISSIONS)

# The CMake package. Both `find_package(gemmsmith)` and `find_package(Gemmsmith)` find these lower-case names.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gemmsmith)
install(EXPORT gemmsmith-targets NAMESPACE gemmsmith:: DESTINATION ${package_dir})
write_basic_package_version_file(gemmsmith-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gemmsmith-config.cmake ${PROJECT_BINARY_DIR}/gemmsmith-config-version.cmake
        DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/gemmsmith.pc.in gemmsmith.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemmsmith.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME gemmsmith)
set(CPACK_PACKAGE_VENDOR "The Gemmsmith authors")
set(CPACK_PACKAGE_CONTACT "The Gemmsmith authors")
set(CPACK_PACKAGE_DESCRIPTION "Generates, tunes and launches matrix multiplication kernels for AMD GPUs and NVIDIA Hopper.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The command runs the assembler and the linker, and loads OpenBLAS to verify quickly. The libraries need none of them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "llvm-22, lld-22, libopenblas0")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
