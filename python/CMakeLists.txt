# The package finds its library as lib/libfftlift.so.0 in its own folder.

if(SKBUILD)
  # A wheel can hold no links. scikit-build-core adds the Python files.
  install(PROGRAMS $<TARGET_FILE:fftlift> RENAME $<TARGET_SONAME_FILE_NAME:fftlift>
    DESTINATION fftlift/lib COMPONENT wheel)
  install(TARGETS fftlift_command RUNTIME DESTINATION fftlift/bin COMPONENT wheel)
  foreach(plugin fftlift_cuda fftlift_openmpi fftlift_mpich)
    if(TARGET ${plugin})
      install(TARGETS ${plugin} LIBRARY DESTINATION fftlift/lib COMPONENT wheel)
    endif()
  endforeach()
  set_target_properties(fftlift_by_path PROPERTIES EXCLUDE_FROM_ALL ON)
  target_link_options(fftlift PRIVATE LINKER:--strip-all)
  return()
endif()

set(package lib/fftlift/python/fftlift)
file(GLOB sources CONFIGURE_DEPENDS fftlift/*.py fftlift/py.typed)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${package}/lib)
file(CREATE_LINK ../../../../libfftlift.so.0 ${PROJECT_BINARY_DIR}/${package}/lib/libfftlift.so.0 SYMBOLIC)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${package}/${name} SYMBOLIC)
endforeach()
install(FILES ${sources} DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/${package}/lib/libfftlift.so.0 DESTINATION ${package}/lib)
