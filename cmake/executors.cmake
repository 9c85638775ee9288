# For this project's own programs: foldwise_with_tbb and foldwise_with_mpi, where they are installed.
find_package(TBB 2021 QUIET)
if(TBB_FOUND AND NOT TARGET foldwise_with_tbb)
  add_library(foldwise_with_tbb INTERFACE)
  target_link_libraries(foldwise_with_tbb INTERFACE TBB::tbb)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND AND NOT TARGET foldwise_with_mpi)
  add_library(foldwise_with_mpi INTERFACE)
  target_link_libraries(foldwise_with_mpi INTERFACE MPI::MPI_CXX)
endif()

# The test NAME, which runs PROGRAM on RANKS ranks with any further arguments.
function(foldwise_add_mpi_test name program ranks)
  # For Open MPI: stay on this machine's loopback, and allow more ranks than cores.
  set(environment
      OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
      OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_hwloc_base_binding_policy=none
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1)
  execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(user STREQUAL "0")
    list(APPEND environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  endif()
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endfunction()
