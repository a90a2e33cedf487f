/* elmgen runtime: what all generated code shares. You may ship this file under any terms.
 *
 * A dense layer is computed in micro-tiles. A kernel K says how many rows and inputs one micro-tile covers, and
 * provides these primitives:
 *
 *   K_sums, K_x, K_w      the running sums of a micro-tile's rows, its inputs, and its weights
 *   K_zero(&sums)         start from zero
 *   K_load(&sums, from)   start from an array
 *   K_input(&x)           read one micro-tile's inputs and advance x
 *   K_weights(&w)         read one micro-tile's weights from flash and advance w
 *   K_mac(&sums, w, x)    multiply and accumulate
 *   K_store(to, &sums)    write the sums to an array
 *   K_relu(to, &sums, n)  write max(sum >> n, 0), which the generator has checked to fit
 *
 * Each tuned primitive has a portable twin that gives the same bits. */
#ifndef ELMGEN_H
#define ELMGEN_H

#include <stddef.h>
#include <stdint.h>

typedef char elmgen_needs_arithmetic_shift[(-7 >> 1) == -4 ? 1 : -1];

#if defined(__GNUC__)
typedef uint32_t __attribute__((may_alias)) elmgen_word;
#define ELMGEN_INLINE static inline __attribute__((always_inline, unused))
/* A hot loop gets a function, and so all the registers, to itself. */
#define ELMGEN_OUTLINE static __attribute__((noinline))
/* A public function that others call too, and that they should not each copy. */
#define ELMGEN_ENTRY __attribute__((noinline))
#define ELMGEN_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define ELMGEN_RESTRICT __restrict__
#define ELMGEN_RARELY(condition) __builtin_expect(!!(condition), 0)
/* Hides a pointer's value, so that the compiler walks it instead of deriving several more. */
#define ELMGEN_WALK(pointer) __asm__ __volatile__("" : "+r"(pointer))
/* Keeps the instructions in the order written, which was chosen to fit the registers. */
#define ELMGEN_IN_ORDER(value) __asm__ __volatile__("" : "+r"(value))
#else
#define ELMGEN_INLINE static inline
#define ELMGEN_OUTLINE static
#define ELMGEN_ENTRY
#define ELMGEN_ALIGNED(bytes)
#define ELMGEN_RESTRICT
#define ELMGEN_RARELY(condition) (condition)
#define ELMGEN_WALK(pointer) (void)0
#define ELMGEN_IN_ORDER(value) (void)0
#endif

/* GCC overwrites a register that assembly names even if -ffixed-REG reserves it, and no macro tells of that flag.
 * So a function that is never called asks for the saved registers that a kernel names, and stops the build. */
#if defined(__GNUC__) && __GNUC__ >= 7
#define ELMGEN_NEVER_CALLED static __attribute__((naked, used, no_instrument_function, no_profile_instrument_function))
#else
#define ELMGEN_NEVER_CALLED static __attribute__((naked, used, no_instrument_function))
#endif

/* A read that stays one load, in its place: it is not folded into a constant, nor a loop into memcpy. */
#define ELMGEN_IN_TURN(type, element) (*(const volatile type *)&(element))

/* An element of a table that is declared ELMGEN_FLASH is read with ELMGEN_READ, or in turn with ELMGEN_FETCH. */
#if defined(__AVR__)
#include <avr/pgmspace.h>
#undef ELMGEN_ALIGNED
#define ELMGEN_ALIGNED(bytes)
#if defined(__clang__)
#error "Clang ignores PROGMEM; compile for AVR with avr-gcc"
#endif
#define ELMGEN_FLASH PROGMEM
#define ELMGEN_READ(type, element) elmgen_read_##type(&(element))
#define ELMGEN_READER(type, read) \
    ELMGEN_INLINE type elmgen_read_##type(const type *element) { return (type)read(element); }
ELMGEN_READER(int8_t, pgm_read_byte)
ELMGEN_READER(uint8_t, pgm_read_byte)
ELMGEN_READER(int16_t, pgm_read_word)
ELMGEN_READER(uint16_t, pgm_read_word)
ELMGEN_READER(int32_t, pgm_read_dword)
ELMGEN_READER(uint32_t, pgm_read_dword)
ELMGEN_READER(float, pgm_read_float)
ELMGEN_INLINE int64_t elmgen_read_int64_t(const int64_t *element)
{
    const uint32_t *half = (const uint32_t *)(const void *)element;
    return (int64_t)((uint64_t)pgm_read_dword(half + 1) << 32 | pgm_read_dword(half));
}
#define ELMGEN_FETCH ELMGEN_READ
#else
#define ELMGEN_FLASH
#define ELMGEN_READ(type, element) (element)
#define ELMGEN_FETCH ELMGEN_IN_TURN
#endif

/* Writes an activation. Left to itself, GCC spends more on packing two of them than the store that it saves. */
#if defined(__GNUC__) && defined(__thumb2__) && !defined(__clang__)
#define ELMGEN_PUT(to, activation) \
    __extension__({ __asm__("strh %1, %0" : "=m"(*(to)) : "r"((uint32_t)(activation))); })
#else
#define ELMGEN_PUT(to, activation) (*(to) = (uint16_t)(activation))
#endif

/* Arm state or Thumb-2. In Thumb-1, Clang announces features that only those two have instructions for. */
#if defined(__GNUC__) && defined(__arm__) && (defined(__thumb2__) || !defined(__thumb__))
#define ELMGEN_FULL_ARM
#endif

