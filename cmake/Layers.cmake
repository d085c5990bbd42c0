# jobgate_layer(FOLDER DEPENDENCY...) makes a library of src/FOLDER, less its subfolders. Its name has _ for /.
# A layer sees only its own headers and those of its dependencies, so an include that points down does not compile.
function(jobgate_layer folder)
  string(REPLACE "/" "_" target ${folder})
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${ARGN})
  jobgate_precompile(${target} sources nlohmann_json::nlohmann_json fmt::fmt)
  jobgate_guide_fuzzers(${target})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${JOBGATE_WERROR}>:-Werror>)
  jobgate_show_headers(${target} PUBLIC ${folder}/*.h)
endfunction()

# jobgate_headers(NAME GLOB) lets lower layers see some headers of higher ones. Those must define all that they declare.
function(jobgate_headers target glob)
  add_library(${target} INTERFACE)
  jobgate_show_headers(${target} INTERFACE ${glob})
endfunction()

function(jobgate_show_headers target scope glob)
  set(view ${CMAKE_BINARY_DIR}/layers/${target})
  file(REMOVE_RECURSE ${view})
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/${glob})
  foreach(header ${headers})
    get_filename_component(folder ${header} DIRECTORY)
    file(MAKE_DIRECTORY ${view}/${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${header} ${view}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} ${view})
endfunction()
