/* elmgen runtime: window features in integers. You may ship this file under any terms.
 *
 * A duo is two 16-bit values: neighbouring samples, or the real and imaginary part of a point. The generator
 * scales each window so that no result here leaves 16 bits. On Arm's DSP extension a duo is one register;
 * the portable twin gives the same bits. */
#ifndef ELMGEN_WINDOW_H
#define ELMGEN_WINDOW_H

#include "elmgen.h"

#define ELMGEN_LOG_ONE ((int32_t)65536)

/* A function that a model may call many times, or never. */
#if defined(__GNUC__)
#define ELMGEN_SHARED static __attribute__((noinline, unused))
#else
#define ELMGEN_SHARED static inline
#endif

#if defined(ELMGEN_FULL_ARM) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) \
    && !defined(__ARM_BIG_ENDIAN)
#include "elmgen_window_dsp.h"
#else
typedef struct {
    int first, second;
} elmgen_duo;

ELMGEN_INLINE elmgen_duo elmgen_duo_of(int32_t first, int32_t second)
{
    elmgen_duo v;
    v.first = (int)first;
    v.second = (int)second;
    return v;
}

ELMGEN_INLINE int32_t elmgen_duo_first(elmgen_duo v) { return v.first; }
ELMGEN_INLINE int32_t elmgen_duo_second(elmgen_duo v) { return v.second; }
ELMGEN_INLINE elmgen_duo elmgen_duo_load(const int16_t *p) { return elmgen_duo_of(p[0], p[1]); }

ELMGEN_INLINE elmgen_duo elmgen_duo_constant(const int16_t *p)
{
    return elmgen_duo_of(ELMGEN_READ(int16_t, p[0]), ELMGEN_READ(int16_t, p[1]));
}

ELMGEN_INLINE void elmgen_duo_store(int16_t *p, elmgen_duo v)
{
    p[0] = (int16_t)v.first;
    p[1] = (int16_t)v.second;
}

#define ELMGEN_DUO(name, first, second) \
    ELMGEN_INLINE elmgen_duo elmgen_duo_##name(elmgen_duo a, elmgen_duo b) { return elmgen_duo_of(first, second); }
ELMGEN_DUO(add, a.first + b.first, a.second + b.second)
ELMGEN_DUO(sub, a.first - b.first, a.second - b.second)
ELMGEN_DUO(least, a.first < b.first ? a.first : b.first, a.second < b.second ? a.second : b.second)
ELMGEN_DUO(most, a.first > b.first ? a.first : b.first, a.second > b.second ? a.second : b.second)
ELMGEN_DUO(mix, a.first, b.second)
/* Each half times its own weight, of 15 fractional bits. */
ELMGEN_DUO(mul, ((int32_t)a.first * b.first + 16384) >> 15, ((int32_t)a.second * b.second + 16384) >> 15)
/* Half of a + b, a - b, a + i * b and a - i * b. */
ELMGEN_DUO(plus, ((int32_t)a.first + b.first) >> 1, ((int32_t)a.second + b.second) >> 1)
ELMGEN_DUO(minus, ((int32_t)a.first - b.first) >> 1, ((int32_t)a.second - b.second) >> 1)
ELMGEN_DUO(plus_i, ((int32_t)a.first - b.second) >> 1, ((int32_t)a.second + b.first) >> 1)
ELMGEN_DUO(minus_i, ((int32_t)a.first + b.second) >> 1, ((int32_t)a.second - b.first) >> 1)

ELMGEN_INLINE elmgen_duo elmgen_duo_swap(elmgen_duo v) { return elmgen_duo_of(v.second, v.first); }
ELMGEN_INLINE elmgen_duo elmgen_duo_half(elmgen_duo v) { return elmgen_duo_of(v.first >> 1, v.second >> 1); }

ELMGEN_INLINE elmgen_duo elmgen_duo_product(elmgen_duo v, elmgen_duo w, int shift)
{
    const int32_t half = (int32_t)1 << (shift - 1);
    return elmgen_duo_of(((int32_t)v.first * w.first - (int32_t)v.second * w.second + half) >> shift,
                         ((int32_t)v.first * w.second + (int32_t)v.second * w.first + half) >> shift);
}

