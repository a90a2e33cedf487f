/* elmgen runtime: pair8 and pair16 on Arm's dual 16-bit multiply-accumulate (Cortex-M4, M7, M33).
 * You may ship this file under any terms. */
#ifndef ELMGEN_DSP_H
#define ELMGEN_DSP_H

#include "elmgen.h"

/* A model for another core, earlier in the same translation unit, may have settled on the portable pairs. */
#if defined(ELMGEN_FULL_ARM) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN) && !defined(ELMGEN_PAIRS_H)
#define ELMGEN_TUNED_PAIRS

typedef uint32_t elmgen_pair16_x, elmgen_pair16_w;

/* Volatile, so that the loads stay together: each one after the first then takes a single cycle. */
ELMGEN_INLINE uint32_t elmgen_pair16_input(const uint16_t **x)
{
    const uint32_t two = *(const volatile elmgen_word *)(const void *)*x;
    *x += 2;
    return two;
}

ELMGEN_INLINE uint32_t elmgen_pair16_weights(const int16_t **w)
{
    const uint32_t two = *(const volatile elmgen_word *)(const void *)*w;
    *w += 2;
    return two;
}

ELMGEN_INLINE void elmgen_pair16_mac(uint32_t *sum, uint32_t w, uint32_t x)
{
    __asm__ __volatile__("smlad %0, %1, %2, %0" : "+r"(*sum) : "r"(w), "r"(x));
}

ELMGEN_INLINE void elmgen_mac_both(uint32_t *both, uint32_t *low, uint32_t w, uint32_t x)
{
    elmgen_pair16_mac(both, w, x);
    __asm__ __volatile__("sxtb16 %0, %0" : "+r"(w));
    elmgen_pair16_mac(low, w, x);
}

/* Clamps two inputs to `bits` bits, and gives them as they were, one in each half of a word. */
#define ELMGEN_CLAMP_TWO(to, q, bits) __extension__({ \
    uint32_t elmgen_two, elmgen_inside; \
    __builtin_memcpy(&elmgen_two, q, 4); \
    __asm__("usat16 %0, %2, %1" : "=r"(elmgen_inside) : "r"(elmgen_two), "n"(bits)); \
    *(elmgen_word *)(void *)(to) = elmgen_inside; \
    elmgen_two; })
#else
#define ELMGEN_CLAMP_TWO(to, q, bits) \
    (ELMGEN_PUT(to, ELMGEN_CLAMP((q)[0], bits)), ELMGEN_PUT((to) + 1, ELMGEN_CLAMP((q)[1], bits)), \
     (uint16_t)((q)[0] | (q)[1]))
#endif

#include "elmgen_pairs.h"

#endif
