set(Boost_USE_STATIC_LIBS ON)
find_path(BOOST_INCLUDE_DIR boost/test/unit_test.hpp REQUIRED)
find_package(boost_unit_test_framework QUIET PATHS ${BOOST_INCLUDE_DIR}/.. NO_DEFAULT_PATH)
find_library(FFTW_fftw3l fftw3l REQUIRED)

add_subdirectory(programs)

add_library(fftlift_sim MODULE sim/backend.cpp sim/dft.cpp sim/held_pages.cpp sim/memory.cpp
  sim/sharded.cpp sim/stream.cpp sim/world.cpp)
target_include_directories(fftlift_sim PRIVATE .)
target_link_libraries(fftlift_sim PRIVATE fftlift_device fftlift_process)
fftlift_guest_library(fftlift_sim ${CMAKE_CURRENT_SOURCE_DIR}/sim/exports.map)

add_library(fftlift_test_support STATIC support/process.cpp support/random_problem.cpp
  support/setup.cpp support/timings.cpp support/trial.cpp)
target_include_directories(fftlift_test_support PUBLIC .)
target_link_libraries(fftlift_test_support PUBLIC fftlift_runtime ${FFTW_fftw3l})

if(NOT FFTLIFT_SANITIZE)
  set(unsanitized_suites loading any_fftw summary mpi)
  add_test(NAME any_cuda COMMAND fftlift_tests --run_test=any_cuda)
  add_test(NAME mpi_faults COMMAND fftlift_tests --run_test=mpi_faults --report_level=short)
  add_subdirectory(benchmarks)
endif()

add_executable(fftlift_tests support/main.cpp
  engine/pipeline_test.cpp engine/out_of_core_test.cpp engine/pinning_test.cpp engine/several_gpus_test.cpp
  engine/transforms_test.cpp process/command_test.cpp process/contract_test.cpp
  process/distributed_test.cpp process/faults_test.cpp process/guest_test.cpp process/loading_test.cpp process/modes_test.cpp
  process/portability_test.cpp process/resident_test.cpp process/summary_test.cpp
  unit/core_test.cpp unit/distributed_schedule_test.cpp unit/job_test.cpp unit/lru_cache_test.cpp
  unit/plan_table_test.cpp unit/planner_test.cpp unit/real_plans_test.cpp unit/records_test.cpp unit/routing_test.cpp
  unit/stored_test.cpp)
target_link_libraries(fftlift_tests PRIVATE fftlift_test_support
  $<TARGET_NAME_IF_EXISTS:Boost::unit_test_framework>)
target_include_directories(fftlift_tests SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
if(NOT TARGET Boost::unit_test_framework)
  target_compile_definitions(fftlift_tests PRIVATE FFTLIFT_HEADER_ONLY_BOOST_TEST)
endif()
find_library(FFTW_fftw3f_threads fftw3f_threads REQUIRED)
target_compile_definitions(fftlift_tests PRIVATE FFTLIFT_FFTW_HEADER="${FFTW_INCLUDE_DIR}/fftw3.h"
  FFTLIFT_TIMINGS="${CMAKE_CURRENT_SOURCE_DIR}/timings"
  FFTLIFT_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs"
  FFTLIFT_CUDART="libcudart.so.${CUDAToolkit_VERSION_MAJOR}"
  FFTLIFT_FFTW_LIBRARIES="${FFTW_fftw3}","${FFTW_fftw3f}","${FFTW_fftw3_threads}","${FFTW_fftw3f_threads}")
add_dependencies(fftlift_tests fftlift_sim fftlift_by_path cases cases_relinked cases_module plugin_host resident
  wave navier_stokes row_filter split_step_host)
# It defines the test module before any other file includes Boost.Test.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Optimising the tests themselves takes longer than it saves.
target_compile_options(fftlift_tests PRIVATE -O0)
# In C++23, GCC takes each BOOST_TEST that has a message for a doubtful conversion.
target_compile_options(fftlift_tests PRIVATE -Wno-conversion)

foreach(suite core distributed_schedule job lru_cache plan_table planner real_plans records routing stored faults)
  add_test(NAME ${suite} COMMAND fftlift_tests --run_test=${suite})
  set_tests_properties(${suite} PROPERTIES TIMEOUT 300)
endforeach()
foreach(suite pipelines transforms several_gpus out_of_core crowded pinning contract load resident
              default_mode command guest measuring ${unsanitized_suites})
  foreach(device sim cuda)
    add_test(NAME ${suite}.${device} COMMAND fftlift_tests --run_test=${suite} --report_level=short)
    set_tests_properties(${suite}.${device} PROPERTIES ENVIRONMENT FFTLIFT_TEST_DEVICE=${device}
      LABELS ${device} SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endforeach()
set_tests_properties(resident.sim faults PROPERTIES COST 100)  # the slowest start first
set_tests_properties(crowded.cuda PROPERTIES RUN_SERIAL ON)

set(FFTLIFT_TEST_PYTHONS /usr/bin/python3 CACHE STRING "The interpreters that the Python package is tested with")
if(NOT FFTLIFT_SANITIZE)
  foreach(python IN LISTS FFTLIFT_TEST_PYTHONS)
    list(FIND FFTLIFT_TEST_PYTHONS ${python} number)
    foreach(device sim cuda)
      add_test(NAME python${number}.${device}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run ${PROJECT_BINARY_DIR} ${device} ${python})
      set_tests_properties(python${number}.${device} PROPERTIES LABELS ${device} SKIP_RETURN_CODE 77)
    endforeach()
  endforeach()
endif()
