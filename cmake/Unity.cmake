# How a unity build joins sources. Most of a source's compile time goes to the templates that it shares with its
# neighbours, so few large units are much quicker than many small ones.

# yoke_join(TARGET GROUP SOURCE...) compiles the sources as one unit. Names local to a file must differ within a unit.
function(yoke_join target group)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()

# Gives one unit more options. CMake would take a source that has options of its own out of its unit.
function(yoke_unit_options target group)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx)
  set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

# Glue parses options, writes reports and sets up jobs. No run spends its time there, and -O1 compiles it in a third of
# the time of -O3.
set(yoke_glue_options $<$<CONFIG:Release>:-O1>)

# Joins each layer, each family of codelets and each workload into a unit, with their glue apart. A source is glue if
# it reads nlohmann/json.hpp, or if it makes a workload known by name. No unit holds two workloads' arithmetic, so a
# program links only the workloads that it uses.
function(yoke_join_by_part target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(NORMAL_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    string(REGEX MATCH "^(workloads|codelets|tests)/[^/]+/|^[^/]+/" part ${path})
    string(REGEX REPLACE "^workloads/common/" workloads/ part ${part})
    file(STRINGS ${source} reads_json REGEX "^#include <nlohmann/json\\.hpp>")
    if(part MATCHES "^tests/")
      set(group ${part})
    elseif(path MATCHES "^study/|^workloads/(registry|search|[^/]+/(detail/)?(workloads?|tuning))\\.cpp")
      set(group by_name_glue)
    elseif(part MATCHES "^cli/")
      set(group cli_glue)
    elseif(reads_json AND part MATCHES "^(formats|runtime|codelets/(modexp|ptx))/")
      set(group core_glue)
    elseif(reads_json)
      set(group ${part}glue)
    else()
      set(group ${part})
    endif()
    string(REGEX REPLACE "/$" "" group ${group})
    string(MAKE_C_IDENTIFIER ${group} group)
    yoke_join(${target} ${group} ${source})
    if(group MATCHES "glue$")
      yoke_unit_options(${target} ${group} ${yoke_glue_options})
    endif()
  endforeach()
endfunction()
