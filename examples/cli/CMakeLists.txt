find_package(CLI11 2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foldwise_add_executable(foldwise_program ${sources})
target_link_libraries(foldwise_program PRIVATE CLI11::CLI11)
target_compile_definitions(foldwise_program PRIVATE FOLDWISE_VERSION="${PROJECT_VERSION}")
set_target_properties(foldwise_program PROPERTIES OUTPUT_NAME foldwise
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The estimators take as long to compile as all the commands, and can do so beside them.
set_source_files_properties(models.cpp main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These tests run the built program, as a user does.
if(FOLDWISE_BUILD_TESTS)
  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/cli/*_test.cpp)
  foldwise_add_test_program(program ${tests})
  target_compile_definitions(program_tests PRIVATE FOLDWISE_PROGRAM="$<TARGET_FILE:foldwise_program>")
  add_dependencies(program_tests foldwise_program)
endif()
