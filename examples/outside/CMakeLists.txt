# Examples that need another library. Each is built if that library is installed.
find_package(dlib QUIET)
if(dlib_FOUND)
  foldwise_add_executable(example_dlib_svm dlib_svm.cpp)
  target_link_libraries(example_dlib_svm PRIVATE dlib::dlib)
  add_test(NAME example_dlib_svm COMMAND example_dlib_svm)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/executors.cmake)
if(TARGET foldwise_with_mpi)
  foldwise_add_executable(example_on_a_cluster on_a_cluster.cpp)
  target_link_libraries(example_on_a_cluster PRIVATE foldwise_with_mpi)
endif()
