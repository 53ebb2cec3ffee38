# Ordinary programs, each linked to plain FFTW and to fftlift alone.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
# Tests choose their FFTW with LD_LIBRARY_PATH, which conda's kind of run path would outrank.
add_link_options(LINKER:--enable-new-dtags)
foreach(name fftw3_threads fftw3_omp fftw3q)
  find_library(FFTW_${name} ${name})
endforeach()
set(plain_fftw ${FFTW_fftw3_threads} ${FFTW_fftw3} ${FFTW_fftw3f})

function(add_both_ways name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES;OPTIONS")
  add_library(${name}_objects OBJECT ${program_SOURCES})
  target_compile_options(${name}_objects PRIVATE ${program_OPTIONS})
  target_link_libraries(${name}_objects PUBLIC ${program_LIBRARIES})
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_objects ${plain_fftw})
  add_executable(${name}_relinked)
  target_link_libraries(${name}_relinked PRIVATE ${name}_objects fftlift)
endfunction()

add_library(float_planner_cases OBJECT planner_cases.cpp)
target_compile_definitions(float_planner_cases PRIVATE SINGLE)
set_target_properties(float_planner_cases PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_both_ways(cases
  SOURCES cases.cpp guest_cases.cpp load_cases.cpp memory_cases.cpp planner_cases.cpp
    process_cases.cpp routing_cases.cpp semantics_cases.cpp unseen_cases.cpp
  LIBRARIES $<TARGET_OBJECTS:float_planner_cases> ${FFTW_fftw3l} Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(cases_objects float_planner_cases)
foreach(program cases cases_relinked)
  target_sources(${program} PRIVATE early_handlers.c)
endforeach()
if(FFTW_fftw3q)
  target_compile_definitions(cases_objects PRIVATE WITH_QUAD)
  target_link_libraries(cases_objects PUBLIC ${FFTW_fftw3q})
endif()

add_library(cases_module MODULE)
target_link_libraries(cases_module PRIVATE cases_objects ${plain_fftw})
add_executable(plugin_host plugin_host.c)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})

add_executable(resident resident.cpp resident_memory.cpp resident_solver.cpp)
target_link_libraries(resident PRIVATE fftlift ${FFTW_fftw3l} ${CMAKE_DL_LIBS})

# The sanitizers know nothing of the runtimes that the rest bring.
if(FFTLIFT_SANITIZE)
  return()
endif()

# A second FFTW is the first under other names, as a Python wheel has one.
foreach(part "" _threads)
  set(second ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfftwB${part}.so.3)
  add_custom_command(OUTPUT ${second} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed -E "s/libfftw3((_threads)?\\.so\\.3)/libfftwB\\1/g"
      ${FFTW_fftw3${part}} > ${second})
  list(APPEND second_files ${second})
endforeach()
add_custom_target(second_fftw DEPENDS ${second_files})
set(second_fftw -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY} -l:libfftwB_threads.so.3
  -l:libfftwB.so.3)

add_executable(host host.cpp)
set_target_properties(host PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS})
function(add_module name)
  add_library(${name} MODULE module.c)
  target_compile_options(${name} PRIVATE -O2)
  set_target_properties(${name} PROPERTIES BUILD_RPATH $ORIGIN)
  target_link_libraries(${name} PRIVATE ${ARGN} Threads::Threads)
  add_dependencies(${name} second_fftw)
  add_dependencies(host ${name})
endfunction()
add_module(module ${FFTW_fftw3_threads} ${FFTW_fftw3})
add_module(module_at_load ${FFTW_fftw3_threads} ${FFTW_fftw3})
target_compile_definitions(module_at_load PRIVATE AT_LOAD)
add_module(module_second ${second_fftw})
add_module(module_second_again ${second_fftw})
target_compile_options(module_second_again PRIVATE -fno-plt)
add_module(module_relinked fftlift)
add_module(module_relinked_at_load fftlift)
target_compile_definitions(module_relinked_at_load PRIVATE AT_LOAD)
set_target_properties(module_relinked_at_load PROPERTIES C_VISIBILITY_PRESET hidden)

add_executable(old_kernel old_kernel.c)

add_executable(slow_heap slow_heap.c)
target_link_libraries(slow_heap PRIVATE ${FFTW_fftw3})

