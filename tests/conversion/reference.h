/* What a conversion should give, from the manual and the standards' formulas, in double precision.
 * It shares no code with the library. */
#ifndef TEST_CONVERSION_REFERENCE_H
#define TEST_CONVERSION_REFERENCE_H

#include "support/fixture.h"

/* Without flags it asks for the device, which software drivers would otherwise leave untested. */
#define CONVERSION(...) \
    prefer_device(&(ferry_conversion){.struct_size = sizeof(ferry_conversion), __VA_ARGS__})
ferry_conversion *prefer_device(ferry_conversion *conversion);

/* An image, and the packed texels that it holds. */
typedef struct picture {
    ferry_image *image;
    ferry_format format;
    uint32_t width, height;
    const unsigned char *texels;
} picture;

/* With random texels. It has no image if the API cannot make or read one. */
picture new_picture(ferry_format format, uint32_t width, uint32_t height);

/* Fails unless every sample is the reference's, rounded, or all but a tie away from it. */
void check_samples(const picture *source, const ferry_image_region *region,
                   const void *const planes[], const ptrdiff_t pitches[]);

/* Both convert and check. The first checks that nothing else is written, and each gives who did. */
ferry_converter check_download(const picture *source, const ferry_image_region *region);
ferry_converter check_borrow(const picture *source, const ferry_image_region *region);

/* Who should convert on this rig, when the device is asked for. */
ferry_converter expected_converter(void);

#endif
