find_package(Catch2 REQUIRED)
include(Catch)

add_library(test_paths INTERFACE)
target_compile_definitions(test_paths INTERFACE YOKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                YOKE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_compile_definitions(test_paths INTERFACE YOKE_PTXAS="${CUDAToolkit_BIN_DIR}/ptxas")
if(YOKE_SANITIZE)
  target_compile_definitions(test_paths INTERFACE YOKE_SANITIZED)
endif()

# Preloaded in front of the OpenCL library, to make a device fail.
add_library(faulty_opencl MODULE probes/faulty_opencl.cpp)
target_compile_features(faulty_opencl PRIVATE cxx_std_20)
target_compile_definitions(faulty_opencl PRIVATE CL_TARGET_OPENCL_VERSION=200)
target_include_directories(faulty_opencl PRIVATE ${PROJECT_BINARY_DIR}/include)
target_include_directories(faulty_opencl SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(faulty_opencl PRIVATE yoke_options ${CMAKE_DL_LIBS})
set_target_properties(faulty_opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# The same again, to be linked into the tests.
add_library(faulty_opencl_object OBJECT probes/faulty_opencl.cpp)
target_compile_definitions(faulty_opencl_object PRIVATE CL_TARGET_OPENCL_VERSION=200)
target_link_libraries(faulty_opencl_object PRIVATE yoke yoke_options OpenCL::OpenCL)

# Catch2's own code, which neither the optimiser nor a sanitizer need spend time on. As an archive it is linked last, so
# that its plain copies of the standard library's templates displace no instrumented ones.
add_library(test_main STATIC support/main.cpp)
target_compile_options(test_main PRIVATE -O0)
target_link_libraries(test_main PRIVATE yoke_headers yoke_options test_paths Catch2::Catch2)

add_executable(timeout_probe probes/timeout_probe.cpp)
target_link_libraries(timeout_probe PRIVATE yoke yoke_options)

if(YOKE_SANITIZE STREQUAL "thread")
  include(runtime_only.cmake)
  return()
endif()

# Programs that tests start, because they need a process of their own or run under another tool.
set(probes runtime_probe paillier_only)
if(NOT YOKE_SANITIZE) # the tests that use these skip there
  list(APPEND probes constant_time_probe program_time_probe ptx_probe wipe_probe)
endif()
foreach(name ${probes})
  add_executable(${name} probes/${name}.cpp)
  target_link_libraries(${name} PRIVATE yoke yoke_options test_paths OpenCL::OpenCL)
  target_compile_definitions(${name} PRIVATE CL_TARGET_OPENCL_VERSION=120)
endforeach()

# The probe has this file whichever StarPU is in use, so that it is always tested.
add_library(for_unpatched_starpu OBJECT ${for_unpatched_starpu})
target_link_libraries(for_unpatched_starpu PRIVATE yoke yoke_options yoke_starpu)
target_link_libraries(runtime_probe PRIVATE for_unpatched_starpu)

yoke_add_plugin(faulty_plugin probes/faulty_plugin.cpp)
yoke_add_plugin(old_plugin probes/old_plugin.cpp)
yoke_add_plugin(not_a_plugin probes/old_plugin.cpp)
set_target_properties(not_a_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)

# Preloaded, to stop a program at a chosen write.
add_library(faulty_disk MODULE probes/faulty_disk.cpp)
target_compile_features(faulty_disk PRIVATE cxx_std_20)
target_link_libraries(faulty_disk PRIVATE yoke_options ${CMAKE_DL_LIBS})
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB test_sources CONFIGURE_DEPENDS support/*.cpp *_test.cpp */*_test.cpp runtime/kernels/*_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/support/main\\.cpp$")
add_executable(yoke_tests ${test_sources})
target_link_libraries(yoke_tests PRIVATE yoke_benchmarks yoke_options test_paths Catch2::Catch2 fmt::fmt OpenSSL::Crypto)
add_dependencies(yoke_tests yoke_cli ${probes} own_codelet own_partitioner)
add_dependencies(yoke_tests insulated_rod own_halos own_pipeline set_intersection own_plugin faulty_plugin old_plugin not_a_plugin)
add_dependencies(yoke_tests cholesky conjugate_gradients own_sweep own_workload)
add_dependencies(yoke_tests faulty_opencl faulty_disk timeout_probe)
target_link_libraries(yoke_tests PRIVATE faulty_opencl_object test_main)
if(MPI_C_FOUND)
  add_executable(mpi_probe probes/mpi_probe.cpp)
  target_link_libraries(mpi_probe PRIVATE yoke yoke_options yoke_mpi ${mpi_library})
  add_dependencies(yoke_tests mpi_probe)
  target_compile_definitions(yoke_tests PRIVATE YOKE_HAS_MPI)
  add_test(NAME "build: MPI is found when the C compiler is its wrapper"
           COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${PROJECT_BINARY_DIR}/with-mpicc -G ${CMAKE_GENERATOR}
                   -DCMAKE_C_COMPILER=${MPI_C_COMPILER} -DYOKE_STARPU_DIR=${YOKE_STARPU_DIR})
  set_tests_properties("build: MPI is found when the C compiler is its wrapper"
                       PROPERTIES PASS_REGULAR_EXPRESSION "yoke: MPI TRUE.*Build files have been written")
endif()
if(NOT YOKE_SANITIZE)
  get_target_property(json_folders nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM json_folders PREPEND -idirafter)
  add_test(NAME "build: each public header compiles alone"
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/public_headers.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
                   ${CMAKE_CXX_COMPILER} ${json_folders} ${YOKE_GMP_CFLAGS})
endif()
# Reading Catch2's header, and optimising its macros, take far longer than the tests. The stand-ins do real arithmetic.
set_target_properties(yoke_tests PROPERTIES UNITY_BUILD ON)
if(NOT YOKE_SANITIZE)
  target_compile_options(yoke_tests PRIVATE -O0)
  set_source_files_properties(support/stand_ins.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
# With two tests of one name, Catch2 lists none, and CTest would pass without them.
add_test(NAME "build: the tests can be listed" COMMAND yoke_tests --list-tags)
set_tests_properties("build: the tests can be listed" PROPERTIES PASS_REGULAR_EXPRESSION "[1-9][0-9]* tags")
catch_discover_tests(yoke_tests TEST_SPEC "~[cuda]" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")

set(stand_in_dir ${PROJECT_BINARY_DIR}/cuda-stand-in)
add_subdirectory(cuda)
yoke_join_by_part(yoke_tests)
if(YOKE_HAS_CUDA)
  set(under_stand_in ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${stand_in_dir})
endif()
catch_discover_tests(yoke_tests TEST_SPEC "[cuda]" PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" LABELS cuda
                                                              ${under_stand_in})
