/* elmgen runtime: fixed-point kernels for AVR, from its 8-bit multiplies. You may ship this file under any terms.
 *
 * avr1, avr2 and avr4: that many rows by one input, with int8 weights. avr1w and avr2w: with int16 weights.
 * A micro-tile is one assembly statement that also does its own reading, because avr-gcc would move the values
 * about between several. So K_input and K_weights only hand over the pointers to advance. */
#ifndef ELMGEN_AVR_H
#define ELMGEN_AVR_H

#include "elmgen.h"

#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && defined(__INT24_MAX__)
/* The generator keeps every int8 sum within 24 bits, which saves a register and two carries a row. */
__extension__ typedef __int24 elmgen_sum24;

/* The input is in r17:r16, the weight in r19:r18, and r20 is zero. MULSU leaves the sign of its product in
 * the carry, so SBC extends it. Products land in r1:r0, and the compiler expects r1 to be zero afterwards. */
#define ELMGEN_ROW8(n) \
    "lpm r18, Z+\n\t" \
    "mulsu r18, r16\n\tsbc %C" #n ", r20\n\tadd %A" #n ", r0\n\tadc %B" #n ", r1\n\tadc %C" #n ", r20\n\t" \
    "mulsu r18, r17\n\tadd %B" #n ", r0\n\tadc %C" #n ", r1\n\t"
#define ELMGEN_ROW16(n) \
    "lpm r18, Z+\n\tlpm r19, Z+\n\t" \
    "mul r18, r16\n\tadd %A" #n ", r0\n\tadc %B" #n ", r1\n\tadc %C" #n ", r20\n\tadc %D" #n ", r20\n\t" \
    "mul r18, r17\n\tadd %B" #n ", r0\n\tadc %C" #n ", r1\n\tadc %D" #n ", r20\n\t" \
    "mulsu r19, r16\n\tsbc %D" #n ", r20\n\tadd %B" #n ", r0\n\tadc %C" #n ", r1\n\tadc %D" #n ", r20\n\t" \
    "mulsu r19, r17\n\tadd %C" #n ", r0\n\tadc %D" #n ", r1\n\t"
#define ELMGEN_MICRO_TILE(weight, rows, code, ...) \
    __asm__ __volatile__("ld r16, X+\n\tld r17, X+\n\tclr r20\n\t" code "clr r1" \
                         : __VA_ARGS__, "+x"(*x), "+z"(*w) : : "r16", "r17", "r18", "r19", "r20", "memory")

ELMGEN_NEVER_CALLED void elmgen_needs_upper_registers(void)
{
    uint8_t a, b;
    __asm__ __volatile__("" /* this build needs r16 and r17; do not reserve them */
                         : "=a"(a), "=a"(b) : : "r18", "r19", "r20", "r21", "r22", "r23");
}

/* AVR shifts one bit at a time, so the whole bytes are dropped first and the rest is repeated in line. */
#define ELMGEN_AVR_RELU(to, sum, shift) do { \
    __asm__(".if %1 == 4\n\tmov r0, %D0\n\t.else\n\tmov r0, %C0\n\t.endif\n\t" \
            ".rept %2 / 8\n\tmov %A0, %B0\n\tmov %B0, %C0\n\t" \
            ".if %1 == 4\n\tmov %C0, %D0\n\tclr %D0\n\t.else\n\tclr %C0\n\t.endif\n\t.endr\n\t" \
            ".rept %2 & 7\n\tlsr %C0\n\tror %B0\n\tror %A0\n\t.endr\n\t" \
            "sbrc r0, 7\n\tclr %A0\n\tsbrc r0, 7\n\tclr %B0" \
            : "+r"(sum) : "n"(sizeof(sum)), "n"(shift)); \
    *(to) = (uint16_t)(sum); \
} while (0)

#else
typedef int32_t elmgen_sum24;

#define ELMGEN_MICRO_TILE(weight, rows, code, ...) \
    for (int k = 0; k < (rows); k++) { \
        sums->row[k] += (int32_t)ELMGEN_READ(weight, *(*w)++) * **x; \
    } \
    ++*x
#define ELMGEN_AVR_RELU(to, sum, shift) ELMGEN_PUT(to, ELMGEN_RELU(sum, shift))
#endif

#define ELMGEN_SUM(k) "+r"(sums->row[k])
#define ELMGEN_AVR_KERNEL(K, weight, sum, rows, code, ...) \
    typedef struct { \
        sum row[rows]; \
    } K##_sums; \
    typedef const uint16_t **K##_x; \
    typedef const weight **K##_w; \
    ELMGEN_INLINE K##_x K##_input(K##_x x) { return x; } \
    ELMGEN_INLINE K##_w K##_weights(K##_w w) { return w; } \
    ELMGEN_INLINE void K##_mac(K##_sums *sums, K##_w w, K##_x x) { ELMGEN_MICRO_TILE(weight, rows, code, __VA_ARGS__); }

