file(GLOB files CONFIGURE_DEPENDS *.yaml)
list(FILTER files EXCLUDE REGEX "/(Chart|values|guard)\\.yaml$")  # The program needs none of these.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})

set(entries "")
foreach(path IN LISTS files)
  get_filename_component(name ${path} NAME_WLE)
  file(READ ${path} content)
  string(APPEND entries "{\"${name}\", R\"manifest(${content})manifest\"},\n")
endforeach()
configure_file(manifests.cpp.in manifests.cpp @ONLY)

add_library(manifests STATIC ${CMAKE_CURRENT_BINARY_DIR}/manifests.cpp)
target_include_directories(manifests PUBLIC ${PROJECT_SOURCE_DIR})
