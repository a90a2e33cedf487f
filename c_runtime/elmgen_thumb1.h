/* elmgen runtime: fixed-point kernels for Cortex-M0 and M0+. You may ship this file under any terms.
 *
 * Only eight registers can multiply and a load takes two cycles, so weights come a word at a time and each
 * input is read just before its use. */
#ifndef ELMGEN_THUMB1_H
#define ELMGEN_THUMB1_H

#include "elmgen.h"

/* A model for another core, earlier in the same translation unit, may have settled on the portable pairs. */
#if defined(__GNUC__) && defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH >= 6 \
    && !defined(__ARM_BIG_ENDIAN) && !defined(ELMGEN_PAIRS_H)
#define ELMGEN_TUNED_PAIRS
#define ELMGEN_TUNED_ROWS
#define ELMGEN_THUMB(code) ".syntax unified\n\t" code

typedef const uint16_t *elmgen_pair16_x;
typedef uint32_t elmgen_pair16_w;

ELMGEN_INLINE elmgen_pair16_x elmgen_pair16_input(const uint16_t **x)
{
    *x += 2;
    return *x - 2;
}

/* With so few registers, GCC shuffles values among them unless each is told where to live. */
#define ELMGEN_IN(place, name) register uint32_t name __asm__(place)

/* Firmware may reserve a high register, so GCC picks this one. At -Os it hands out none, but it saves and restores
 * a named one, reserved or not. */
#if defined(__OPTIMIZE_SIZE__) || defined(__clang__)
#define ELMGEN_IN_HIGH(name) ELMGEN_IN("r8", name)
#define ELMGEN_HIGH "+r"
#else
#define ELMGEN_IN_HIGH(name) uint32_t name
#define ELMGEN_HIGH "+h*l"
#endif

#if !defined(__clang__)
/* GCC hands these out in order, so it reaches r7 only if one of the others is reserved. */
ELMGEN_NEVER_CALLED void elmgen_needs_low_registers(void)
{
    uint32_t a, b, c;
    __asm__ __volatile__(".irp given, %0, %1, %2\n\t.ifc \\given,r7\n\t"
                         ".error \"#error: this build needs r4, r5 and r6; do not reserve them\"\n\t.endif\n\t.endr"
                         : "=l"(a), "=l"(b), "=l"(c) : : "r0", "r1", "r2", "r3");
}
#endif

/* LDM advances the pointer for nothing. The tables are constant, so the compiler need not know of the read. */
ELMGEN_INLINE uint32_t elmgen_pair16_weights(const int16_t **w)
{
    register const int16_t *next __asm__("r6") = *w;
    ELMGEN_IN("r3", two);
    __asm__ __volatile__(ELMGEN_THUMB("ldmia %1!, {%0}") : "=l"(two), "+l"(next));
    *w = next;
    return two;
}

/* A step multiplies one input by parts of the word of weights, and adds the products to sums a and b. */
#define ELMGEN_TIMES(sum, part) "muls " part ", %[x], " part "\n\tadds " sum ", " sum ", " part "\n\t"
#define ELMGEN_LOW_BYTE(sum) "sxtb r2, %[w]\n\t" ELMGEN_TIMES(sum, "r2")
#define ELMGEN_LOW_HALF(sum) "sxth r2, %[w]\n\t" ELMGEN_TIMES(sum, "r2")
#define ELMGEN_NEXT_HALF "asrs %[w], %[w], #16\n\t"
#define ELMGEN_STEP(code, input, ...) do { \
    ELMGEN_IN("r1", elmgen_x) = (input); \
    __asm__ __volatile__(ELMGEN_THUMB(code) : [w] "+l"(word), __VA_ARGS__ : [x] "l"(elmgen_x) : "r2", "cc"); \
} while (0)

ELMGEN_INLINE void elmgen_pair16_mac(uint32_t *sum, uint32_t w, elmgen_pair16_x x)
{
    ELMGEN_IN("r3", word) = w;
    ELMGEN_IN("r4", a) = *sum;
    ELMGEN_STEP(ELMGEN_LOW_HALF("%[a]") ELMGEN_NEXT_HALF, x[0], [a] "+l"(a));
    ELMGEN_STEP(ELMGEN_TIMES("%[a]", "%[w]"), x[1], [a] "+l"(a));
    *sum = a;
}

