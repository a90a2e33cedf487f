/* elmgen runtime: fixed-point kernels for AVX2 and 64-bit NEON, where the compiler has them enabled.
 * You may ship this file under any terms.
 *
 * A micro-tile is sixteen weights whose products are summed in pairs, into eight lanes.
 * wide8 and wide16: eight rows by two inputs. dot16: one row by sixteen inputs. */
#ifndef ELMGEN_SIMD_H
#define ELMGEN_SIMD_H

#include "elmgen.h"

#if defined(__AVR__)
#error "this build keeps its tables in RAM; generate again with --target atmega328p"
#endif

#if defined(__GNUC__) && defined(__AVX2__)
#include <immintrin.h>

typedef __m256i elmgen_wide16_sums, elmgen_sixteen;

#define elmgen_sixteen_at(p) _mm256_loadu_si256((const __m256i *)(const void *)(p))
#define elmgen_sixteen_bytes(p) _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(const void *)(p)))
#define elmgen_wide16_zero(sums) (*(sums) = _mm256_setzero_si256())
#define elmgen_wide16_load(sums, from) (*(sums) = elmgen_sixteen_at(from))
#define elmgen_wide16_store(to, sums) _mm256_storeu_si256((__m256i *)(void *)(to), *(sums))

ELMGEN_INLINE __m256i elmgen_repeat_pair(const uint16_t *x)
{
    int32_t two;
    __builtin_memcpy(&two, x, 4);
    return _mm256_set1_epi32(two);
}

ELMGEN_INLINE void elmgen_wide16_mac(__m256i *sums, __m256i w, __m256i x)
{
    *sums = _mm256_add_epi32(*sums, _mm256_madd_epi16(w, x));
    __asm__("" : "+x"(*sums)); /* or the additions are reordered until the registers spill */
}