/* ELMGEN_CLAMP limits v to 0 .. 2^bits - 1. ELMGEN_RELU is max(v >> shift, 0), known to fit 15 bits. */
#if defined(ELMGEN_FULL_ARM) && defined(__ARM_FEATURE_SAT)
/* The cast matters: a narrower operand leaves the rest of its register undefined. */
#define ELMGEN_USAT(operands, v, n) __extension__({ \
    uint32_t elmgen_saturated; \
    __asm__("usat %0, " operands : "=r"(elmgen_saturated) : "r"((int32_t)(v)), "n"(n)); \
    elmgen_saturated; })
#define ELMGEN_CLAMP(v, bits) ELMGEN_USAT("%2, %1", v, bits)
#define ELMGEN_RELU(v, shift) ELMGEN_USAT("#15, %1, asr %2", v, shift)
#else
#define ELMGEN_CLAMP(v, bits) elmgen_clamp(v, ((int32_t)1 << (bits)) - 1)
#define ELMGEN_RELU(v, shift) elmgen_positive((v) >> (shift))
#endif

ELMGEN_INLINE uint16_t elmgen_clamp(int32_t v, int32_t top)
{
    if (ELMGEN_RARELY((uint32_t)v > (uint32_t)top)) {
        v = v < 0 ? 0 : top;
    }
    return (uint16_t)v;
}

/* All ones if v, a signed integer of this many bits, is negative; else zero. */
#define ELMGEN_SIGN_MASK(bits, v) (-(int##bits##_t)((uint##bits##_t)(v) >> ((bits) - 1)))

/* Without a branch, so that the time does not depend on the data. */
ELMGEN_INLINE uint32_t elmgen_positive(int32_t v)
{
#if defined(__GNUC__) && defined(__thumb__) && !defined(__thumb2__)
    int32_t sign;
    __asm__(".syntax unified\n\tasrs %1, %0, #31\n\tbics %0, %1" : "+l"(v), "=&l"(sign) : : "cc");
    return (uint32_t)v;
#elif defined(__GNUC__) && defined(__riscv_mul)
    uint32_t keep = v > 0;
    ELMGEN_IN_ORDER(keep);
    return (uint32_t)v * keep;
#else
    return (uint32_t)(v & ~ELMGEN_SIGN_MASK(32, v));
#endif
}

/* A constant of up to 15 bits, loaded afresh. Compilers would otherwise keep it in a register that they
 * need, or replace one quick multiply by it with several shifts. */
ELMGEN_INLINE int32_t elmgen_constant(int32_t value)
{
#if defined(__GNUC__) && defined(__OPTIMIZE__) && (defined(__thumb__) || defined(__riscv))
    int32_t loaded;
#if defined(__riscv)
    if (__builtin_constant_p(value)) {
        __asm__ __volatile__("li %0, %1" : "=r"(loaded) : "i"(value));
#elif defined(__thumb2__)
    if (__builtin_constant_p(value)) {
        __asm__ __volatile__("movw %0, %1" : "=r"(loaded) : "i"(value));
#else
    if (__builtin_constant_p(value) && value < 256) {
        __asm__ __volatile__(".syntax unified\n\tmovs %0, %1" : "=l"(loaded) : "i"(value) : "cc");
#endif
        return loaded;
    }
    ELMGEN_IN_ORDER(value);
#endif
    return value;
}

/* sum + w * x for a constant w. A positive constant takes fewer instructions to load. */
ELMGEN_INLINE int32_t elmgen_times(int32_t sum, int32_t w, int32_t x)
{
    if (w) {
        sum = w < 0 ? sum - elmgen_constant(-w) * x : sum + elmgen_constant(w) * x;
        ELMGEN_IN_ORDER(sum);
    }
    return sum;
}

/* v * gain >> shift. For RV32, GCC 12 would put two such values in one register and multiply them as one. */
#if defined(__GNUC__) && defined(__riscv)
#define ELMGEN_SCALED(v, gain, shift) __extension__({ \
    uint32_t elmgen_product = (uint32_t)(v) * (uint32_t)(gain); \
    __asm__("" : "+r"(elmgen_product)); \
    (uint16_t)(elmgen_product >> (shift)); })
#else
#define ELMGEN_SCALED(v, gain, shift) ((uint16_t)((uint32_t)(v) * (uint32_t)(gain) >> (shift)))
#endif

/* Copies an input, and adds its bits to those seen so far. */
ELMGEN_INLINE unsigned elmgen_copy(uint16_t *to, const uint16_t *from, unsigned seen)
{
    const unsigned value = *from;
    ELMGEN_PUT(to, value);
    seen |= value;
    ELMGEN_IN_ORDER(seen);
    return seen;
}

/* Not zero if either of two aligned activations is not. */
ELMGEN_INLINE uint32_t elmgen_either(const uint16_t *p)
{
#if defined(__GNUC__) && !defined(__AVR__)
    return *(const elmgen_word *)(const void *)p;
#else
    return (uint32_t)(p[0] | p[1]);
#endif
}

/* Four bytes at any address, the first in the low bits. */
ELMGEN_INLINE uint32_t elmgen_four_bytes(const uint8_t *p)
{
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ \
    && (defined(__ARM_FEATURE_UNALIGNED) || defined(__x86_64__) || defined(__i386__))
    uint32_t word;
    __builtin_memcpy(&word, p, 4);
    return word;
#else
    return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
#endif
}

#endif
