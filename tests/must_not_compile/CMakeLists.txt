# The common mistakes must draw short errors from both compilers, where they are installed.
find_program(FOLDWISE_GCC NAMES g++-12 g++)
find_program(FOLDWISE_CLANG NAMES clang++-19 clang++)
get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(GET eigen 0 eigen)

foreach(compiler GCC CLANG)
  if(FOLDWISE_${compiler})
    string(TOLOWER must_not_compile_${compiler} name)
    add_test(NAME ${name}
             COMMAND ${CMAKE_COMMAND} -DCOMPILER=${FOLDWISE_${compiler}} -DEIGEN=${eigen}
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  endif()
endforeach()