ELMGEN_INLINE void elmgen_wide16_relu(uint16_t *to, const __m256i *sums, int shift)
{
    const __m256i v = _mm256_srai_epi32(*sums, shift);
    _mm_storeu_si128((__m128i *)(void *)to,
                     _mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}

ELMGEN_INLINE void elmgen_dot16_store(int32_t *to, const __m256i *sums)
{
    __m128i v = _mm_add_epi32(_mm256_castsi256_si128(*sums), _mm256_extracti128_si256(*sums, 1));
    v = _mm_add_epi32(v, _mm_unpackhi_epi64(v, v));
    *to = _mm_cvtsi128_si32(_mm_add_epi32(v, _mm_srli_epi64(v, 32)));
}

#elif defined(__GNUC__) && defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#include <arm_neon.h>

/* NEON has no pairwise multiply, so the two inputs of a row keep a lane each until the end. */
typedef struct {
    int32x4_t a, b, c, d;
} elmgen_wide16_sums;
typedef struct {
    int16x8_t low, high;
} elmgen_sixteen;

ELMGEN_INLINE elmgen_sixteen elmgen_halves(int16x8_t low, int16x8_t high)
{
    const elmgen_sixteen both = {low, high};
    return both;
}

#define elmgen_sixteen_at(p) elmgen_halves(vld1q_s16((const int16_t *)(p)), vld1q_s16((const int16_t *)(p) + 8))
#define elmgen_wide16_zero(sums) ((sums)->a = (sums)->b = (sums)->c = (sums)->d = vdupq_n_s32(0))

ELMGEN_INLINE elmgen_sixteen elmgen_sixteen_bytes(const int8_t *p)
{
    const int8x16_t v = vld1q_s8(p);
    return elmgen_halves(vmovl_s8(vget_low_s8(v)), vmovl_high_s8(v));
}

ELMGEN_INLINE elmgen_sixteen elmgen_repeat_pair(const uint16_t *x)
{
    int32_t two;
    __builtin_memcpy(&two, x, 4);
    return elmgen_halves(vreinterpretq_s16_s32(vdupq_n_s32(two)), vreinterpretq_s16_s32(vdupq_n_s32(two)));
}

ELMGEN_INLINE void elmgen_wide16_load(elmgen_wide16_sums *sums, const int32_t *from)
{
    const int32x4_t low = vld1q_s32(from), high = vld1q_s32(from + 4), zero = vdupq_n_s32(0);
    sums->a = vzip1q_s32(low, zero);
    sums->b = vzip2q_s32(low, zero);
    sums->c = vzip1q_s32(high, zero);
    sums->d = vzip2q_s32(high, zero);
}

ELMGEN_INLINE void elmgen_wide16_mac(elmgen_wide16_sums *sums, elmgen_sixteen w, elmgen_sixteen x)
{
    sums->a = vmlal_s16(sums->a, vget_low_s16(w.low), vget_low_s16(x.low));
    sums->b = vmlal_high_s16(sums->b, w.low, x.low);
    sums->c = vmlal_s16(sums->c, vget_low_s16(w.high), vget_low_s16(x.high));
    sums->d = vmlal_high_s16(sums->d, w.high, x.high);
}

ELMGEN_INLINE void elmgen_wide16_store(int32_t *to, const elmgen_wide16_sums *sums)
{
    vst1q_s32(to, vpaddq_s32(sums->a, sums->b));
    vst1q_s32(to + 4, vpaddq_s32(sums->c, sums->d));
}

#define elmgen_wide16_relu(to, sums, shift) \
    vst1q_u16(to, vcombine_u16(vqmovun_s32(vshrq_n_s32(vpaddq_s32((sums)->a, (sums)->b), shift)), \
                               vqmovun_s32(vshrq_n_s32(vpaddq_s32((sums)->c, (sums)->d), shift))))

ELMGEN_INLINE void elmgen_dot16_store(int32_t *to, const elmgen_wide16_sums *sums)
{
    *to = vaddvq_s32(vaddq_s32(vaddq_s32(sums->a, sums->b), vaddq_s32(sums->c, sums->d)));
}

#else

typedef struct {
    int32_t lane[8];
} elmgen_wide16_sums;
typedef struct {
    int16_t lane[16];
} elmgen_sixteen;

#define ELMGEN_EACH_LANE(count) for (int k = 0; k < (count); k++)
#define ELMGEN_SIXTEEN(name, type, value) \
    ELMGEN_INLINE elmgen_sixteen name(const type *p) \
    { \
        elmgen_sixteen v; \
        ELMGEN_EACH_LANE(16) v.lane[k] = (int16_t)(value); \
        return v; \
    }

ELMGEN_SIXTEEN(elmgen_sixteen_words, int16_t, p[k])
ELMGEN_SIXTEEN(elmgen_sixteen_bytes, int8_t, p[k])
ELMGEN_SIXTEEN(elmgen_repeat_pair, uint16_t, p[k & 1])

#define elmgen_sixteen_at(p) elmgen_sixteen_words((const int16_t *)(p))
#define elmgen_wide16_zero(sums) ELMGEN_EACH_LANE(8) (sums)->lane[k] = 0
#define elmgen_wide16_load(sums, from) ELMGEN_EACH_LANE(8) (sums)->lane[k] = (from)[k]
#define elmgen_wide16_relu(to, sums, shift) ELMGEN_EACH_LANE(8) (to)[k] = (uint16_t)elmgen_positive((sums)->lane[k] >> (shift))

ELMGEN_INLINE void elmgen_wide16_mac(elmgen_wide16_sums *sums, elmgen_sixteen w, elmgen_sixteen x)
{
    ELMGEN_EACH_LANE(8) {
        sums->lane[k] += (int32_t)w.lane[2 * k] * x.lane[2 * k] + (int32_t)w.lane[2 * k + 1] * x.lane[2 * k + 1];
    }
}

ELMGEN_INLINE void elmgen_wide16_store(int32_t *to, const elmgen_wide16_sums *sums)
{
    ELMGEN_EACH_LANE(8) to[k] = sums->lane[k];
}

ELMGEN_INLINE void elmgen_dot16_store(int32_t *to, const elmgen_wide16_sums *sums)
{
    *to = 0;
    ELMGEN_EACH_LANE(8) *to += sums->lane[k];
}

#endif

typedef elmgen_wide16_sums elmgen_wide8_sums, elmgen_dot16_sums;
typedef elmgen_sixteen elmgen_wide16_x, elmgen_wide16_w, elmgen_wide8_x, elmgen_wide8_w;
typedef elmgen_sixteen elmgen_dot16_x, elmgen_dot16_w;

#define ELMGEN_READ_AND_ADVANCE(name, type, read, count) \
    ELMGEN_INLINE elmgen_sixteen name(const type **p) \
    { \
        *p += (count); \
        return read(*p - (count)); \
    }

ELMGEN_READ_AND_ADVANCE(elmgen_wide16_input, uint16_t, elmgen_repeat_pair, 2)
ELMGEN_READ_AND_ADVANCE(elmgen_dot16_input, uint16_t, elmgen_sixteen_at, 16)
ELMGEN_READ_AND_ADVANCE(elmgen_wide16_weights, int16_t, elmgen_sixteen_at, 16)
ELMGEN_READ_AND_ADVANCE(elmgen_wide8_weights, int8_t, elmgen_sixteen_bytes, 16)

#define elmgen_wide8_zero elmgen_wide16_zero
#define elmgen_wide8_load elmgen_wide16_load
#define elmgen_wide8_input elmgen_wide16_input
#define elmgen_wide8_mac elmgen_wide16_mac
#define elmgen_wide8_store elmgen_wide16_store
#define elmgen_wide8_relu elmgen_wide16_relu
#define elmgen_dot16_zero elmgen_wide16_zero
#define elmgen_dot16_weights elmgen_wide16_weights
#define elmgen_dot16_mac elmgen_wide16_mac

#endif
