# The optional executors. Each is tested if its package is installed.
include(${PROJECT_SOURCE_DIR}/cmake/executors.cmake)
if(NOT TARGET foldwise_with_tbb AND NOT TARGET foldwise_with_mpi)
  return()
endif()

add_library(entry_points OBJECT entry_points.cpp)
target_include_directories(entry_points PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(entry_points PUBLIC foldwise::foldwise Catch2::Catch2)

if(TARGET foldwise_with_tbb)
  foldwise_add_test_program(tbb with_tbb.cpp)
  target_link_libraries(tbb_tests PRIVATE entry_points foldwise_with_tbb)
endif()

if(TARGET foldwise_with_mpi)
  foldwise_add_executable(mpi_tests with_mpi.cpp)
  target_link_libraries(mpi_tests PRIVATE entry_points foldwise_test_main foldwise_with_mpi)
  foldwise_add_mpi_test(mpi_2 mpi_tests 2 --order decl)
  # Five ranks outnumber the splits, and so form teams of unequal size.
  foldwise_add_mpi_test(mpi_5 mpi_tests 5 --order decl)
endif()