#define ELMGEN_TWO_SUMS(name, ...) \
    ELMGEN_INLINE void name(uint32_t *first, uint32_t *second, uint32_t w, const uint16_t *x) \
    { \
        ELMGEN_IN("r3", word) = w; \
        ELMGEN_IN("r4", a) = *first; \
        ELMGEN_IN("r5", b) = *second; \
        __VA_ARGS__ \
        *first = a; \
        *second = b; \
    }
#define ELMGEN_STEP_BOTH(code, input) ELMGEN_STEP(code, input, [a] "+l"(a), [b] "+l"(b));

ELMGEN_TWO_SUMS(elmgen_mac_both,
                ELMGEN_STEP_BOTH(ELMGEN_LOW_BYTE("%[b]") ELMGEN_LOW_HALF("%[a]") ELMGEN_NEXT_HALF, x[0])
                ELMGEN_STEP_BOTH(ELMGEN_LOW_BYTE("%[b]") ELMGEN_TIMES("%[a]", "%[w]"), x[1]))
ELMGEN_TWO_SUMS(elmgen_mac_rows,
                ELMGEN_STEP_BOTH(ELMGEN_LOW_HALF("%[a]") ELMGEN_NEXT_HALF ELMGEN_TIMES("%[b]", "%[w]"), x[0]))

/* Four rows by eight inputs. Two of the sums are in high registers, which can add though not multiply. The
 * micro-tile is long, because at -Os GCC parks those two on the stack between statements. */
#define ELMGEN_TO_HIGH(sum, part) "muls " part ", r1, " part "\n\tadd " sum ", " part "\n\t"
#define ELMGEN_INPUT(at, code) "ldrh r1, [r0, #" #at "]\n\tldmia r6!, {r3}\n\t" code
#define ELMGEN_FOUR_SUMS(name, code) \
    ELMGEN_INLINE void name(uint32_t *sums, const int16_t **w, const uint16_t **x) \
    { \
        register const int16_t *next __asm__("r6") = *w; \
        register const uint16_t *in __asm__("r0") = *x; \
        ELMGEN_IN("r4", a) = sums[0]; \
        ELMGEN_IN("r5", b) = sums[1]; \
        ELMGEN_IN_HIGH(c) = sums[2]; \
        ELMGEN_IN("r12", d) = sums[3]; \
        __asm__ __volatile__(ELMGEN_THUMB(ELMGEN_INPUT(0, code) ELMGEN_INPUT(2, code) ELMGEN_INPUT(4, code) \
                                          ELMGEN_INPUT(6, code) ELMGEN_INPUT(8, code) ELMGEN_INPUT(10, code) \
                                          ELMGEN_INPUT(12, code) ELMGEN_INPUT(14, code) "adds r0, #16") \
                             : "+l"(a), "+l"(b), ELMGEN_HIGH(c), "+r"(d), "+l"(next), "+l"(in) \
                             : : "r1", "r2", "r3", "cc", "memory"); \
        __asm__ __volatile__("" : ELMGEN_HIGH(c)); /* or GCC keeps it in a low register between micro-tiles */ \
        *w = next; \
        *x = in; \
        sums[0] = a; \
        sums[1] = b; \
        sums[2] = c; \
        sums[3] = d; \
    }

ELMGEN_FOUR_SUMS(elmgen_mac_quad8,
                 "sxth r2, r3\n\t" ELMGEN_TO_HIGH("r4", "r2") "sxtb r2, r3\n\t" ELMGEN_TO_HIGH("r5", "r2")
                 "asrs r3, #16\n\tsxtb r2, r3\n\t" ELMGEN_TO_HIGH("r12", "r2") ELMGEN_TO_HIGH("%2", "r3"))
ELMGEN_FOUR_SUMS(elmgen_mac_quad16,
                 "sxth r2, r3\n\t" ELMGEN_TO_HIGH("r4", "r2") "asrs r3, #16\n\t" ELMGEN_TO_HIGH("r5", "r3")
                 "ldmia r6!, {r3}\n\t"
                 "sxth r2, r3\n\t" ELMGEN_TO_HIGH("%2", "r2") "asrs r3, #16\n\t" ELMGEN_TO_HIGH("r12", "r3"))
#endif

#include "elmgen_pairs.h"

#if defined(ELMGEN_TUNED_ROWS)
typedef elmgen_pair16_w elmgen_rows16_w;
#define elmgen_rows16_weights elmgen_pair16_weights
#else
typedef const int16_t *elmgen_rows16_w;
#define elmgen_rows16_weights(w) ((*(w) += 2) - 2)

