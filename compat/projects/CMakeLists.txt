# A project that names its FFT library by PACKAGE and LIBRARY, for check_installed.
cmake_minimum_required(VERSION 4.4)
project(smooth C)
find_package(${PACKAGE} REQUIRED)
add_executable(smooth smooth.c)
target_link_libraries(smooth PRIVATE ${LIBRARY} m)
