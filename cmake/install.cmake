# Headers fit every architecture, so the package files go under share/. All paths are relative,
# and the installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(foldwise_cmake_dir ${CMAKE_INSTALL_DATADIR}/cmake/foldwise)

install(DIRECTORY include/foldwise TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/foldwise)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/foldwise)
if(FOLDWISE_BUILD_PROGRAM)
  install(TARGETS foldwise_program)
endif()

install(TARGETS foldwise EXPORT foldwise-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT foldwise-targets NAMESPACE foldwise:: DESTINATION ${foldwise_cmake_dir})
write_basic_package_version_file(foldwise-config-version.cmake COMPATIBILITY SameMinorVersion
                                 ARCH_INDEPENDENT)
install(FILES cmake/foldwise-config.cmake cmake/io.cmake
              ${PROJECT_BINARY_DIR}/foldwise-config-version.cmake
        DESTINATION ${foldwise_cmake_dir})

file(RELATIVE_PATH foldwise_pc_to_include ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/foldwise.pc.in foldwise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/foldwise.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
