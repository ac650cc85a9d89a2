#include "yoke/runtime/detail/opencl/opencl_program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "yoke/runtime/detail/compiler_log.hpp"
#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"

namespace yoke::detail {
namespace {

std::string build_options(cl_device_id device, const Kernel& kernel) {
  // Only atomics across devices need more than 1.2.
  const bool is_2x = query_text(clGetDeviceInfo, device, CL_DEVICE_VERSION).starts_with("OpenCL 2.");
  const char* newest = is_2x ? "-cl-std=CL2.0" : "-cl-std=CL3.0";
  const std::string language = kernel.claims ? newest : "-cl-std=CL1.2";
  // A device that cannot round so refuses the option.
  const auto floats = device_property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  return (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0 ? language + " -cl-fp32-correctly-rounded-divide-sqrt"
                                                             : language;
}

// `source` is null for a program that was made from a binary.
Owned<cl_program> built(Owned<cl_program> program, cl_device_id device, const Kernel& kernel,
                        const SourceMap* source = nullptr) {
  const cl_int status =
      clBuildProgram(program.get(), 1, &device, build_options(device, kernel).c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;
  if (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY) {
    check_opencl(status, "clBuildProgram(" + kernel.name + ")");
  }
  const std::string log = query_text(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
  const std::string message =
      fmt::format("kernel '{}' does not build:\n{}", kernel.name, source != nullptr ? source->errors_in(log) : log);
  // A driver that cannot run its compiler gives the same status, but no complaint.
  const bool has_complaint = log.find("error") != std::string::npos || log.find("Error") != std::string::npos;
  if (source != nullptr && status == CL_BUILD_PROGRAM_FAILURE && has_complaint) throw SourceError(message);
  throw std::runtime_error(message);
}

Owned<cl_program> program_of_binary(cl_context context, cl_device_id device, const std::string& binary,
                                    const std::string& name) {
  constexpr std::size_t kLeastBytes = 64;  // drivers read a header without looking at the length
  cl_int status = CL_INVALID_BINARY;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      size < kLeastBytes ? nullptr : clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &status),
      clReleaseProgram);
  check_opencl(status, fmt::format("clCreateProgramWithBinary({})", name));
  return program;
}

// Returns the program's binary, or nothing for a program of several devices, as in unified memory, where only one has a
// binary.
std::string binary_of(cl_program program) {
  cl_uint devices = 0;
  check_opencl(clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof devices, &devices, nullptr),
               "clGetProgramInfo");
  std::size_t size = 0;
  if (devices != 1 || clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
    return "";
  std::string binary(size, '\0');
  char* bytes = binary.data();
  return clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr) == CL_SUCCESS
             ? binary
             : "";
}

// Writes the file whole or not at all, since ranks share the directory. The directory may be read-only, which is no
// error.
void leave_file(const std::string& path, const std::string& bytes) {
  if (bytes.empty()) return;
  const std::string partial = fmt::format("{}.{}-{}", path, gethostid(), gettid());
  std::ofstream file(partial, std::ios::binary);
  file << bytes;
  file.close();
  if (!file || std::rename(partial.c_str(), path.c_str()) != 0) std::remove(partial.c_str());
}

// PoCL has separate machine code for grids of at least this many threads.
constexpr std::size_t kLargeGridThreads = 65535;

bool is_large_grid(Grid grid) { return grid.groups * grid.group_size >= kLargeGridThreads; }

// Returns the kernel's source, changed so that a launch of two dimensions returns at once. yoke's own have one. The
// hint means nothing to PoCL, and lets has_empty_launch() see that the change is in the function that was compiled.
std::string with_empty_launch(std::string text, const std::string& name) {
  const std::string_view before_name = "YOKE_KERNEL void ";
  const std::size_t start = text.find(fmt::format("{}{}(", before_name, name));
  const std::size_t body = text.find_first_of("{;#", start);
  if (body == std::string::npos || text[body] != '{') return text;
  // A brace in a comment is not the body's.
  const std::string_view head(&text[start], body - start);
  const std::size_t last_line = head.rfind('\n') + 1;  // 0 if there is only one
  if (head.find("/*") != std::string_view::npos || head.find("//", last_line) != std::string_view::npos) return text;
  text.insert(body + 1, " if (get_work_dim() == 2) return;");
  return text.insert(start + before_name.size(), "__attribute__((work_group_size_hint(7, 5, 3))) ");
}

bool has_empty_launch(cl_kernel function) {
  std::string attributes = query_text(clGetKernelInfo, function, CL_KERNEL_ATTRIBUTES);
  std::erase(attributes, ' ');
  return attributes.find("work_group_size_hint(7,5,3)") != std::string::npos;
}

Owned<cl_program> program_of_source(cl_context context, cl_device_id device, const Kernel& kernel) {
  const SourceMap source(kernel.text, kernel.source_offset);
  const auto build = [&](const std::string& text) {
    cl_int status = CL_SUCCESS;
    const char* start = text.c_str();
    Owned<cl_program> program(clCreateProgramWithSource(context, 1, &start, nullptr, &status), clReleaseProgram);
    check_opencl(status, "clCreateProgramWithSource");
    return built(std::move(program), device, kernel, &source);
  };
  if (!compiles_at_launch(device)) return build(source.text());
  try {
    return build(with_empty_launch(source.text(), kernel.name));
  } catch (const SourceError&) {
    return build(source.text());  // whose errors have the user's own columns
  }
}

Owned<cl_program> opencl_program(cl_context context, cl_device_id device, const Kernel& kernel) {
  if (kernel.is_binary) return built(program_of_binary(context, device, kernel.text, kernel.name), device, kernel);
  std::string stem;
  if (const std::string directory = kernel_directory(); !directory.empty()) {
    const std::string model = query_text(clGetDeviceInfo, device, CL_DEVICE_NAME);
    stem = fmt::format("{}/{}-{}", directory, kernel.name, digest(kernel.digest + model).substr(0, 16));
    for (const std::string& path : {stem + ".aocx", stem + ".bin"}) {
      if (const auto binary = read_file(path))
        return built(program_of_binary(context, device, *binary, path), device, kernel);
    }
    std::error_code ignored;
    std::filesystem::create_directories(directory, ignored);
    leave_file(stem + ".cl", kernel.text);
  }
  if (device_property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == 0) {
    throw std::runtime_error(fmt::format("the device has no compiler; compile {0}.cl to {0}.aocx or {0}.bin", stem));
  }

  Owned<cl_program> program = program_of_source(context, device, kernel);
  if (!stem.empty()) leave_file(stem + ".bin", binary_of(program.get()));
  return program;
}

}  // namespace

std::string kernel_directory() {
  const char* directory = std::getenv("YOKE_KERNEL_DIR");
  return directory != nullptr ? directory : "";
}

bool compiles_at_launch(cl_device_id device) {
  cl_platform_id platform = nullptr;
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), static_cast<void*>(&platform), nullptr);
  return query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language";
}

