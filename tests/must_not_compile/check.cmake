# Compiles mistakes.cpp.in once. Each line of it that ends in "// error: WORDS" must draw one error
# with those words, in a few lines that point to it, and nothing else may be said.
cmake_minimum_required(VERSION 3.21)
set(source ${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp.in)
set(most_lines 10)  # On average, less the trail of includes that leads to the header.

execute_process(
  COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only -Wall -Wextra
          -I${CMAKE_CURRENT_LIST_DIR}/../../include -isystem ${EIGEN} -x c++ ${source}
  ERROR_VARIABLE output)

function(to_lines text variable)
  string(REGEX REPLACE "[][;\\]" " " text "${text}")  # These mean something in a CMake list.
  string(REPLACE "\n" ";" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Clang names the user's line after the error, and g++ before it. The two keep one order.
to_lines("${output}" said)
set(errors "${said}")
list(FILTER errors INCLUDE REGEX "^[^ ]+: (fatal error|error|warning): ")
string(REGEX MATCHALL "mistakes\\.cpp\\.in:[0-9]+:[0-9]+:( note: in inst|   required from here)"
       places "${output}")
list(TRANSFORM places REPLACE "^[^:]+:([0-9]+):.*" "\\1")

file(READ ${source} code)
to_lines("${code}" code)
set(number 0)
set(mistakes 0)
foreach(line IN LISTS code)
  math(EXPR number "${number} + 1")
  if(NOT line MATCHES "// error: (.+)$")
    continue()
  endif()
  set(words "${CMAKE_MATCH_1}")
  math(EXPR mistakes "${mistakes} + 1")
  list(FIND places ${number} place)
  set(error "")
  if(place GREATER_EQUAL 0)
    list(GET errors ${place} error)
  endif()
  if(NOT error MATCHES "foldwise: .*${words}")
    message(FATAL_ERROR "line ${number} drew no error with '${words}':\n${output}")
  endif()
endforeach()

list(LENGTH errors error_count)
list(FILTER said EXCLUDE REGEX "^(In file included| +) from ")
list(LENGTH said line_count)
math(EXPR allowed "${mistakes} * ${most_lines}")
if(mistakes EQUAL 0 OR NOT error_count EQUAL mistakes OR line_count GREATER allowed)
  message(FATAL_ERROR
          "${mistakes} mistakes drew ${error_count} errors in ${line_count} lines:\n${output}")
endif()
message(STATUS "${mistakes} mistakes drew ${error_count} errors in ${line_count} lines")
