/* elmgen runtime: float kernels and input stages for AVX2 and 64-bit NEON, where the compiler has them
 * enabled. You may ship this file under any terms.
 *
 * wide: eight rows by one input. dot: one row by eight inputs, each with a sum of its own.
 *
 * The functions named *_run handle the leading inputs that need no special care, eight at a time, and
 * return how many those were. The caller's scalar loop takes the rest. */
#ifndef ELMGEN_SIMD_REAL_H
#define ELMGEN_SIMD_REAL_H

#include "elmgen_scalar_real.h"

#if defined(__AVR__)
#error "this build keeps its tables in RAM; generate again with --target atmega328p"
#endif

#if defined(__GNUC__) && defined(__AVX2__)
#define ELMGEN_VECTOR_BYTES 32
#define ELMGEN_BOTH(action) action(0)
#elif defined(__GNUC__) && (defined(__x86_64__) || (defined(__aarch64__) && defined(__ARM_NEON)))
#define ELMGEN_VECTOR_BYTES 16
#define ELMGEN_BOTH(action) action(0) action(1)
#endif

ELMGEN_BEGIN_REAL

#if defined(ELMGEN_VECTOR_BYTES)
#define ELMGEN_LANES (ELMGEN_VECTOR_BYTES / 4)
#define ELMGEN_VECTOR(type, name, bytes) \
    typedef type name __attribute__((vector_size(bytes), aligned(1), may_alias))
ELMGEN_VECTOR(float, elmgen_floats, ELMGEN_VECTOR_BYTES);
ELMGEN_VECTOR(int32_t, elmgen_ints, ELMGEN_VECTOR_BYTES);
ELMGEN_VECTOR(uint32_t, elmgen_words, ELMGEN_VECTOR_BYTES);
ELMGEN_VECTOR(uint64_t, elmgen_longs, ELMGEN_VECTOR_BYTES);
ELMGEN_VECTOR(int16_t, elmgen_narrowed, ELMGEN_VECTOR_BYTES / 2);
ELMGEN_VECTOR(uint16_t, elmgen_shorts, 16);

typedef struct {
    elmgen_floats part[8 / ELMGEN_LANES];
} elmgen_wide_sums;

#define ELMGEN_AT(p) (*(const elmgen_floats *)(const void *)(p))
#define ELMGEN_PART(p, k) ELMGEN_AT((p) + (k) * ELMGEN_LANES)
#define ELMGEN_PLACE(p, k) (*(elmgen_floats *)(void *)((p) + (k) * ELMGEN_LANES))

ELMGEN_INLINE elmgen_floats elmgen_rounded(elmgen_floats v)
{
    ELMGEN_ROUND(v);
    return v;
}

ELMGEN_INLINE int elmgen_any(elmgen_words v)
{
#if defined(__AVX2__)
    typedef long long elmgen_tested __attribute__((vector_size(32)));
    return !__builtin_ia32_ptestz256((elmgen_tested)v, (elmgen_tested)v);
#else
    return (((elmgen_longs)v)[0] | ((elmgen_longs)v)[1]) != 0;
#endif
}

ELMGEN_INLINE elmgen_floats elmgen_scaled(const float *x, const float *shift, const float *gain)
{
    return elmgen_rounded(elmgen_rounded(ELMGEN_AT(x) + ELMGEN_AT(shift)) * ELMGEN_AT(gain));
}

ELMGEN_INLINE size_t elmgen_normalize_run(const float *x, const float *shift, const float *gain, size_t n,
                                          float *y)
{
    size_t i = 0;
    for (; i + ELMGEN_LANES <= n; i += ELMGEN_LANES) {
        const elmgen_floats v = elmgen_scaled(x + i, shift + i, gain + i);
        if (ELMGEN_RARELY(elmgen_any((elmgen_words)v & ELMGEN_TWO))) {
            break;
        }
        ELMGEN_PLACE(y + i, 0) = v;
    }
    return i;
}

