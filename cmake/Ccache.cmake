# Compiles through ccache where there is one, unless the builder has named a launcher. CCACHE_DISABLE=1 turns it off.
find_program(ccache ccache NO_CACHE)
if(ccache AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With DEPEND a miss runs no preprocessor. Without this SLOPPINESS nothing that uses a precompiled header is cached.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${ccache})
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # A precompiled header would hold the times of its files, which differ in each checkout.
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  endif()
endif()
