# The changes that scripts/starpu makes to StarPU's source. yoke also works with an unchanged StarPU, less well.

# CUDA 13 removed cudaDeviceProp::computeMode; the attribute exists in every version.
s/if (props\[devid\]\.computeMode ==/int mode = 0; cudaDeviceGetAttribute(\&mode, cudaDevAttrComputeMode, devid); if (mode ==/

# StarPU takes OpenCL device N to be CUDA device N, and drops it. yoke tells devices apart by UUID instead.
/_starpu_devices_gpu_clear(config, STARPU_OPENCL_WORKER);/d

# A kernel's fault would abort. Left pending, it is found and reported by yoke's driver.
/STARPU_ASSERT_MSG(cures == cudaErrorNotReady, "CUDA error on task/d

# Measuring the bus opens every device, chosen or not, aborts on a busy one, and resets the program's CUDA contexts.
# yoke places tasks itself, so nominal figures do: 10 GB/s and 10 us (in us a byte, and us).
/^static void measure_bandwidth_between_host_and_dev_on_numa_with_/{
  n
  s/$/ dev_timing_per_cpu->timing_htod = dev_timing_per_cpu->timing_dtoh = 1e-4; dev_timing_per_cpu->latency_htod = dev_timing_per_cpu->latency_dtoh = 10; return;/
}
/^static void measure_bandwidth_between_dev_and_dev_cuda/{
  n
  s/$/ *timingr = 1e-4; *latencyr = 10; return;/
}
/^static void measure_bandwidth_latency_between_numa/{
  n
  s/$/ *timing_nton = 1e-4; *latency_nton = 1; return;/
}