std::string launch_variant(Grid grid) {
  return fmt::format(" {} {}", grid.group_size, is_large_grid(grid) ? "large" : "small");
}

Owned<cl_kernel> OpenClProgram::make_kernel() {
  const std::scoped_lock lock(mutex_);
  if (!program_) program_ = building_kernel([&] { return opencl_program(context_.get(), device_, kernel_); });
  cl_int status = CL_SUCCESS;
  Owned<cl_kernel> function(clCreateKernel(program_.get(), kernel_.name.c_str(), &status), clReleaseKernel);
  check_opencl(status, "clCreateKernel(" + kernel_.name + ")");
  return function;
}

void OpenClProgram::warm_up(cl_kernel function, Grid grid, std::span<const std::size_t> argument_bytes) const {
  if (grid.group_size == 0 || !has_empty_launch(function)) return;
  for (cl_uint i = 0; i < argument_bytes.size(); ++i) {
    const std::vector<char> zeros(argument_bytes[i]);  // which for a buffer is a null one
    if (clSetKernelArg(function, i, zeros.size(), zeros.data()) != CL_SUCCESS) return;
  }
  const Owned<cl_command_queue> queue(clCreateCommandQueue(context_.get(), device_, 0, nullptr), clReleaseCommandQueue);
  if (!queue) return;
  const std::array<std::size_t, 2> group{grid.group_size, 1};
  const std::array<std::size_t, 2> threads{round_up(is_large_grid(grid) ? kLargeGridThreads : 1, grid.group_size), 1};
  clEnqueueNDRangeKernel(queue.get(), function, 2, nullptr, threads.data(), group.data(), 0, nullptr, nullptr);
  clFinish(queue.get());
}

}  // namespace yoke::detail
