find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(JOBGATE_TEST_FOLDER "*" CACHE STRING "Build only the unit tests in these folders of tests/unit")

add_executable(unit_tests unit/main.cpp)
target_link_libraries(unit_tests PRIVATE GTest::gtest spdlog::spdlog)

# One translation unit for each folder, as in src/.
list(TRANSFORM JOBGATE_TEST_FOLDER PREPEND unit/ OUTPUT_VARIABLE folders)
file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/support ${folders})
foreach(entry ${entries})
  file(GLOB sources CONFIGURE_DEPENDS ${entry}/*.cpp)
  if(sources)
    get_filename_component(name ${entry} NAME)
    add_library(${name}_tests OBJECT ${sources})
    target_include_directories(${name}_tests PRIVATE unit)
    target_link_libraries(${name}_tests PUBLIC webhook $<$<STREQUAL:${JOBGATE_TEST_FOLDER},*>:lint> GTest::gmock rapidcheck)
    jobgate_precompile(${name}_tests tests nlohmann_json::nlohmann_json fmt::fmt GTest::gmock)
    target_link_libraries(unit_tests PRIVATE ${name}_tests)
  endif()
endforeach()

add_test(NAME unit COMMAND unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