ELMGEN_INLINE void elmgen_mac_rows(uint32_t *a, uint32_t *b, elmgen_rows16_w w, const uint16_t *x)
{
    *a += (uint32_t)ELMGEN_READ(int16_t, w[0]) * *x;
    *b += (uint32_t)ELMGEN_READ(int16_t, w[1]) * *x;
}

ELMGEN_INLINE void elmgen_mac_quad8(uint32_t *sums, const int16_t **w, const uint16_t **x)
{
    for (int k = 0; k < 16; k++) {
        const int16_t both = ELMGEN_READ(int16_t, *(*w)++);
        sums[k % 2 * 2] += (uint32_t)both * (*x)[k / 2];
        sums[k % 2 * 2 + 1] += (uint32_t)(int8_t)both * (*x)[k / 2];
    }
    *x += 8;
}

ELMGEN_INLINE void elmgen_mac_quad16(uint32_t *sums, const int16_t **w, const uint16_t **x)
{
    for (int k = 0; k < 32; k++) {
        sums[k % 4] += (uint32_t)ELMGEN_READ(int16_t, *(*w)++) * (*x)[k / 4];
    }
    *x += 8;
}
#endif

/* rows16: two rows by one input, so that each input is read once for both. */
typedef struct {
    uint32_t a, b;
} elmgen_rows16_sums;
typedef const uint16_t *elmgen_rows16_x;

#define elmgen_rows16_input(x) ((*(x))++)
#define elmgen_rows16_mac(sums, w, x) elmgen_mac_rows(&(sums)->a, &(sums)->b, w, x)
#define elmgen_rows16_zero(sums) ((sums)->a = (sums)->b = 0)
#define elmgen_rows16_load(sums, from) ((sums)->a = (uint32_t)(from)[0], (sums)->b = (uint32_t)(from)[1])
#define elmgen_rows16_store(to, sums) ((to)[0] = (int32_t)(sums)->a, (to)[1] = (int32_t)(sums)->b)
#define elmgen_rows16_relu(to, sums, shift) \
    (elmgen_pair16_relu(to, &(sums)->a, shift), elmgen_pair16_relu((to) + 1, &(sums)->b, shift))

/* quad8 and quad16: four rows by eight inputs. The micro-tile does its own reading, so K_input and K_weights only
 * hand over the pointers to advance. */
typedef union {
    uint32_t row[4];
    elmgen_pair8_sums pair8[2];
    elmgen_rows16_sums rows16[2];
} elmgen_quad8_sums, elmgen_quad16_sums;
typedef const uint16_t **elmgen_quad8_x, **elmgen_quad16_x;
typedef const int16_t **elmgen_quad8_w, **elmgen_quad16_w;

#define elmgen_quad8_input(x) (x)
#define elmgen_quad8_weights(w) (w)
#define elmgen_quad8_mac(sums, w, x) elmgen_mac_quad8((sums)->row, w, x)
#define elmgen_quad8_zero(sums) ((sums)->row[0] = (sums)->row[1] = (sums)->row[2] = (sums)->row[3] = 0)
#define elmgen_quad8_load(sums, from) \
    (elmgen_pair8_load((sums)->pair8, from), elmgen_pair8_load((sums)->pair8 + 1, (from) + 2))
#define elmgen_quad8_store(to, sums) \
    (elmgen_pair8_store(to, (sums)->pair8), elmgen_pair8_store((to) + 2, (sums)->pair8 + 1))
#define elmgen_quad8_relu(to, sums, shift) \
    (elmgen_pair8_relu(to, (sums)->pair8, shift), elmgen_pair8_relu((to) + 2, (sums)->pair8 + 1, shift))

#define elmgen_quad16_input elmgen_quad8_input
#define elmgen_quad16_weights elmgen_quad8_weights
#define elmgen_quad16_mac(sums, w, x) elmgen_mac_quad16((sums)->row, w, x)
#define elmgen_quad16_zero elmgen_quad8_zero
#define elmgen_quad16_load(sums, from) \
    (elmgen_rows16_load((sums)->rows16, from), elmgen_rows16_load((sums)->rows16 + 1, (from) + 2))
#define elmgen_quad16_store(to, sums) \
    (elmgen_rows16_store(to, (sums)->rows16), elmgen_rows16_store((to) + 2, (sums)->rows16 + 1))
#define elmgen_quad16_relu(to, sums, shift) \
    (elmgen_rows16_relu(to, (sums)->rows16, shift), elmgen_rows16_relu((to) + 2, (sums)->rows16 + 1, shift))

#endif
