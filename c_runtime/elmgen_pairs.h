/* elmgen runtime: fixed-point kernels whose micro-tile is one 32-bit word of weights.
 * You may ship this file under any terms.
 *
 * pair16: one row by two inputs.
 *
 * pair8: two rows, a and b, by two inputs. Each int16 of the table holds 256 * a + b. Multiplying it as it
 * stands sums 256 * A + B; only its low byte is unpacked, to sum B. The difference is 256 * A, exactly,
 * because the generator keeps A within 24 bits. */
#ifndef ELMGEN_PAIRS_H
#define ELMGEN_PAIRS_H

#include "elmgen.h"

#if !defined(ELMGEN_TUNED_PAIRS)
typedef const uint16_t *elmgen_pair16_x;
typedef const int16_t *elmgen_pair16_w;

ELMGEN_INLINE elmgen_pair16_x elmgen_pair16_input(const uint16_t **x)
{
    *x += 2;
    return *x - 2;
}

ELMGEN_INLINE elmgen_pair16_w elmgen_pair16_weights(const int16_t **w)
{
    *w += 2;
    return *w - 2;
}

ELMGEN_INLINE void elmgen_pair16_mac(uint32_t *sum, elmgen_pair16_w w, elmgen_pair16_x x)
{
    *sum += (uint32_t)((int32_t)ELMGEN_READ(int16_t, w[0]) * x[0] + (int32_t)ELMGEN_READ(int16_t, w[1]) * x[1]);
}

ELMGEN_INLINE void elmgen_mac_both(uint32_t *both, uint32_t *low, elmgen_pair16_w w, elmgen_pair16_x x)
{
    const int32_t b0 = (int8_t)ELMGEN_READ(int16_t, w[0]), b1 = (int8_t)ELMGEN_READ(int16_t, w[1]);
    elmgen_pair16_mac(both, w, x);
    *low += (uint32_t)(b0 * x[0] + b1 * x[1]);
}
#endif

/* Unsigned, because 256 * A + B may wrap on the way. */
typedef uint32_t elmgen_pair16_sums;

#define elmgen_pair16_zero(sum) (*(sum) = 0)
#define elmgen_pair16_load(sum, from) (*(sum) = (uint32_t)*(from))
#define elmgen_pair16_store(to, sum) (*(to) = (int32_t)*(sum))
#define elmgen_pair16_relu(to, sum, shift) ELMGEN_PUT(to, ELMGEN_RELU((int32_t)*(sum), shift))

typedef struct {
    uint32_t both, low;
} elmgen_pair8_sums;
typedef elmgen_pair16_x elmgen_pair8_x;
typedef elmgen_pair16_w elmgen_pair8_w;

#define ELMGEN_256A(sums) ((int32_t)((sums)->both - (sums)->low))

#define elmgen_pair8_input elmgen_pair16_input
#define elmgen_pair8_weights elmgen_pair16_weights
#define elmgen_pair8_mac(sums, w, x) elmgen_mac_both(&(sums)->both, &(sums)->low, w, x)
#define elmgen_pair8_zero(sums) ((sums)->both = (sums)->low = 0)
#define elmgen_pair8_load(sums, from) \
    ((sums)->low = (uint32_t)(from)[1], (sums)->both = ((uint32_t)(from)[0] << 8) + (sums)->low)
#define elmgen_pair8_store(to, sums) ((to)[0] = ELMGEN_256A(sums) >> 8, (to)[1] = (int32_t)(sums)->low)
#define elmgen_pair8_relu(to, sums, shift) \
    (ELMGEN_PUT(to, ELMGEN_RELU(ELMGEN_256A(sums), (shift) + 8)), elmgen_pair16_relu((to) + 1, &(sums)->low, shift))

#endif
