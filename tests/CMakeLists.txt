find_package(Boost REQUIRED OPTIONAL_COMPONENTS unit_test_framework)
find_library(FFTW_fftw3l fftw3l REQUIRED)

add_library(fftlift_sim MODULE sim/backend.cpp sim/dft.cpp sim/sharded.cpp sim/stream.cpp
  sim/world.cpp)
target_include_directories(fftlift_sim PRIVATE .)
target_link_libraries(fftlift_sim PRIVATE fftlift_device)

add_executable(fftlift_tests support/main.cpp support/random_problem.cpp support/setup.cpp
  support/trial.cpp
  engine/out_of_core_test.cpp engine/pinning_test.cpp engine/several_gpus_test.cpp
  engine/transforms_test.cpp)
target_include_directories(fftlift_tests PRIVATE .)
target_link_libraries(fftlift_tests PRIVATE fftlift_runtime ${FFTW_fftw3l} Boost::headers
  $<TARGET_NAME_IF_EXISTS:Boost::unit_test_framework>)
