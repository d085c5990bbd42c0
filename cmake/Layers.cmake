# jobgate_layer(FOLDER DEPENDENCY...) makes a library of src/FOLDER.
# A layer sees only its own headers and those of its dependencies, so an include that points down does not compile.
function(jobgate_layer folder)
  string(REPLACE "/" "_" target ${folder})
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  if(NOT sources)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${ARGN})
    return()
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${ARGN})
  jobgate_precompile(${target} sources nlohmann_json::nlohmann_json fmt::fmt)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${JOBGATE_WERROR}>:-Werror>
                                           $<$<BOOL:${JOBGATE_FUZZ}>:-fsanitize=fuzzer-no-link>)
  if(NOT folder MATCHES "/")
    set(view ${CMAKE_BINARY_DIR}/layers/${folder})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${view}/${folder} SYMBOLIC)
    target_include_directories(${target} PUBLIC ${view})
  endif()
endfunction()
