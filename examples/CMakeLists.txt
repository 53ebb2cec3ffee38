set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

add_executable(smooth smooth.c)
target_link_libraries(smooth PRIVATE ${FFTW_fftw3} m)

if(MPI_C_FOUND AND FFTW_fftw3_mpi)
  add_executable(phase_separation phase_separation.c)
  target_link_libraries(phase_separation PRIVATE ${FFTW_fftw3_mpi} ${FFTW_fftw3} MPI::MPI_C m)
endif()

# Compiled as C++, its functors run only on the host.
file(CONFIGURE OUTPUT split_step.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/split_step.cu\"\n")
add_executable(split_step_host ${CMAKE_CURRENT_BINARY_DIR}/split_step.cpp)
add_executable(wave wave.cpp)
add_executable(navier_stokes navier_stokes.cpp)
add_executable(row_filter row_filter.cpp)
set(examples split_step_host wave navier_stokes row_filter)

if(CUDAToolkit_FOUND)
  add_executable(split_step split_step.cu)
  list(APPEND examples split_step)
endif()

if(CMAKE_Fortran_COMPILER)
  add_executable(poisson ${PROJECT_SOURCE_DIR}/include/fftlift/fftlift.f90 poisson.f90)
  target_compile_options(poisson PRIVATE -I${FFTW_INCLUDE_DIR})
  list(APPEND examples poisson)
endif()

foreach(example ${examples})
  target_link_libraries(${example} PRIVATE fftlift)
endforeach()
