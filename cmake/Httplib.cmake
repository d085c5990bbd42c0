# Provides the target `httplib`. The server calls cpp-httplib's protected members, so only one header will do.
# tools/install.sh reads the version from here.
set(httplib_version 0.43.2)
set(httplib_sha256 659313d571e952d63ad57a406868df7321fe0668593c43fc601427391a82bd78)
set(httplib_border "// ----------------------------------------------------------------------------\n")

set(JOBGATE_HTTPLIB "" CACHE PATH "A folder with cpp-httplib's httplib.h and LICENSE, in place of conda-forge's")
if(DEFINED ENV{JOBGATE_HTTPLIB})
  set_property(CACHE JOBGATE_HTTPLIB PROPERTY VALUE "$ENV{JOBGATE_HTTPLIB}")
endif()

if(JOBGATE_HTTPLIB)
  cmake_path(ABSOLUTE_PATH JOBGATE_HTTPLIB OUTPUT_VARIABLE httplib_home)
  set(httplib_header ${httplib_home}/httplib.h)
  set(httplib_licence ${httplib_home}/LICENSE)
else()
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../tools/install.sh httplib OUTPUT_VARIABLE httplib_home
                  OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "cpp-httplib ${httplib_version} was not installed. To build without conda-forge, set "
                        "JOBGATE_HTTPLIB to a folder with that release's httplib.h and LICENSE.")
  endif()
  set(httplib_header ${httplib_home}/include/httplib.h)
  set(httplib_licence ${httplib_home}/share/licenses/httplib/LICENSE)
endif()

file(SHA256 ${httplib_header} httplib_found)
if(NOT httplib_found STREQUAL httplib_sha256)
  message(FATAL_ERROR "${httplib_header} is not the header of cpp-httplib ${httplib_version}: its SHA-256 is "
                      "${httplib_found}, not ${httplib_sha256}.")
endif()

# The header marks its implementation between two border lines. Compiling that part once saves 20 s for each includer.
function(httplib_split header folder)
  file(READ ${header} text)
  string(FIND "${text}" "${httplib_border}" first)
  string(FIND "${text}" "${httplib_border}" last REVERSE)
  math(EXPR length "${last} - ${first}")
  string(SUBSTRING "${text}" 0 ${first} head)
  string(SUBSTRING "${text}" ${first} ${length} body)
  string(SUBSTRING "${text}" ${last} -1 tail)
  string(REPLACE "inline " "" body "${body}")
  file(WRITE ${folder}/httplib.h.new "${head}${tail}")
  file(WRITE ${folder}/httplib.cpp.new "#include \"httplib.h\"\nnamespace httplib {\n${body}\n}\n")
  foreach(name httplib.h httplib.cpp)
    file(COPY_FILE ${folder}/${name}.new ${folder}/${name} ONLY_IF_DIFFERENT)
  endforeach()
endfunction()

set(httplib_folder ${CMAKE_BINARY_DIR}/_deps/httplib)
httplib_split(${httplib_header} ${httplib_folder})

add_library(httplib STATIC ${httplib_folder}/httplib.cpp)
set_target_properties(httplib PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(httplib SYSTEM PUBLIC ${httplib_folder})
target_compile_definitions(httplib PUBLIC CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_ZLIB_SUPPORT
                                          CPPHTTPLIB_LISTEN_BACKLOG=1024)
target_link_libraries(httplib PUBLIC OpenSSL::SSL OpenSSL::Crypto ZLIB::ZLIB Threads::Threads)
