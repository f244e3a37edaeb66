# Writes a declaration for the first registration in the raw text of each of KERNELS.
set(gap "[ \t\r\n]*")
set(text "#define DECLARE(name, backend, layout) \\
  int TouchKernelSymbolFor_##name##_##backend##_##layout(); \\
  int declared_##name = TouchKernelSymbolFor_##name##_##backend##_##layout()\n")
foreach(path IN LISTS KERNELS)
  file(READ "${path}" source)
  if(source MATCHES "PD_REGISTER_KERNEL\\(${gap}([a-z0-9_]+),${gap}([A-Z]+),${gap}([A-Z_]+)")
    string(APPEND text "DECLARE(${CMAKE_MATCH_1}, ${CMAKE_MATCH_2}, ${CMAKE_MATCH_3});\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT "${DECLARATIONS}" CONTENT "${text}")
