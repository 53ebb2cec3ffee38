# What lets a build find fftlift, by its own name or by FFTW's.
include(CMakePackageConfigHelpers)

install(EXPORT fftlift NAMESPACE fftlift:: FILE fftliftConfig.cmake DESTINATION lib/cmake/fftlift)
write_basic_package_version_file(fftliftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(fftlift.pc.in fftlift.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fftliftConfigVersion.cmake DESTINATION lib/cmake/fftlift)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fftlift.pc DESTINATION lib/pkgconfig)
install(FILES modulefile DESTINATION share/modulefiles/fftlift RENAME ${PROJECT_VERSION})

# A prefix that looks like FFTW's. It has link names only, so it never shadows libfftw3.so.3.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
file(STRINGS ${FFTW_fftw3} fftw_version REGEX "^fftw-3\\." LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" fftw_version "${fftw_version}")
foreach(suffix "" f)
  file(WRITE ${prefix}/lib/libfftw3${suffix}.so "INPUT(../../../libfftlift_by_path.so)\n")
  foreach(name libfftw3${suffix}_threads libfftw3${suffix}_omp)
    add_library(${name}_mark OBJECT link_mark.c)
    target_compile_definitions(${name}_mark PRIVATE MARK=fftlift_links_${name})
    install(FILES $<TARGET_OBJECTS:${name}_mark> DESTINATION lib/fftlift RENAME ${name}_mark.o)
    file(WRITE ${prefix}/lib/${name}.so
      "INPUT(../../${name}_mark.o ../../../libfftlift_by_path.so)\n")
  endforeach()
  if(FFTW_fftw3${suffix}_mpi)
    file(WRITE ${prefix}/lib/libfftw3${suffix}_mpi.so
      "INPUT(../../../libfftlift_by_path.so \"${FFTW_fftw3${suffix}_mpi}\")\n")
  endif()
  set(package ${prefix}/lib/cmake/fftw3${suffix}/FFTW3${suffix})
  configure_file(fftw3.pc.in ${prefix}/lib/pkgconfig/fftw3${suffix}.pc @ONLY)
  configure_file(FFTW3Config.cmake.in ${package}Config.cmake @ONLY)
  write_basic_package_version_file(${package}ConfigVersion.cmake VERSION ${fftw_version}
    COMPATIBILITY SameMajorVersion)
endforeach()
# GCC ranks LIBRARY_PATH above the system's folders only under the system's own name for them.
if(NOT IS_SYMLINK ${prefix}/lib64)
  file(CREATE_LINK lib ${prefix}/lib64 SYMBOLIC)
endif()
file(MAKE_DIRECTORY ${prefix}/include)
foreach(header fftw3.h fftw3.f fftw3.f03 fftw3-mpi.h fftw3-mpi.f03)
  if(EXISTS ${FFTW_INCLUDE_DIR}/${header})
    file(CREATE_LINK ${FFTW_INCLUDE_DIR}/${header} ${prefix}/include/${header} SYMBOLIC)
  endif()
endforeach()
install(DIRECTORY ${prefix}/ DESTINATION lib/fftlift/compat)

if(FFTLIFT_TESTS AND NOT FFTLIFT_SANITIZE)
  add_test(NAME installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_installed ${PROJECT_BINARY_DIR})
  foreach(language python3 julia)
    add_test(NAME handles.${language} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_handles ${language}
      $<TARGET_FILE:fftlift_command> --backend $<TARGET_FILE:fftlift_sim>)
    set_tests_properties(handles.${language} PROPERTIES LABELS programs SKIP_RETURN_CODE 77)
  endforeach()
  foreach(program bart octave pyfftw gmic espresso lammps mpb relion)
    add_test(NAME ${program} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_program ${program} --ranks 2
      --fftlift $<TARGET_FILE:fftlift_command> -- --mode gpu --backend $<TARGET_FILE:fftlift_sim>)
    set_tests_properties(${program} PROPERTIES LABELS programs SKIP_RETURN_CODE 77)
  endforeach()
endif()
