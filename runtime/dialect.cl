// The dialect that lets one kernel source compile as OpenCL C 1.2 and as CUDA. It is put before every Kernel.
//
// A team is a run of `size` neighbouring threads of a group (a power of two, at most 32) that exchange values. CUDA
// does that in registers and OpenCL through local memory, so every thread of the group must make the same team calls.
// A kernel declares YOKE_TEAM_MEMORY(team, group size), and passes `team` on as a yoke_team.
//
// YOKE_GROUP_BOUNDS(size, resident), before a kernel's name, fixes its group size. On CUDA it also limits the registers
// so that `resident` groups fit a multiprocessor.

#ifdef __OPENCL_VERSION__

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

typedef uchar yoke_u8;
typedef ushort yoke_u16;
typedef uint yoke_u32;
typedef int yoke_i32;
typedef ulong yoke_u64;
typedef long yoke_i64;

#define YOKE_KERNEL __kernel
#define YOKE_GROUP_BOUNDS(size, resident) __attribute__((reqd_work_group_size(size, 1, 1)))
// Always inlined: PoCL lets all groups share a local array whose address the optimiser has moved into a helper.
#define YOKE_FUNCTION static inline __attribute__((always_inline))
#define YOKE_GLOBAL __global
#define YOKE_LOCAL __local
#define YOKE_LOCAL_ARRAY __local

#define yoke_global_id() ((yoke_u64)get_global_id(0))
#define yoke_global_size() ((yoke_u64)get_global_size(0))
#define yoke_local_id() ((yoke_u32)get_local_id(0))
#define yoke_group_id() ((yoke_u64)get_group_id(0))
#define yoke_group_size() ((yoke_u32)get_local_size(0))
#define yoke_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define yoke_atomic_add(address, value) atomic_add(address, value)
#define yoke_mul_hi64(a, b) mul_hi((yoke_u64)(a), (yoke_u64)(b))
#define yoke_float_bits(value) as_uint(value)
#define yoke_bits_float(bits) as_float(bits)

// The value, with all that the optimiser knew about it forgotten.
YOKE_FUNCTION yoke_u32 yoke_opaque(yoke_u32 value) {
  volatile yoke_u32 hidden = value;
  return hidden;
}

typedef __local yoke_u32* yoke_team;
#define YOKE_TEAM_MEMORY(name, group_size) __local yoke_u32 name[group_size]

// The value that the team's thread `member` passed.
YOKE_FUNCTION yoke_u32 yoke_team_read(yoke_team team, yoke_u32 size, yoke_u32 value, yoke_u32 member) {
  barrier(CLK_LOCAL_MEM_FENCE);
  team[yoke_local_id()] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return team[(yoke_local_id() & ~(size - 1)) + (member & (size - 1))];
}

// Bit i is the flag, 0 or 1, that the team's thread i passed.
YOKE_FUNCTION yoke_u32 yoke_team_flags(yoke_team team, yoke_u32 size, yoke_u32 flag) {
  barrier(CLK_LOCAL_MEM_FENCE);
  team[yoke_local_id()] = flag;
  barrier(CLK_LOCAL_MEM_FENCE);
  yoke_u32 flags = 0;
  for (yoke_u32 i = 0; i < size; ++i) flags |= team[(yoke_local_id() & ~(size - 1)) + i] << i;
  return flags;
}

#else  // CUDA, where a group that uses teams is a whole number of warps

typedef unsigned char yoke_u8;
typedef unsigned short yoke_u16;
typedef unsigned int yoke_u32;
typedef int yoke_i32;
typedef unsigned long long yoke_u64;
typedef long long yoke_i64;

#define YOKE_KERNEL extern "C" __global__
#define YOKE_GROUP_BOUNDS(size, resident) __launch_bounds__(size, resident)
#define YOKE_FUNCTION static __device__ __forceinline__
#define YOKE_GLOBAL
#define YOKE_LOCAL
#define YOKE_LOCAL_ARRAY __shared__

#define yoke_global_id() ((yoke_u64)blockIdx.x * blockDim.x + threadIdx.x)
#define yoke_global_size() ((yoke_u64)gridDim.x * blockDim.x)
#define yoke_local_id() ((yoke_u32)threadIdx.x)
#define yoke_group_id() ((yoke_u64)blockIdx.x)
#define yoke_group_size() ((yoke_u32)blockDim.x)
#define yoke_barrier() __syncthreads()
#define yoke_atomic_add(address, value) atomicAdd(address, value)
#define yoke_mul_hi64(a, b) __umul64hi(a, b)
#define yoke_float_bits(value) __float_as_uint(value)
#define yoke_bits_float(bits) __uint_as_float(bits)
// The value that the thread `distance` lanes further on in the warp passed, or the caller's own if there is no such
// lane. The whole warp must call it, with one distance from -31 to 31. OpenCL 1.2 has nothing like it.
#define yoke_shuffle(value, distance) \
  ((distance) < 0 ? __shfl_up_sync(0xffffffffu, value, 0u - (distance)) : __shfl_down_sync(0xffffffffu, value, 0u + (distance)))

YOKE_FUNCTION yoke_u32 yoke_opaque(yoke_u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

typedef int yoke_team;
#define YOKE_TEAM_MEMORY(name, group_size) const yoke_team name = 0

YOKE_FUNCTION yoke_u32 yoke_team_read(yoke_team, yoke_u32 size, yoke_u32 value, yoke_u32 member) {
  return __shfl_sync(0xffffffffu, value, member & (size - 1), size);
}

YOKE_FUNCTION yoke_u32 yoke_team_flags(yoke_team, yoke_u32 size, yoke_u32 flag) {
  return (__ballot_sync(0xffffffffu, flag) >> (threadIdx.x & 31 & ~(size - 1))) & (0xffffffffu >> (32 - size));
}

#endif

#define yoke_abs(value) ((yoke_i32)abs((yoke_i32)(value)))
#define yoke_mul_wide(a, b) ((yoke_u64)(yoke_u32)(a) * (yoke_u32)(b))