/* The complex product with a twiddle of 15 fractional bits, and half of it. */
ELMGEN_DUO(times, elmgen_duo_product(a, b, 15).first, elmgen_duo_product(a, b, 15).second)
ELMGEN_DUO(turn, elmgen_duo_product(a, b, 16).first, elmgen_duo_product(a, b, 16).second)

/* (v * gain >> 16) + shift */
ELMGEN_INLINE elmgen_duo elmgen_duo_scale(elmgen_duo v, int32_t gain, int32_t shift)
{
    return elmgen_duo_of((v.first * gain >> 16) + shift, (v.second * gain >> 16) + shift);
}

/* Each value squared, without its lowest 14 bits. */
ELMGEN_INLINE elmgen_duo elmgen_duo_squares(elmgen_duo v)
{
    return elmgen_duo_of((int32_t)v.first * v.first >> 14, (int32_t)v.second * v.second >> 14);
}

ELMGEN_INLINE int32_t elmgen_duo_total(int32_t sum, elmgen_duo v) { return sum + v.first + v.second; }

ELMGEN_INLINE uint32_t elmgen_duo_power(elmgen_duo v)
{
    return (uint32_t)((int32_t)v.first * v.first + (int32_t)v.second * v.second);
}

ELMGEN_INLINE uint32_t elmgen_duo_add_power(uint32_t sum, elmgen_duo v) { return sum + elmgen_duo_power(v); }

ELMGEN_INLINE int64_t elmgen_duo_dot(int64_t sum, elmgen_duo a, elmgen_duo b)
{
    return sum + ((int32_t)a.first * b.first + (int32_t)a.second * b.second);
}

/* Counts the changes of sign from `before` through v, which becomes the next `before`.
 * The count is the sum of the two halves of `counts`. */
ELMGEN_INLINE uint32_t elmgen_duo_crossings(uint32_t counts, elmgen_duo *before, elmgen_duo v)
{
    counts += (uint32_t)(((before->second ^ v.first) < 0) + ((v.first ^ v.second) < 0));
    *before = v;
    return counts;
}
#endif

/* Of a value that is not zero. */
ELMGEN_INLINE int elmgen_leading_zeros(uint32_t v)
{
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__) || defined(__i386__))
    return __builtin_clz(v);
#else
    int zeros = 0;
    for (int step = 16; step; step >>= 1) {
        if (!(v >> (32 - step))) {
            v <<= step;
            zeros += step;
        }
    }
    return zeros;
#endif
}

/* log2(v) with 16 fractional bits, of which 13 are right. That of zero is -64. */
ELMGEN_SHARED int32_t elmgen_int_log2(uint32_t v)
{
    if (v) {
        const int zeros = elmgen_leading_zeros(v);
        const int32_t f = (int32_t)(v << zeros >> 16) - 32768;
        int32_t total = 1503 * f;
        total = ((total >> 15) - 6370) * f;
        total = ((total >> 15) + 13612) * f;
        total = ((total >> 15) - 23222) * f;
        total = ((total >> 15) + 47246) * f;
        return (31 - zeros) * ELMGEN_LOG_ONE + (total >> 14);
    }
    return -64 * ELMGEN_LOG_ONE;
}

/* The same for values below 2^48. */
ELMGEN_INLINE int32_t elmgen_wide_log2(int64_t v)
{
    return v >> 32 ? elmgen_int_log2((uint32_t)(v >> 16)) + 16 * ELMGEN_LOG_ONE : elmgen_int_log2((uint32_t)v);
}

/* The inverse, for results below 2^30. */
ELMGEN_SHARED int32_t elmgen_int_exp2(int32_t log)
{
    const int32_t f = (log & 65535) >> 1, whole = log >> 16;
    int32_t total = 442 * f;
    total = ((total >> 15) + 1706) * f;
    total = ((total >> 15) + 7910) * f;
    total = ((total >> 15) + 22709) * f;
    return whole < 0 ? 0 : (32768 + (total >> 15)) << 14 >> (whole < 29 ? 29 - whole : 0);
}

#endif
