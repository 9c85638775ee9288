if(FOLDWISE_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()

# Each example checks its own lesson, so the tests run them.
if(FOLDWISE_BUILD_TESTS)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    foldwise_add_executable(example_${name} ${source})
    add_test(NAME example_${name} COMMAND example_${name})
  endforeach()
  add_subdirectory(outside)
endif()
