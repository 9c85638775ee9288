# The optional executors. Each is tested if its package is installed.
find_package(TBB 2021 QUIET)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT TBB_FOUND AND NOT MPI_FOUND)
  return()
endif()

add_library(entry_points OBJECT entry_points.cpp)
target_include_directories(entry_points PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(entry_points PUBLIC foldwise::foldwise Catch2::Catch2)

if(TBB_FOUND)
  foldwise_add_executable(tbb_tests with_tbb.cpp)
  target_link_libraries(tbb_tests PRIVATE entry_points foldwise_test_main TBB::tbb)
  add_test(NAME tbb COMMAND tbb_tests)
endif()

if(MPI_FOUND)
  foldwise_add_executable(mpi_tests with_mpi.cpp)
  target_link_libraries(mpi_tests PRIVATE entry_points foldwise_test_main MPI::MPI_CXX)

  # For Open MPI: stay on this machine's loopback, and allow more ranks than cores.
  set(environment
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
      OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_hwloc_base_binding_policy=none
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1)
  execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(user STREQUAL "0")
    list(APPEND environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  endif()

  # Five ranks outnumber the splits, and so form teams of unequal size.
  foreach(ranks 2 5)
    add_test(NAME mpi_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                       $<TARGET_FILE:mpi_tests> --order decl)
    set_tests_properties(mpi_${ranks} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
  endforeach()
endif()
