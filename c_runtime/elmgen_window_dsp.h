/* elmgen runtime: the duos of elmgen_window.h on Arm's DSP extension (Cortex-M4, M7, M33).
 * You may ship this file under any terms. */
#ifndef ELMGEN_WINDOW_DSP_H
#define ELMGEN_WINDOW_DSP_H

typedef uint32_t elmgen_duo;
/* The caller's samples need only be aligned as their type is. */
typedef uint32_t __attribute__((may_alias, aligned(2))) elmgen_duo_word;

ELMGEN_INLINE elmgen_duo elmgen_duo_of(int32_t first, int32_t second)
{
    return ((uint32_t)first & 0xffffu) | (uint32_t)second << 16;
}

ELMGEN_INLINE int32_t elmgen_duo_first(elmgen_duo v) { return (int16_t)v; }
ELMGEN_INLINE int32_t elmgen_duo_second(elmgen_duo v) { return (int32_t)v >> 16; }

/* Volatile, so that the loads stay together: each one after the first then takes a single cycle. */
ELMGEN_INLINE elmgen_duo elmgen_duo_load(const int16_t *p) { return *(const volatile elmgen_duo_word *)(const void *)p; }
ELMGEN_INLINE elmgen_duo elmgen_duo_constant(const int16_t *p) { return elmgen_duo_load(p); }
ELMGEN_INLINE void elmgen_duo_store(int16_t *p, elmgen_duo v) { *(volatile elmgen_duo_word *)(void *)p = v; }

#define ELMGEN_DUO(name, instructions) \
    ELMGEN_INLINE elmgen_duo elmgen_duo_##name(elmgen_duo a, elmgen_duo b) \
    { \
        elmgen_duo v; \
        __asm__ __volatile__(instructions " %0, %1, %2" : "=r"(v) : "r"(a), "r"(b)); \
        return v; \
    }
ELMGEN_DUO(add, "sadd16")
ELMGEN_DUO(sub, "ssub16")
ELMGEN_DUO(mix, "pkhbt")
ELMGEN_DUO(plus, "shadd16")
ELMGEN_DUO(minus, "shsub16")
ELMGEN_DUO(plus_i, "shasx")
ELMGEN_DUO(minus_i, "shsax")

ELMGEN_INLINE elmgen_duo elmgen_duo_least(elmgen_duo a, elmgen_duo b)
{
    elmgen_duo difference;
    __asm__ __volatile__("ssub16 %1, %0, %2\n\tsel %0, %2, %0" : "+r"(a), "=&r"(difference) : "r"(b));
    return a;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_most(elmgen_duo a, elmgen_duo b)
{
    elmgen_duo difference;
    __asm__ __volatile__("ssub16 %1, %0, %2\n\tsel %0, %0, %2" : "+r"(a), "=&r"(difference) : "r"(b));
    return a;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_half(elmgen_duo v) { return elmgen_duo_plus(v, 0); }

ELMGEN_INLINE elmgen_duo elmgen_duo_swap(elmgen_duo v) { return v >> 16 | v << 16; }

ELMGEN_INLINE elmgen_duo elmgen_duo_mul(elmgen_duo v, elmgen_duo w)
{
    int32_t first;
    __asm__ __volatile__("smlabb %1, %0, %2, %3\n\tsmlatt %0, %0, %2, %3\n\t"
                         "lsl %0, %0, #1\n\tpkhtb %0, %0, %1, asr #15"
                         : "+r"(v), "=&r"(first) : "r"(w), "r"(16384));
    return v;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_times(elmgen_duo v, elmgen_duo w)
{
    int32_t real;
    __asm__ __volatile__("smlsd %1, %0, %2, %3\n\tsmladx %0, %0, %2, %3\n\t"
                         "lsl %0, %0, #1\n\tpkhtb %0, %0, %1, asr #15"
                         : "+r"(v), "=&r"(real) : "r"(w), "r"(16384));
    return v;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_turn(elmgen_duo v, elmgen_duo w)
{
    int32_t real;
    __asm__ __volatile__("smlsd %1, %0, %2, %3\n\tsmladx %0, %0, %2, %3\n\tpkhtb %0, %0, %1, asr #16"
                         : "+r"(v), "=&r"(real) : "r"(w), "r"(32768));
    return v;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_scale(elmgen_duo v, int32_t gain, int32_t shift)
{
    int32_t second;
    __asm__ __volatile__("smlawt %1, %2, %0, %3\n\tsmlawb %0, %2, %0, %3\n\tpkhbt %0, %0, %1, lsl #16"
                         : "+r"(v), "=&r"(second) : "r"(gain), "r"(shift));
    return v;
}

ELMGEN_INLINE elmgen_duo elmgen_duo_squares(elmgen_duo v)
{
    elmgen_duo first, second;
    __asm__ __volatile__("smulbb %0, %2, %2\n\tsmultt %1, %2, %2\n\t"
                         "lsl %1, %1, #2\n\tpkhtb %0, %1, %0, asr #14"
                         : "=&r"(first), "=r"(second) : "r"(v));
    return first;
}

ELMGEN_INLINE int32_t elmgen_duo_total(int32_t sum, elmgen_duo v)
{
    __asm__ __volatile__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(v), "r"(0x10001));
    return sum;
}

ELMGEN_INLINE uint32_t elmgen_duo_power(elmgen_duo v)
{
    __asm__ __volatile__("smuad %0, %0, %0" : "+r"(v));
    return v;
}

ELMGEN_INLINE uint32_t elmgen_duo_add_power(uint32_t sum, elmgen_duo v)
{
    __asm__ __volatile__("smlad %0, %1, %1, %0" : "+r"(sum) : "r"(v));
    return sum;
}

ELMGEN_INLINE int64_t elmgen_duo_dot(int64_t sum, elmgen_duo a, elmgen_duo b)
{
    __asm__ __volatile__("smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

/* Only Thumb-2 can hold this mask in an instruction. */
#if defined(__thumb2__)
#define ELMGEN_SIGNS "n"(0x80008000u)
#else
#define ELMGEN_SIGNS "r"(0x80008000u)
#endif

ELMGEN_INLINE uint32_t elmgen_duo_crossings(uint32_t counts, elmgen_duo *before, elmgen_duo v)
{
    uint32_t changes;
    __asm__ __volatile__("eor %1, %3, %3, lsl #16\n\teor %1, %1, %2, lsr #16\n\t"
                         "and %1, %1, %4\n\tadd %0, %0, %1, lsr #15"
                         : "+r"(counts), "=&r"(changes) : "r"(*before), "r"(v), ELMGEN_SIGNS);
    *before = v;
    return counts;
}

#endif
