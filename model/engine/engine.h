/* What the vector code of the fast engine shares. An entry point has a variant for each instruction
 * set, and engine/__init__.py calls the best that the processor has. */
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define TARGET_portable
#ifdef __x86_64__
#include <immintrin.h>
#define TARGET_avx2 __attribute__((target("avx2")))
#define TARGET_avx512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#endif
