gemmsmith_module(generator_nvidia
  SOURCES
    backend.cpp
    epilogue.cpp
    reorder.cpp
    simt/design.cpp
    simt/gemm.cpp
    simt/generator.cpp
    simt/loader.cpp
    simt/multiplier.cpp
    simt/number.cpp
    simt/output.cpp
    wgmma/block.cpp
    wgmma/consumer.cpp
    wgmma/fragments.cpp
    wgmma/gemm.cpp
    wgmma/generator.cpp
    wgmma/helpers.cpp
    wgmma/loader.cpp
    wgmma/multiplier.cpp
    wgmma/piece_sender.cpp
    wgmma/proposals.cpp
    wgmma/sum_exchange.cpp
    writer.cpp
  PUBLIC logic tl::expected
  PRIVATE generator_process)