ELMGEN_AVR_KERNEL(elmgen_avr1, int8_t, elmgen_sum24, 1, ELMGEN_ROW8(0), ELMGEN_SUM(0))
ELMGEN_AVR_KERNEL(elmgen_avr2, int8_t, elmgen_sum24, 2, ELMGEN_ROW8(0) ELMGEN_ROW8(1), ELMGEN_SUM(0), ELMGEN_SUM(1))
ELMGEN_AVR_KERNEL(elmgen_avr4, int8_t, elmgen_sum24, 4, ELMGEN_ROW8(0) ELMGEN_ROW8(1) ELMGEN_ROW8(2) ELMGEN_ROW8(3),
                  ELMGEN_SUM(0), ELMGEN_SUM(1), ELMGEN_SUM(2), ELMGEN_SUM(3))
ELMGEN_AVR_KERNEL(elmgen_avr1w, int16_t, int32_t, 1, ELMGEN_ROW16(0), ELMGEN_SUM(0))
ELMGEN_AVR_KERNEL(elmgen_avr2w, int16_t, int32_t, 2, ELMGEN_ROW16(0) ELMGEN_ROW16(1), ELMGEN_SUM(0), ELMGEN_SUM(1))

#define ELMGEN_1_ROW(action, ...) do { action(0, __VA_ARGS__); } while (0)
#define ELMGEN_2_ROWS(action, ...) do { action(0, __VA_ARGS__); action(1, __VA_ARGS__); } while (0)
#define ELMGEN_4_ROWS(action, ...) \
    do { ELMGEN_2_ROWS(action, __VA_ARGS__); action(2, __VA_ARGS__); action(3, __VA_ARGS__); } while (0)
#define ELMGEN_ZERO_ROW(k, sums) (sums)->row[k] = 0
#define ELMGEN_LOAD_ROW(k, sum, sums, from) (sums)->row[k] = (sum)(from)[k]
#define ELMGEN_STORE_ROW(k, to, sums) *((to) + k) = (sums)->row[k]
#define ELMGEN_RELU_ROW(k, to, sums, shift) ELMGEN_AVR_RELU((to) + k, (sums)->row[k], shift)

#define elmgen_avr1_zero(...) ELMGEN_1_ROW(ELMGEN_ZERO_ROW, __VA_ARGS__)
#define elmgen_avr1_load(...) ELMGEN_1_ROW(ELMGEN_LOAD_ROW, elmgen_sum24, __VA_ARGS__)
#define elmgen_avr1_store(...) ELMGEN_1_ROW(ELMGEN_STORE_ROW, __VA_ARGS__)
#define elmgen_avr1_relu(...) ELMGEN_1_ROW(ELMGEN_RELU_ROW, __VA_ARGS__)
#define elmgen_avr2_zero(...) ELMGEN_2_ROWS(ELMGEN_ZERO_ROW, __VA_ARGS__)
#define elmgen_avr2_load(...) ELMGEN_2_ROWS(ELMGEN_LOAD_ROW, elmgen_sum24, __VA_ARGS__)
#define elmgen_avr2_store(...) ELMGEN_2_ROWS(ELMGEN_STORE_ROW, __VA_ARGS__)
#define elmgen_avr2_relu(...) ELMGEN_2_ROWS(ELMGEN_RELU_ROW, __VA_ARGS__)
#define elmgen_avr4_zero(...) ELMGEN_4_ROWS(ELMGEN_ZERO_ROW, __VA_ARGS__)
#define elmgen_avr4_load(...) ELMGEN_4_ROWS(ELMGEN_LOAD_ROW, elmgen_sum24, __VA_ARGS__)
#define elmgen_avr4_store(...) ELMGEN_4_ROWS(ELMGEN_STORE_ROW, __VA_ARGS__)
#define elmgen_avr4_relu(...) ELMGEN_4_ROWS(ELMGEN_RELU_ROW, __VA_ARGS__)
#define elmgen_avr1w_zero elmgen_avr1_zero
#define elmgen_avr1w_load(...) ELMGEN_1_ROW(ELMGEN_LOAD_ROW, int32_t, __VA_ARGS__)
#define elmgen_avr1w_store elmgen_avr1_store
#define elmgen_avr1w_relu elmgen_avr1_relu
#define elmgen_avr2w_zero elmgen_avr2_zero
#define elmgen_avr2w_load(...) ELMGEN_2_ROWS(ELMGEN_LOAD_ROW, int32_t, __VA_ARGS__)
#define elmgen_avr2w_store elmgen_avr2_store
#define elmgen_avr2w_relu elmgen_avr2_relu

#endif
