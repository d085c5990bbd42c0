# Provides the target `embedded_schemas`: the text of each file in schemas/, compiled into the binary.
file(GLOB schema_files CONFIGURE_DEPENDS schemas/*.json schemas/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_files})

set(schema_source "#include <string_view>\nnamespace jobgate {\nusing namespace std::literals;\n")
string(APPEND schema_source "std::string_view EmbeddedSchemaFile(std::string_view name) {\n")
foreach(schema_file ${schema_files})
  get_filename_component(name ${schema_file} NAME)
  file(READ ${schema_file} text)
  string(APPEND schema_source "  if (name == \"${name}\") return R\"schema(${text})schema\"sv;\n")
endforeach()
string(APPEND schema_source "  return {};\n}\n}\n")
file(WRITE ${CMAKE_BINARY_DIR}/schemas.cpp.new "${schema_source}")
file(COPY_FILE ${CMAKE_BINARY_DIR}/schemas.cpp.new ${CMAKE_BINARY_DIR}/schemas.cpp ONLY_IF_DIFFERENT)

add_library(embedded_schemas STATIC ${CMAKE_BINARY_DIR}/schemas.cpp)
set_target_properties(embedded_schemas PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
