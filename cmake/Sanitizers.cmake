# Instruments everything that is defined after this.
if(JOBGATE_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    message(FATAL_ERROR "JOBGATE_FUZZ needs Clang: configure a new folder with -DCMAKE_CXX_COMPILER=clang++")
  endif()
  set(JOBGATE_SANITIZE address,undefined)
endif()
if(JOBGATE_TESTS OR JOBGATE_FUZZ)
  # The standard library then checks each index, so that a test fails where the shipped build might not.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
if(JOBGATE_SANITIZE)
  add_compile_options(-fsanitize=${JOBGATE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${JOBGATE_SANITIZE})
endif()

# Lets libFuzzer see which of TARGET's branches an input takes.
function(jobgate_guide_fuzzers target)
  if(JOBGATE_FUZZ)
    # Tracing each comparison as well would slow the fuzzers and the unit tests more than it helps.
    target_compile_options(${target} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endif()
endfunction()
