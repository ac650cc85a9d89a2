# Also a project by itself, on an installed yoke:  cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET yoke::yoke)
  project(yoke_examples LANGUAGES CXX)
  find_package(yoke 0.1 REQUIRED)
endif()

foreach(name cholesky conjugate_gradients insulated_rod own_codelet own_halos own_partitioner own_pipeline own_sweep
             set_intersection)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE yoke::yoke $<TARGET_NAME_IF_EXISTS:yoke_options>)
endforeach()

# A plugin needs yoke's headers, and none of its libraries.
function(yoke_add_plugin name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE yoke::headers $<TARGET_NAME_IF_EXISTS:yoke_options>)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()
yoke_add_plugin(own_plugin own_plugin.cpp)
yoke_add_plugin(own_workload own_workload.cpp)

if(YOKE_HAS_CUDA)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75) # with PTX, which later cards compile as they load it
  endif()
  enable_language(CUDA)
  add_executable(own_cuda_kernel own_cuda_kernel.cu)
  set_target_properties(own_cuda_kernel PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(own_cuda_kernel PRIVATE -std=c++20) # CMake before 3.25.2 does not know that nvcc has it
  target_link_libraries(own_cuda_kernel PRIVATE yoke::yoke)
endif()
