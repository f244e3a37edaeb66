# A small project that finds, declares and links kernels the way that Paddle-MPS-Dev does.
cmake_minimum_required(VERSION 3.18)
project(toy_fork CXX)

option(WITH_MPS "Build the MPS kernels" OFF)
if(NOT WITH_MPS OR WITH_GPU OR NOT PY_VERSION)
  message(FATAL_ERROR "needs WITH_MPS=ON, WITH_GPU=OFF and PY_VERSION")
endif()

# As Paddle does. It finds a pyenv Python only if it is told where that is.
find_package(PythonLibs ${PY_VERSION} EXACT REQUIRED)

set(DECLARATIONS ${CMAKE_BINARY_DIR}/declarations.cc)
file(GLOB KERNELS ${CMAKE_SOURCE_DIR}/paddle/phi/kernels/mps/*.mm)
include(cmake/declare.cmake)

set_source_files_properties(${KERNELS} PROPERTIES LANGUAGE CXX)
add_library(toy_phi SHARED ${KERNELS} ${DECLARATIONS})
target_include_directories(toy_phi PRIVATE ${CMAKE_SOURCE_DIR})
target_compile_definitions(toy_phi PRIVATE PADDLE_WITH_MPS)
target_compile_options(toy_phi PRIVATE "@${COMPILE_FLAGS_FILE}")
target_link_libraries(toy_phi PRIVATE "-Wl,--no-undefined" "-Wl,@${LINK_FLAGS_FILE}")

add_custom_target(
  wheel ALL
  COMMAND ${PYTHON_EXECUTABLE} ${CMAKE_SOURCE_DIR}/python/make_wheel.py
          $<TARGET_FILE:toy_phi>
  VERBATIM)
