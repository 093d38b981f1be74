gemmsmith_module(runtime_cuda SOURCES device.cpp driver.cpp PUBLIC logic PRIVATE ${CMAKE_DL_LIBS})
