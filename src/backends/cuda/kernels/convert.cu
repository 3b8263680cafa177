// The dialect of copy/conversion_math.h on the GPU. scripts/generate-ptx compiles this to
// convert.ptx, with clang alone.
typedef unsigned gf_word;
#define GF_STRUCT(name) struct name
#define GF_FUNCTION static __attribute__((device, always_inline)) inline
#define GF_TO_FLOAT(word) ((float)(word))
#define GF_TO_WORD(number) ((gf_word)(number))
#define GF_AS_FLOAT(word) __builtin_bit_cast(float, word)
#define GF_AS_WORD(number) __builtin_bit_cast(gf_word, number)
#define GF_SOURCE const gf_word *
#define GF_LOAD(source, index) source[index]

#include "../../../copy/conversion_math.h"
#include "../../../copy/conversion_kernel.h"

extern "C" __attribute__((global)) void gf_convert(gf_word *__restrict__ result,
                                                   const gf_word *__restrict__ source,
                                                   gf_recipe recipe)
{
    gf_word index = (gf_word)__nvvm_read_ptx_sreg_ctaid_x() * (gf_word)__nvvm_read_ptx_sreg_ntid_x() +
                    (gf_word)__nvvm_read_ptx_sreg_tid_x();
    if (index < recipe.words)
        result[index] = gf_result_word(recipe, source, index);
}
