cmake_minimum_required(VERSION 3.22)

# Under pip, this does what scripts/build would have. It comes first, since it may install the compiler.
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/scripts/lib/wheel/prepare ${Python_EXECUTABLE}
                  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(YOKE_STARPU_DIR ${found} CACHE PATH "" FORCE)
endif()

project(yoke VERSION 0.1.0 LANGUAGES CXX)

option(YOKE_TESTS "Build the tests and examples" OFF)
option(YOKE_PYTHON "Offer the target yoke_python, the Python extension" OFF)
option(YOKE_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
set(YOKE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Unity.cmake)

# Headers stand beside their sources, and are included as "yoke/FOLDER/NAME.hpp" through these links.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/yoke)
foreach(entry yoke.hpp benchmarks cli python study workloads codelets runtime partitioners formats tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${PROJECT_BINARY_DIR}/include/yoke/${entry} SYMBOLIC)
endforeach()

add_library(yoke_options INTERFACE)
target_compile_options(yoke_options INTERFACE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                                              $<$<BOOL:${YOKE_WARNINGS_AS_ERRORS}>:-Werror>)
# A short loop that happens to cross a cache line ran a third slower on Zen 4.
target_compile_options(yoke_options INTERFACE -falign-loops=32)
target_compile_definitions(yoke_options INTERFACE YOKE_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS partitioners/*.cpp formats/*.cpp runtime/*.cpp codelets/*.cpp
     workloads/*.cpp study/*.cpp)
if(YOKE_HAS_CUDA)
  list(FILTER library_sources EXCLUDE REGEX "/no_cuda\\.cpp$")
else()
  list(FILTER library_sources EXCLUDE REGEX "/(cuda[^/]*|nvrtc)\\.cpp$")
endif()
set(unused_mpi_source "/mpi\\.cpp$")
if(MPI_C_FOUND)
  set(unused_mpi_source "/no_mpi\\.cpp$")
endif()
list(FILTER library_sources EXCLUDE REGEX ${unused_mpi_source})
set(for_unpatched_starpu ${PROJECT_SOURCE_DIR}/runtime/detail/starpu/unpatched_starpu.cpp)
set_source_files_properties(${for_unpatched_starpu} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(starpu_is_patched)
  list(REMOVE_ITEM library_sources ${for_unpatched_starpu})
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER library_sources EXCLUDE REGEX "/avx[^/]*\\.cpp$")
endif()

# All that a plugin needs.
add_library(yoke_headers INTERFACE)
add_library(yoke::headers ALIAS yoke_headers)
target_compile_features(yoke_headers INTERFACE cxx_std_20)
target_include_directories(yoke_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
# With no contraction, a kernel compiled for the host rounds as it does on a device.
target_compile_options(yoke_headers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)

add_library(yoke STATIC ${library_sources})
add_library(yoke::yoke ALIAS yoke)
yoke_join_by_part(yoke)
include(cmake/BuildRecord.cmake)
target_include_directories(yoke SYSTEM PRIVATE ${YOKE_XXHASH_DIR})
target_link_libraries(
  yoke
  PUBLIC yoke_headers PkgConfig::YOKE_GMP nlohmann_json::nlohmann_json
  PRIVATE $<BUILD_INTERFACE:yoke_options> $<BUILD_INTERFACE:yoke_starpu> $<BUILD_INTERFACE:yoke_mpi> fmt::fmt
          OpenSSL::Crypto PNG::PNG ZLIB::ZLIB PkgConfig::YOKE_ZSTD TBB::tbb ${CMAKE_DL_LIBS})
if(YOKE_SANITIZE)
  target_compile_options(yoke PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${YOKE_SANITIZE};-fno-sanitize-recover=all>")
  target_link_options(yoke PUBLIC -fsanitize=${YOKE_SANITIZE})
endif()
yoke_embed(yoke runtime/dialect.cl runtime/claims.cl runtime/group_dialect.cl
           runtime/maths.cl runtime/folds.cl runtime/host_dialect.hpp
           codelets/montgomery/montgomery.cl codelets/modexp/groups.cl
           codelets/modexp/modexp.cl codelets/modular/program.cl codelets/stencil/stencil.cl
           codelets/stencil/stencil_shared.cl codelets/stencil/stencil_windows.cl codelets/stencil/stencil_direct.cl
           codelets/himeno/formula.cl codelets/himeno/himeno.cl codelets/himeno/streaming.cl
           codelets/ckks/rows.cl codelets/ckks/pointwise.cl codelets/ckks/transform.cl codelets/ckks/expansion.cl
           platforms/laptop.json platforms/workstation.json platforms/node.json)

# Only these files use wider instructions, and cpu_path() asks the CPU before any is called. Without -fno-tree-ter,
# GCC reorders the AVX2 inner loop until it spills, and it runs up to 1.6 times slower.
set_source_files_properties(codelets/montgomery/avx2.cpp PROPERTIES COMPILE_OPTIONS
                            "-mavx2;-mfma;-falign-loops=64;$<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>")
set_source_files_properties(codelets/montgomery/avx512_ifma.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512ifma")
set_source_files_properties(codelets/montgomery/avx2_rows.cpp codelets/ckks/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2")
set_source_files_properties(codelets/ckks/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq")

file(GLOB_RECURSE benchmark_sources CONFIGURE_DEPENDS benchmarks/native/*.cpp)
list(FILTER benchmark_sources EXCLUDE REGEX ${unused_mpi_source})
add_library(yoke_benchmarks STATIC EXCLUDE_FROM_ALL ${benchmark_sources})
yoke_join_by_part(yoke_benchmarks)
target_link_libraries(yoke_benchmarks PUBLIC yoke PRIVATE yoke_options yoke_mpi fmt::fmt OpenSSL::Crypto TBB::tbb)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(yoke_cli ${cli_sources})
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke)
yoke_join_by_part(yoke_cli)
target_link_libraries(yoke_cli PRIVATE yoke_benchmarks yoke_options fmt::fmt CLI11::CLI11)
# A plugin's workload calls the library in this program.
target_link_options(yoke_cli PRIVATE LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/cli/exports.list)
set_property(TARGET yoke_cli APPEND PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cli/exports.list)
yoke_embed(yoke_cli cli/shells/for_bash.bash cli/shells/for_zsh.zsh cli/shells/for_fish.fish)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Install.cmake)
  include(cmake/Package.cmake)
endif()

if(YOKE_PYTHON AND SKBUILD)
  add_subdirectory(python)
elseif(YOKE_PYTHON)
  add_subdirectory(python EXCLUDE_FROM_ALL)
endif()
# The extension exports nothing of the library's, and StarPU must find this function.
if(YOKE_PYTHON AND NOT starpu_is_patched)
  add_library(yoke_for_starpu OBJECT ${for_unpatched_starpu})
  target_link_libraries(yoke_for_starpu PRIVATE yoke_headers yoke_options yoke_starpu)
  target_sources(yoke_python PRIVATE $<TARGET_OBJECTS:yoke_for_starpu>)
endif()

if(YOKE_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(benchmarks/own_programs)
  add_subdirectory(tests)
endif()