ELMGEN_INLINE size_t elmgen_quantize_run(const float *x, const float *shift, const float *gain, size_t n,
                                         float limit, int16_t *q)
{
    size_t i = 0;
    for (; i + ELMGEN_LANES <= n; i += ELMGEN_LANES) {
        const elmgen_floats v = elmgen_rounded(elmgen_scaled(x + i, shift + i, gain + i) + 0.5f);
        if (ELMGEN_RARELY(elmgen_any((elmgen_words)((elmgen_words)v >= elmgen_bits_of(limit))))) {
            break;
        }
        *(elmgen_narrowed *)(void *)(q + i) =
            __builtin_convertvector(__builtin_convertvector(v, elmgen_ints), elmgen_narrowed);
    }
    return i;
}

ELMGEN_INLINE size_t elmgen_clamp_run(const void *q, size_t n, uint16_t top, uint16_t *y)
{
    typedef uint64_t elmgen_halves_of __attribute__((vector_size(16)));
    size_t i = 0;
    for (; i + 8 <= n; i += 8) {
        const elmgen_shorts v = ((const elmgen_shorts *)q)[i / 8];
        const elmgen_halves_of over = (elmgen_halves_of)(v & (uint16_t)~top);
        if (ELMGEN_RARELY(over[0] | over[1])) {
            break;
        }
        *(elmgen_shorts *)(void *)(y + i) = v;
    }
    return i;
}

#define ELMGEN_PLUS(sum, product) (sum) = elmgen_rounded((sum) + elmgen_rounded(product));
#define ELMGEN_RELU_PART(k) \
    ELMGEN_PLACE(to, k) = (elmgen_floats)((elmgen_ints)sums->part[k] & ((elmgen_ints)sums->part[k] > 0));

#else
#define ELMGEN_BOTH(action) for (int part = 0; part < 8; part++) { action(part) }

typedef struct {
    float part[8];
} elmgen_wide_sums;

#define ELMGEN_PART(p, k) (p)[k]
#define ELMGEN_PLACE(p, k) (p)[k]
#define ELMGEN_PLUS(sum, product) { float v = (product); ELMGEN_ROUND(v); (sum) = elmgen_add(sum, v); }
#define ELMGEN_RELU_PART(k) to[k] = elmgen_relu(sums->part[k]);
#define elmgen_normalize_run(x, shift, gain, n, y) 0
#define elmgen_quantize_run(x, shift, gain, n, limit, q) 0
#define elmgen_clamp_run(q, n, top, y) 0
#endif

typedef elmgen_wide_sums elmgen_dot_sums;
typedef float elmgen_wide_x;
typedef const float *elmgen_wide_w, *elmgen_dot_x, *elmgen_dot_w;

#define ELMGEN_LOAD_PART(k) sums->part[k] = ELMGEN_PART(from, k);
#define ELMGEN_STORE_PART(k) ELMGEN_PLACE(to, k) = sums->part[k];
#define ELMGEN_WIDE_PART(k) ELMGEN_PLUS(sums->part[k], ELMGEN_PART(w, k) * x)
#define ELMGEN_DOT_PART(k) ELMGEN_PLUS(sums->part[k], ELMGEN_PART(w, k) * ELMGEN_PART(x, k))

ELMGEN_INLINE void elmgen_wide_load(elmgen_wide_sums *sums, const float *from) { ELMGEN_BOTH(ELMGEN_LOAD_PART) }
ELMGEN_INLINE void elmgen_wide_store(float *to, const elmgen_wide_sums *sums) { ELMGEN_BOTH(ELMGEN_STORE_PART) }
ELMGEN_INLINE void elmgen_wide_relu(float *to, const elmgen_wide_sums *sums) { ELMGEN_BOTH(ELMGEN_RELU_PART) }

ELMGEN_INLINE void elmgen_wide_mac(elmgen_wide_sums *sums, const float *w, float x)
{
    ELMGEN_BOTH(ELMGEN_WIDE_PART)
}

ELMGEN_INLINE void elmgen_dot_mac(elmgen_wide_sums *sums, const float *w, const float *x)
{
    ELMGEN_BOTH(ELMGEN_DOT_PART)
}

#define elmgen_wide_input elmgen_real1_input
#define elmgen_wide_weights elmgen_lanes_weights
#define elmgen_dot_load elmgen_wide_load
#define elmgen_dot_store elmgen_wide_store
#define elmgen_dot_input elmgen_lanes_input
#define elmgen_dot_weights elmgen_lanes_weights

ELMGEN_END_REAL

#endif
