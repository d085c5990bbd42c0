find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(JOBGATE_TEST_FOLDER "*" CACHE STRING "Build only the unit tests in these folders of tests/unit")

# clang-tidy looks for its settings above each translation unit, and those are in the build folder.
configure_file(.clang-tidy .clang-tidy COPYONLY)

add_executable(unit_tests unit/main.cpp)
target_link_libraries(unit_tests PRIVATE GTest::gtest spdlog::spdlog)

# The folders mirror those of src/, and each is one translation unit, as there.
list(TRANSFORM JOBGATE_TEST_FOLDER REPLACE "(.+)" "unit/\\1/*.cpp" OUTPUT_VARIABLE patterns)
if(JOBGATE_TEST_FOLDER STREQUAL "*")
  set(patterns unit/*.cpp)
endif()
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/support/*.cpp ${patterns})
list(REMOVE_ITEM folders main.cpp)
list(TRANSFORM folders REPLACE "/[^/]+$" "")
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  string(REPLACE "/" "_" name ${folder})
  add_library(${name}_tests OBJECT ${sources})
  target_include_directories(${name}_tests PRIVATE unit)
  target_link_libraries(${name}_tests PUBLIC webhook $<$<STREQUAL:${JOBGATE_TEST_FOLDER},*>:lint_fix> GTest::gmock rapidcheck)
  jobgate_precompile(${name}_tests tests nlohmann_json::nlohmann_json fmt::fmt GTest::gmock)
  target_link_libraries(unit_tests PRIVATE ${name}_tests)
endforeach()

add_test(NAME unit COMMAND unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
