/* The shortcuts that turn depth into floats. */
#include "copy/conversion.h"
#include "support/test.h"

static void check_depth(gf_word from, gf_word word, double expected)
{
    if (GF_AS_FLOAT(gf_decode_depth(from, word)) != (float)expected)
        fail_msg("0x%08x is not the float nearest to %.10f", word, expected);
}

TEST(each_depth_becomes_the_nearest_float)
{
    for (gf_word value = 0; value <= 0xFFFF; value++)
        check_depth(GF_FROM_D16, value | 0xABCD0000, value / 65535.0);
    for (gf_word value = 0; value <= 0xFFFFFF; value += value < 4096 || value > 0xFFF000 ? 1 : 61) {
        double depth = value / 16777215.0;
        check_depth(GF_FROM_D24_LOW, value | 0xAB000000, depth);
        check_depth(GF_FROM_D24_HIGH, value << 8 | 0xAB, depth);
        for (int error = -120; error <= 120; error += 120) { /* of a driver that widens by floats */
            double widened = depth * UINT32_MAX + error;
            if (widened >= 0 && widened <= UINT32_MAX)
                check_depth(GF_FROM_D24_FRACTION, (gf_word)widened, depth);
        }
    }
    check_depth(GF_FROM_D32, 0, 0);
    check_depth(GF_FROM_D32, UINT32_MAX, 1);
}
