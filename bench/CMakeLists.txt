find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foldwise_add_executable(foldwise_bench ${sources})
target_link_libraries(foldwise_bench PRIVATE benchmark::benchmark_main)

file(GLOB sources CONFIGURE_DEPENDS coverage/*.cpp)
foldwise_add_executable(foldwise_coverage ${sources})

foreach(name foldwise_bench foldwise_coverage)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# The race on small data, where mlpack and dlib are found.
find_path(FOLDWISE_MLPACK mlpack.hpp HINTS ${PROJECT_SOURCE_DIR}/build/mlpack/include)
find_path(FOLDWISE_DLIB dlib/svm.h)
if(FOLDWISE_MLPACK AND FOLDWISE_DLIB)
  find_library(FOLDWISE_ARMADILLO armadillo HINTS ${FOLDWISE_MLPACK}/../lib REQUIRED)
  find_library(FOLDWISE_BLAS NAMES openblas blas HINTS ${FOLDWISE_MLPACK}/../lib REQUIRED)
  find_library(FOLDWISE_DLIB_LIBRARY dlib REQUIRED)
  foldwise_add_executable(foldwise_small small/main.cpp small/mlpack.cpp small/dlib.cpp)
  target_include_directories(foldwise_small PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_source_files_properties(small/mlpack.cpp PROPERTIES COMPILE_OPTIONS -isystem${FOLDWISE_MLPACK})
  target_link_libraries(foldwise_small PRIVATE benchmark::benchmark ${FOLDWISE_DLIB_LIBRARY}
                                               ${FOLDWISE_ARMADILLO} ${FOLDWISE_BLAS})
  set_target_properties(foldwise_small PROPERTIES UNITY_BUILD OFF
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
