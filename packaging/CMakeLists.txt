include(GNUInstallDirs)

add_executable(describe describe.cpp)
target_link_libraries(describe PRIVATE cli)
add_custom_command(OUTPUT man1/musterctl.1 DEPENDS describe
                   COMMAND ${CMAKE_COMMAND} -E rm -rf man1
                   COMMAND ${CMAKE_COMMAND} -E make_directory man1
                   COMMAND describe man man1)

# All that is installed, without the tests.
add_custom_target(product ALL DEPENDS musterctl man1/musterctl.1)

set(source ${PROJECT_SOURCE_DIR})
set(share ${CMAKE_INSTALL_DATADIR})
file(CREATE_LINK musterctl ${CMAKE_CURRENT_BINARY_DIR}/kubectl-muster SYMBOLIC)
install(TARGETS musterctl)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kubectl-muster TYPE BIN)
install(PROGRAMS ${source}/completions/kubectl_complete-muster TYPE BIN)
install(FILES ${source}/completions/musterctl.bash DESTINATION ${share}/bash-completion/completions
        RENAME musterctl)
install(FILES ${source}/completions/musterctl.zsh DESTINATION ${share}/zsh/site-functions
        RENAME _musterctl)
install(FILES ${source}/completions/musterctl.fish DESTINATION ${share}/fish/vendor_completions.d)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 TYPE MAN)
install(FILES ${source}/LICENSE ${source}/README.md TYPE DOC)
install(DIRECTORY ${source}/docs TYPE DOC)
install(DIRECTORY ${source}/manifests TYPE DOC FILES_MATCHING
        REGEX "/(core|guard|Chart|values|objects)\\.yaml$|/values\\.schema\\.json$")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The musterctl project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Attach Kubernetes clusters to Karmada, and detach them")
set(CPACK_PACKAGE_DESCRIPTION "Nothing is deleted that is still wanted, and nothing is left behind\nthat is not.")
set(CPACK_PACKAGE_FILE_NAME musterctl-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
include(CPack)
