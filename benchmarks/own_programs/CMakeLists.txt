# Each file is a program that times a user's code on yoke beside a peer. They are apart from `yoke bench`, since their
# peers are OpenMP and a StarPU of their own.
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND OR YOKE_SANITIZE)
  return()
endif()
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE yoke yoke_options yoke_starpu fmt::fmt OpenMP::OpenMP_CXX)
endforeach()
