// This text follows the dialect in a YOKE_GROUP_KERNEL. runtime/group_kernel.hpp has the same functions for the host,
// and says what each does. A group has YOKE_GROUP_THREADS threads. A single one needs no barrier, and no atomic for its
// own memory.

#ifdef __OPENCL_VERSION__
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#define yoke_global_min(address, value) atomic_min(address, value)
#define yoke_global_min64(address, value) atom_min(address, value)
#define yoke_double_bits(value) as_ulong(value)
#define yoke_bits_double(bits) as_double(bits)
#else
#define yoke_global_min(address, value) atomicMin(address, value)
#define yoke_global_min64(address, value) atomicMin(address, value)
#define yoke_double_bits(value) ((yoke_u64)__double_as_longlong(value))
#define yoke_bits_double(bits) __longlong_as_double((yoke_i64)(bits))
#endif
#define yoke_global_add(address, value) yoke_atomic_add(address, value)

#if YOKE_GROUP_THREADS == 1
#define yoke_thread() 0u
#define yoke_threads() 1u
#define yoke_sync()
#define yoke_group_add(address, value) ((*(address) += (value)) - (value))
#else
#define yoke_thread() (yoke_local_id() % yoke_threads())  // The remainder only tells the compiler the range.
#define yoke_threads() ((yoke_u32)YOKE_GROUP_THREADS)
#define yoke_sync() yoke_barrier()
#define yoke_group_add(address, value) yoke_atomic_add(address, value)
#endif

#define YOKE_EACH(k, count) for (yoke_u64 k = yoke_thread(), k##_end = (count); k < k##_end; k += yoke_threads())

typedef struct {
  yoke_u32 step, part, parts;
} yoke_share;

// A device divides slowly, and most items are whole.
YOKE_FUNCTION yoke_u64 yoke_part_begin(yoke_share share, yoke_u64 count) {
  return share.parts == 1 ? 0 : count * share.part / share.parts;
}
YOKE_FUNCTION yoke_u64 yoke_part_end(yoke_share share, yoke_u64 count) {
  return share.parts == 1 ? count : count * (share.part + 1) / share.parts;
}

#define YOKE_ALL_OF_PART(k, share, count) \
  for (yoke_u64 k = yoke_part_begin(share, count), k##_end = yoke_part_end(share, count); k < k##_end; ++k)
#define YOKE_EACH_OF_PART(k, share, count)                                                                           \
  for (yoke_u64 k = yoke_part_begin(share, count) + yoke_thread(), k##_end = yoke_part_end(share, count); k < k##_end; \
       k += yoke_threads())

YOKE_FUNCTION yoke_u64 yoke_least(yoke_u64 a, yoke_u64 b) { return a < b ? a : b; }

YOKE_FUNCTION yoke_u32 yoke_group_sum(YOKE_LOCAL yoke_u32* word, yoke_u32 value) {
  yoke_sync();
  if (yoke_thread() == 0) *word = 0;
  yoke_sync();
  (void)yoke_group_add(word, value);
  yoke_sync();
  return *word;
}

YOKE_FUNCTION yoke_u32 yoke_sum_before(YOKE_LOCAL yoke_u32* words, yoke_u32 value) {
  yoke_sync();
  words[yoke_thread()] = value;
  yoke_sync();
  yoke_u32 sum = 0;
  for (yoke_u32 k = 0; k < yoke_thread(); ++k) sum += words[k];
  return sum;
}

// The copy goes from the end, four elements a thread at a time. Each pass stores only over elements that it or an
// earlier pass has loaded.
YOKE_FUNCTION void yoke_move_up(YOKE_GLOBAL yoke_u64* to, YOKE_GLOBAL const yoke_u64* from, yoke_u64 count) {
  const yoke_i64 stride = yoke_threads();
  yoke_i64 end = (yoke_i64)count;
  for (; end >= 4 * stride; end -= 4 * stride) {
    const yoke_i64 k = end - 4 * stride + yoke_thread();
    const yoke_u64 a = from[k], b = from[k + stride], c = from[k + 2 * stride], d = from[k + 3 * stride];
    yoke_sync();
    to[k] = a;
    to[k + stride] = b;
    to[k + 2 * stride] = c;
    to[k + 3 * stride] = d;
  }
  for (; end > 0; end -= stride) {
    const yoke_i64 k = end - stride + yoke_thread();
    const yoke_u64 value = k >= 0 ? from[k] : 0;
    yoke_sync();
    if (k >= 0) to[k] = value;
  }
  yoke_sync();
}
