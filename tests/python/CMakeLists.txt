# scripts/setup-python makes this interpreter.
add_test(NAME python COMMAND ${PROJECT_SOURCE_DIR}/build/python-env/bin/python -B -m pytest -q -p no:cacheprovider
                             ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;GEMMSMITH_DEVICE=emu:gfx942")
