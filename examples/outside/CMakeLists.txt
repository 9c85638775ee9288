# Examples that need another library. Each is built if that library is installed.
find_package(dlib QUIET)
if(dlib_FOUND)
  foldwise_add_executable(example_dlib_svm dlib_svm.cpp)
  target_link_libraries(example_dlib_svm PRIVATE dlib::dlib)
  add_test(NAME example_dlib_svm COMMAND example_dlib_svm)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  foldwise_add_executable(example_on_a_cluster on_a_cluster.cpp)
  target_link_libraries(example_on_a_cluster PRIVATE MPI::MPI_CXX)
endif()
