# Provides the target `build_commit`, which defines BuildCommit(). Each build runs this file again as a script, and a new
# commit recompiles only that function. Outside a git checkout, the variable JOBGATE_COMMIT in the environment names it.
if(CMAKE_SCRIPT_MODE_FILE)
  cmake_minimum_required(VERSION 3.22)
  set(commit "$ENV{JOBGATE_COMMIT}")
  if(NOT commit AND EXISTS ${source}/.git)
    execute_process(COMMAND git -C ${source} describe --always --dirty --abbrev=12 --exclude=*
                    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT commit MATCHES "^[A-Za-z0-9._-]+$")
    set(commit unknown)
  endif()
  file(CONFIGURE OUTPUT ${output} CONTENT "namespace jobgate {\nconst char* BuildCommit() { return \"${commit}\"; }\n}\n")
  return()
endif()

set(commit_source ${CMAKE_BINARY_DIR}/commit.cpp)
add_custom_target(find_commit BYPRODUCTS ${commit_source} VERBATIM
                  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Doutput=${commit_source} -P ${CMAKE_CURRENT_LIST_FILE})
add_library(build_commit STATIC ${commit_source})
set_target_properties(build_commit PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(cli PUBLIC build_commit)
