find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(foldwise_test_main OBJECT main.cpp)
  target_compile_options(foldwise_test_main PRIVATE -O0)
  target_link_libraries(foldwise_test_main PUBLIC Catch2::Catch2)
else()
  add_library(foldwise_test_main ALIAS Catch2::Catch2WithMain)
endif()

# NAME_tests from the given sources, and the test NAME that runs it.
function(foldwise_add_test_program name)
  foldwise_add_executable(${name}_tests ${ARGN})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE foldwise_test_main)
  set(selection "")
  if(CMAKE_CROSSCOMPILING)
    # Debian's cross libc comes without iconv's conversion modules.
    set(selection "~text is UTF-8 unless an encoding is named")
  endif()
  add_test(NAME ${name} COMMAND ${name}_tests ${selection})
endfunction()

# A program per group of folders: few enough to compile quickly, and enough to use several cores.
function(foldwise_add_test_folders name)
  list(TRANSFORM ARGN APPEND "/*_test.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  foldwise_add_test_program(${name} ${sources})
endfunction()

foldwise_add_test_folders(fitting core estimators preprocess resample)
foldwise_add_test_folders(evaluation score evaluate ensemble check io report)

foldwise_add_test_program(fast_math fast_math.cpp)
target_compile_options(fast_math_tests PRIVATE -O2 -ffast-math)

add_subdirectory(executors)
add_subdirectory(must_not_compile)
add_subdirectory(docs)

# libFuzzer supplies the first one's main (see docs/tables.md), and consumer/check.sh builds the
# others. They are listed here so that they are linted.
file(GLOB consumer_sources CONFIGURE_DEPENDS consumer/*.cpp)
add_library(only_linted OBJECT EXCLUDE_FROM_ALL io/csv_fuzz.cpp ${consumer_sources})
target_link_libraries(only_linted PRIVATE foldwise::io)
