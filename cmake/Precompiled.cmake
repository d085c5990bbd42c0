# Builds for sanitizers and for quick edits compile the libraries' headers, and the code in them, only once.
# The shipped build does not, so it still finds a missing include.
option(JOBGATE_PRECOMPILE "Precompile the libraries' headers (Clang only)" OFF)
if(JOBGATE_PRECOMPILE)
  # Clang uses a precompiled header only where the options are the same.
  add_compile_options(-pthread -ffunction-sections)
  # Some of the headers' unused functions call what no library defines. The fuzzers' tables must not keep them.
  add_link_options(LINKER:--gc-sections,-z,start-stop-gc)
endif()

# jobgate_precompile(TARGET NAME LIBRARY...) gives TARGET the header cmake/precompiled/NAME.h, which needs LIBRARY....
function(jobgate_precompile target name)
  if(NOT JOBGATE_PRECOMPILE)
    return()
  endif()
  set(library precompiled_${name})
  if(NOT TARGET ${library})
    file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/${library}.cpp CONTENT "")
    add_library(${library} STATIC ${CMAKE_BINARY_DIR}/${library}.cpp)
    target_link_libraries(${library} PUBLIC ${ARGN})
    if(name STREQUAL "sources")
      jobgate_guide_fuzzers(${library})
    endif()
    target_precompile_headers(${library} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled/${name}.h)
    target_compile_options(${library} PRIVATE -fpch-codegen "SHELL:-Xclang -building-pch-with-obj")
  endif()
  target_precompile_headers(${target} REUSE_FROM ${library})
  target_link_libraries(${target} PUBLIC ${library})
endfunction()