find_library(FFTW_static libfftw3.a)
if(FFTW_static)
  add_executable(unreachable unreachable.c)
  target_link_libraries(unreachable PRIVATE ${FFTW_static} m)
endif()

add_library(lookalike SHARED lookalike.c)
add_executable(cases_beside_lookalike)
target_link_libraries(cases_beside_lookalike PRIVATE cases_objects fftlift -Wl,--no-as-needed lookalike)

function(add_mock name file role)
  add_library(mock_${name} SHARED mock_cuda.c)
  cmake_path(GET file FILENAME file_name)
  cmake_path(GET file PARENT_PATH folder)
  target_compile_definitions(mock_${name} PRIVATE ${role})
  set_target_properties(mock_${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mock/${folder} SKIP_BUILD_RPATH ON)
  target_link_libraries(mock_${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
endfunction()
add_mock(driver libcuda.so.1 DRIVER)
add_mock(cufft11 12/libcufft.so.11 CUFFT)
add_mock(cufft12 13/libcufft.so.12 CUFFT)
add_mock(plugin12 libfftlift_cuda12.so PLUGIN mock_cufft11)
add_mock(plugin13 libfftlift_cuda13.so PLUGIN mock_cufft12)

if(FFTW_fftw3_omp)
  add_executable(cases_omp)
  target_link_libraries(cases_omp PRIVATE cases_objects ${FFTW_fftw3_omp} ${FFTW_fftw3} ${FFTW_fftw3f})
endif()

if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  set(include_fftw -I${FFTW_INCLUDE_DIR})
  add_executable(resident_fields ${PROJECT_SOURCE_DIR}/include/fftlift/fftlift.f90 resident_fields.f90)
  target_link_libraries(resident_fields PRIVATE fftlift)
  add_both_ways(modern SOURCES modern.f90 OPTIONS ${include_fftw})
  add_both_ways(legacy SOURCES legacy.f90 OPTIONS ${include_fftw})
  add_both_ways(legacy_two_underscores SOURCES legacy.f90 OPTIONS ${include_fftw} -fsecond-underscore)
endif()

if(MPI_C_FOUND AND FFTW_fftw3_mpi AND FFTW_fftw3f_mpi)
  set(own_headers -I${PROJECT_SOURCE_DIR}/include)
  add_both_ways(distributed SOURCES distributed.c OPTIONS ${own_headers}
    LIBRARIES ${FFTW_fftw3_mpi} MPI::MPI_C)
  add_both_ways(distributed_float SOURCES distributed.c OPTIONS ${own_headers} -DSINGLE
    LIBRARIES ${FFTW_fftw3f_mpi} MPI::MPI_C)
  set_target_properties(distributed_float_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_library(distributed_module MODULE)
  target_link_libraries(distributed_module PRIVATE distributed_objects ${FFTW_fftw3})
  find_library(MPI_FORTRAN_LIBRARY mpi_mpifh)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND MPI_FORTRAN_LIBRARY)
    add_both_ways(distributed_fortran SOURCES distributed.f90 OPTIONS ${include_fftw}
      LIBRARIES ${FFTW_fftw3_mpi} ${MPI_FORTRAN_LIBRARY} MPI::MPI_C)
  endif()
endif()

# A prefix with MPICH and an FFTW that was built with it.
if(FFTLIFT_TEST_MPICH)
  add_executable(distributed_mpich distributed.c)
  target_include_directories(distributed_mpich SYSTEM BEFORE PRIVATE ${FFTLIFT_TEST_MPICH}/include)
  target_include_directories(distributed_mpich PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_directories(distributed_mpich PRIVATE ${FFTLIFT_TEST_MPICH}/lib)
  target_link_libraries(distributed_mpich PRIVATE fftw3_mpi fftw3 mpi)
  set_target_properties(distributed_mpich PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
  file(CREATE_LINK ${FFTLIFT_TEST_MPICH}/bin ${PROJECT_BINARY_DIR}/programs/mpich SYMBOLIC)
endif()

if(CUDAToolkit_FOUND)
  add_both_ways(uses_cuda SOURCES uses_cuda.cpp LIBRARIES CUDA::cudart_static CUDA::cuda_driver)
  # Not the folder of the driver's stub.
  set_target_properties(uses_cuda uses_cuda_relinked PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH $ORIGIN/../lib)
endif()
