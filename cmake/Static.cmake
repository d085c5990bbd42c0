# Provides the target `jobgate`: the objects of `jobgate-shared`, linked so that they need no other file.
# Debian has no static fmt, spdlog, simdjson or prometheus-cpp. `tools/install.sh static` fetches the sources of the
# installed versions, and they are compiled here.
if(NOT JOBGATE_STATIC_SOURCES)
  return()
endif()

set_target_properties(jobgate-shared PROPERTIES OUTPUT_NAME jobgate RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/shared)

# The tarball holds cpp-httplib's licence.
file(COPY_FILE ${httplib_licence} ${httplib_folder}/LICENSE ONLY_IF_DIFFERENT)

set(from ${JOBGATE_STATIC_SOURCES})
file(GLOB_RECURSE prometheus_sources ${from}/prometheus-cpp/core/src/*.cc)
add_library(static_libraries STATIC EXCLUDE_FROM_ALL ${from}/fmtlib/src/format.cc ${from}/spdlog/src/spdlog.cpp
            ${from}/spdlog/src/async.cpp ${from}/spdlog/src/color_sinks.cpp
            ${from}/simdjson/singleheader/simdjson.cpp ${prometheus_sources})
set_target_properties(static_libraries PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF CXX_STANDARD 17)
# For their headers and definitions only.
target_link_libraries(static_libraries PRIVATE fmt::fmt spdlog::spdlog simdjson::simdjson prometheus-cpp::core)

# Linking the layers' targets would bring their shared libraries along, so their archives are named as files.
get_directory_property(targets BUILDSYSTEM_TARGETS)
add_executable(jobgate src/main.cpp src/static_setup.cpp)
add_dependencies(jobgate jobgate-shared)
set_target_properties(jobgate PROPERTIES UNITY_BUILD OFF)
target_include_directories(jobgate PRIVATE $<TARGET_PROPERTY:cli,INTERFACE_INCLUDE_DIRECTORIES>)
foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND archives $<TARGET_FILE:${target}>)
    add_dependencies(jobgate ${target})
  endif()
endforeach()
# As a position-independent executable, it keeps address randomisation, which costs an eighth of a one-file lint.
# Link-time optimisation is off, since it changes a review's time by under 2%.
target_link_libraries(jobgate PRIVATE -static-pie -pthread -Wl,--gc-sections,-z,relro,-z,now
                      -Wl,--start-group ${archives} -Wl,--end-group ${re2_STATIC_LDFLAGS} ${absl_time_STATIC_LDFLAGS}
                      -lyaml -lssl -lcrypto -lz)
