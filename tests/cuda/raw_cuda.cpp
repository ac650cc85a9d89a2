#include "yoke/tests/cuda/raw_cuda.hpp"

namespace yoke::test {

const detail::SharedLibrary& driver_library() {
  static const detail::SharedLibrary library({"libcuda.so.1"});
  return library;
}

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void must(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  CU(cuGetErrorString)(status, &text);
  throw std::runtime_error(text != nullptr ? text : "unknown CUDA error");
}

std::shared_ptr<std::uint64_t> device_words(std::size_t count) {
  void* address = nullptr;
  must(cudaMalloc(&address, count * sizeof(std::uint64_t)));
  return {static_cast<std::uint64_t*>(address), cudaFree};
}

Words download(const std::uint64_t* address, std::size_t count) {
  Words words(count);
  must(cudaMemcpy(words.data(), address, count * sizeof(std::uint64_t), cudaMemcpyDeviceToHost));
  return words;
}

std::string ptx_around(const std::string& statements, const std::string& outside) {
  return ".version 7.0\n.target sm_75\n.address_size 64\n" + outside + R"(
.visible .entry k(.param .u64 data) {
  .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t; .reg .b64 %d<16>, %data, %mine;
  ld.param.u64 %data, [data]; cvta.to.global.u64 %data, %data;
  mov.u32 %t, %tid.x; mad.wide.u32 %mine, %t, 8, %data;
)" + statements +
         "\nret;\n}\n";
}

PtxKernel::PtxKernel(const std::string& text) {
  must(cudaFree(nullptr));  // which gives the thread a context
  CUmodule module = nullptr;
  must(CU(cuModuleLoadData)(&module, text.c_str()));
  module_.reset(module, CU(cuModuleUnload));
  must(CU(cuModuleGetFunction)(&function_, module, "k"));
}

CUresult PtxKernel::launch(void* data, Geometry geometry, cudaStream_t stream) const {
  void* argument = static_cast<void*>(&data);
  return CU(cuLaunchKernel)(function_, geometry.blocks, 1, 1, geometry.threads, 1, 1, geometry.dynamic_shared, stream,
                            &argument, nullptr);
}

Words PtxKernel::run(const Words& data, Geometry geometry) const {
  const auto memory = device_words(data.size());
  must(cudaMemcpy(memory.get(), data.data(), data.size() * sizeof(std::uint64_t), cudaMemcpyHostToDevice));
  must(launch(memory.get(), geometry));
  const cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) cudaDeviceReset();
  must(status);
  return download(memory.get(), data.size());
}

}  // namespace yoke::test
