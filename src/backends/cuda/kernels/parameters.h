/* What the host passes to the kernels, by value. */
#ifndef GF_CUDA_PARAMETERS_H
#define GF_CUDA_PARAMETERS_H

typedef unsigned long long gf_u64;
typedef unsigned gf_u32;

#define GF_KERNEL_RUNS 120 /* keeps the parameters within 4 KiB */
#define GF_PUMP_PORTION (256U << 10)

typedef struct gf_kernel_run {
    gf_u64 address;
    gf_u64 end; /* of its packed bytes */
    gf_u64 width;
    gf_u64 pitch;
} gf_kernel_run;

/* A pump's blocks share this in device memory. It is zero between launches. */
typedef struct gf_pump_state {
    gf_u32 claimed; /* portions */
    gf_u32 committed;
    gf_u32 blocks_left;
    gf_u32 begun; /* the host has given it its slots */
} gf_pump_state;

typedef struct gf_kernel_parameters {
    gf_u64 packed; /* the address of the packed bytes, or of a pump's ring */
    gf_u32 upload;
    gf_u32 run_count;

    /* For a view, whose one run has the width of its rows. Each entry after that run is an axis,
     * innermost first, with its length in `width`. */
    gf_u64 view_start; /* in its packed bytes */
    gf_u32 axis_count;

    /* For a pump alone: see gf_handshake. */
    gf_u64 state;
    gf_u64 progress;
    gf_u64 credit;
    gf_u32 slot_size;
    gf_u32 slots;
    gf_u32 base;

    gf_kernel_run runs[GF_KERNEL_RUNS];
} gf_kernel_parameters;

#endif
