foreach(name own_codelet own_partitioner)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE yoke::yoke yoke_options)
endforeach()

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
