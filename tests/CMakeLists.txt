find_package(Catch2 REQUIRED)
include(Catch)

add_library(test_paths INTERFACE)
target_compile_definitions(test_paths INTERFACE YOKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                YOKE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_definitions(test_paths INTERFACE YOKE_PTXAS="${CUDAToolkit_BIN_DIR}/ptxas")
if(YOKE_SANITIZE)
  target_compile_definitions(test_paths INTERFACE YOKE_SANITIZED)
endif()

# Programs that tests start, because they need a process of their own or run under another tool.
foreach(name runtime_probe constant_time_probe program_time_probe ptx_probe wipe_probe)
  add_executable(${name} probes/${name}.cpp)
  target_link_libraries(${name} PRIVATE yoke yoke_options test_paths OpenCL::OpenCL)
  target_compile_definitions(${name} PRIVATE CL_TARGET_OPENCL_VERSION=120)
endforeach()

yoke_add_plugin(faulty_plugin probes/faulty_plugin.cpp)
yoke_add_plugin(old_plugin probes/old_plugin.cpp)
yoke_add_plugin(not_a_plugin probes/old_plugin.cpp)
set_target_properties(not_a_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp *_test.cpp */*_test.cpp)
add_executable(yoke_tests ${test_sources})
target_link_libraries(yoke_tests PRIVATE yoke yoke_options test_paths Catch2::Catch2 fmt::fmt)
add_dependencies(yoke_tests yoke_cli runtime_probe constant_time_probe program_time_probe ptx_probe own_codelet own_partitioner)
add_dependencies(yoke_tests set_intersection own_plugin faulty_plugin old_plugin not_a_plugin wipe_probe)
# Reading Catch2's header, and optimising its macros, take far longer than the tests. The stand-ins do real arithmetic.
set_target_properties(yoke_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT YOKE_SANITIZE)
  target_compile_options(yoke_tests PRIVATE -O0)
  set_source_files_properties(support/stand_ins.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
catch_discover_tests(yoke_tests TEST_SPEC "~[cuda]" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")

set(stand_in_dir ${PROJECT_BINARY_DIR}/cuda-stand-in)
add_subdirectory(cuda)
if(YOKE_HAS_CUDA)
  set(under_stand_in ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${stand_in_dir})
endif()
catch_discover_tests(yoke_tests TEST_SPEC "[cuda]" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" LABELS cuda
                                                              ${under_stand_in})
