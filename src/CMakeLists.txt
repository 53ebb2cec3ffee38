if(FFTLIFT_PORTABLE)
  set(keeps_folders 0)
else()
  set(keeps_folders 1)
endif()

# Each folder is a target that sees only its own headers and those of the folders that it names.
function(fftlift_see_folder target name)
  set(view ${CMAKE_CURRENT_BINARY_DIR}/views/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
endfunction()

function(fftlift_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;SOURCES")
  list(TRANSFORM layer_SOURCES PREPEND ${name}/)
  list(TRANSFORM layer_USES PREPEND fftlift_)
  add_library(fftlift_${name} STATIC ${layer_SOURCES})
  target_link_libraries(fftlift_${name} PUBLIC ${layer_USES})
  fftlift_see_folder(fftlift_${name} ${name})
endfunction()

# A library that is loaded into someone else's process exports its ABI alone, and brings no
# libstdc++ that could shadow the program's. An UNLINKED one takes some symbols from the program.
function(fftlift_guest_library target exports)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
  if(NOT FFTLIFT_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--as-needed
      $<$<NOT:$<IN_LIST:UNLINKED,${ARGN}>>:LINKER:--no-undefined>)
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

fftlift_layer(core SOURCES box.cpp geometry.cpp log.cpp notation.cpp options.cpp pointwise.cpp
  problem.cpp report.cpp text.cpp)
target_link_libraries(fftlift_core PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json
  Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(fftlift_core PUBLIC FFTLIFT_VERSION="${PROJECT_VERSION}")

fftlift_layer(system USES core SOURCES files.cpp host.cpp job.cpp mappings.cpp profile_file.cpp)

fftlift_layer(process USES system SOURCES descriptors.cpp driver_settings.cpp exits.cpp forks.cpp
  last_thread.cpp loader_lock.cpp objects.cpp process_page.cpp reentrant_lock.cpp resource_limits.cpp
  shield.cpp threads.cpp)
if(FFTLIFT_SANITIZE)
  target_compile_definitions(fftlift_process PUBLIC FFTLIFT_SANITIZED)
endif()

fftlift_layer(planner USES core SOURCES device_schedule.cpp distributed_schedule.cpp group_work.cpp
  kernel_list.cpp kernel_list_builder.cpp schedule.cpp tile_kernels.cpp tiling.cpp)

fftlift_layer(routing USES planner SOURCES cpu_model.cpp distributed_model.cpp forecast.cpp
  gpu_model.cpp machine.cpp plan_reading.cpp router.cpp)

fftlift_layer(device USES system SOURCES cuda_search.cpp host_steps.cpp loader.cpp)

fftlift_layer(fftw USES process SOURCES client.cpp deferred_plan.cpp fingerprint.cpp loading.cpp
  planner_gate.cpp registry.cpp search.cpp shared_wisdom.cpp wisdom.cpp)
target_compile_definitions(fftlift_fftw PRIVATE
  FFTLIFT_FFTW_FOLDER="$<${keeps_folders}:${FFTW_FOLDER}>")

fftlift_layer(transfer USES device process SOURCES array_registry.cpp chunk_queue.cpp
  copy_threads.cpp page_watch.cpp pin_cache.cpp pipeline_runner.cpp split_mappings.cpp staging_pool.cpp)

fftlift_layer(engine USES routing transfer SOURCES costed_schedule.cpp device_array.cpp engine.cpp
  execution.cpp fold.cpp gpu.cpp gpu_checks.cpp gpu_choice.cpp kernel_launcher.cpp
  maintenance_thread.cpp operands.cpp result_pool.cpp sharded.cpp shared_areas.cpp workspace.cpp)

fftlift_layer(distributed USES engine SOURCES exchange.cpp execution.cpp mpi_library.cpp plan.cpp
  setup.cpp team.cpp)

fftlift_layer(resident USES engine SOURCES array.cpp attached_arrays.cpp broadcast.cpp pointwise.cpp
  pointwise_queue.cpp reductions.cpp shards.cpp transform.cpp)
target_include_directories(fftlift_resident PUBLIC ${PROJECT_SOURCE_DIR}/include)

fftlift_layer(runtime USES distributed resident fftw SOURCES calling_threads.cpp executing.cpp
  executing_distributed.cpp executing_resident.cpp lifecycle.cpp measuring.cpp plan_table.cpp
  planning.cpp records.cpp resident_access.cpp row_filter.cpp runtime.cpp verifier.cpp)

fftlift_layer(abi USES runtime SOURCES callers.cpp describe.cpp exit_heap.cpp free_watch.cpp
  intercept.cpp libc_imports.cpp mpi_planners.cpp notices.cpp)

add_library(fftlift_libc OBJECT abi/libc.cpp)
target_compile_options(fftlift_libc PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all)

set(for_each_precision abi/executes.cpp abi/fortran.cpp abi/planners.cpp abi/services.cpp)
add_library(fftlift_double OBJECT ${for_each_precision} abi/extras.cpp abi/fftw_strings.cpp
  abi/library.cpp abi/python.cpp)
add_library(fftlift_single OBJECT ${for_each_precision})
target_compile_definitions(fftlift_single PRIVATE FFTLIFT_SINGLE)
set_target_properties(fftlift_single PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(objects fftlift_double fftlift_single fftlift_libc)
  target_link_libraries(${objects} PRIVATE fftlift_abi)
endforeach()

# The twin has no soname. A program linked to it through compat/ therefore records its whole path,
# and runs with no further setting.
foreach(library fftlift fftlift_by_path)
  add_library(${library} SHARED)
  target_link_libraries(${library} PRIVATE fftlift_double fftlift_single fftlift_libc fftlift_abi)
  target_link_options(${library} PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL)
  if(NOT FFTLIFT_SANITIZE)
    target_link_options(${library} PRIVATE LINKER:--wrap=_Znwm,--wrap=_ZdlPv,--wrap=_ZdlPvm)
  endif()
  fftlift_guest_library(${library} ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)
endforeach()
set_target_properties(fftlift PROPERTIES SOVERSION 0)
set_target_properties(fftlift_by_path PROPERTIES NO_SONAME ON)
target_include_directories(fftlift INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
if(keeps_folders)
  # CMake exports an expression as it is written, and refuses a bare folder that is in the checkout.
  target_include_directories(fftlift INTERFACE $<1:${FFTW_INCLUDE_DIR}>)
endif()
install(TARGETS fftlift EXPORT fftlift LIBRARY DESTINATION lib)
install(TARGETS fftlift_by_path LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)

if(CUDAToolkit_FOUND)
  add_library(fftlift_cuda MODULE cuda/backend.cpp cuda/context.cpp cuda/ffts.cpp cuda/pointwise_kernels.cu
    cuda/program_scan.cpp cuda/step_kernels.cu cuda/stream.cpp)
  fftlift_see_folder(fftlift_cuda cuda)
  target_link_libraries(fftlift_cuda PRIVATE fftlift_device CUDA::cudart_static CUDA::cufft
    CUDA::cuda_driver)
  # Not the linker's own list of folders, which would include that of the driver's stub.
  set_target_properties(fftlift_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<${keeps_folders}:${CUDAToolkit_LIBRARY_DIR}>"
    LINKER_LANGUAGE CXX OUTPUT_NAME fftlift_cuda${CUDAToolkit_VERSION_MAJOR})
  fftlift_guest_library(fftlift_cuda ${CMAKE_CURRENT_SOURCE_DIR}/device/exports.map)
  install(TARGETS fftlift_cuda LIBRARY DESTINATION lib)
endif()

# One plug-in for each MPI whose mpi.h is found: beside mpicc, on CMAKE_PREFIX_PATH or in the system.
function(is_header_of_mpi result folder)
  file(STRINGS ${folder}/mpi.h marks REGEX "^#define +${mark} ")
  if(NOT marks)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(FFTLIFT_MPICC NAMES mpicc)
cmake_path(GET FFTLIFT_MPICC PARENT_PATH mpicc_folder)
set(mpi_abis openmpi mpich)
set(mpi_marks OPEN_MPI MPICH_VERSION)
foreach(abi mark IN ZIP_LISTS mpi_abis mpi_marks)
  string(TOUPPER FFTLIFT_${abi}_INCLUDE_DIR folder)
  find_path(${folder} mpi.h HINTS ${mpicc_folder}/../include PATH_SUFFIXES ${abi}
    ${abi}-${CMAKE_SYSTEM_PROCESSOR} VALIDATOR is_header_of_mpi)
  if(NOT ${folder})
    message(STATUS "Building without the plug-in for ${abi}. It needs that mpi.h, or ${folder}.")
    continue()
  endif()
  add_library(fftlift_${abi} MODULE mpi/plugin.cpp)
  target_include_directories(fftlift_${abi} PRIVATE .)
  target_include_directories(fftlift_${abi} SYSTEM PRIVATE ${${folder}})
  target_compile_definitions(fftlift_${abi} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  fftlift_guest_library(fftlift_${abi} ${CMAKE_CURRENT_SOURCE_DIR}/mpi/exports.map UNLINKED)
  add_dependencies(fftlift fftlift_${abi})
  install(TARGETS fftlift_${abi} LIBRARY DESTINATION lib)
endforeach()

fftlift_layer(cli USES distributed fftw SOURCES bench.cpp bench_cases.cpp bench_distributed.cpp
  bench_results.cpp doctor.cpp executable.cpp explain.cpp inspect.cpp libraries.cpp link_probe.cpp
  report_folder.cpp run.cpp summary.cpp supervisor.cpp table.cpp test_arrays.cpp tune.cpp)

add_executable(fftlift_command cli/main.cpp)
target_include_directories(fftlift_command SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(fftlift_command PRIVATE fftlift_cli)
# Loading libstdc++ would double the time that `fftlift run` adds to a program's start.
if(NOT FFTLIFT_SANITIZE)
  target_link_options(fftlift_command PRIVATE -static-libstdc++ LINKER:--gc-sections,--as-needed)
endif()
set_target_properties(fftlift_command PROPERTIES OUTPUT_NAME fftlift)
add_dependencies(fftlift_command fftlift)
if(CUDAToolkit_FOUND)
  add_dependencies(fftlift_command fftlift_cuda)
endif()
install(TARGETS fftlift_command RUNTIME DESTINATION bin)
