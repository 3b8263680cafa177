/* The kernels, which move bytes between runs of device memory and packed, pinned host memory. They
 * are written in a small dialect, so that the stand-in driver runs the same source on the host.
 * Whoever includes this defines:
 *
 *   KERNEL, DEVICE, SHARED              qualifiers
 *   THREAD, THREADS, BLOCK, BLOCKS      indices and counts
 *   SYNC_BLOCK(), FENCE(), SPIN()       a barrier, a system-wide fence, and a turn of a spin loop
 *   LOAD(p), STORE(p, v), ADD_ONE(p)    atomic accesses to a 32-bit word
 *   load_uncached(p)                    16 aligned bytes, which the host may just have written
 *   store_whole(p, bytes)               the same in one store, since the link is slow on parts */
#include "parameters.h"

/* No run or slot is empty, and other threads change what the loops wait for. */
/* NOLINTBEGIN(clang-analyzer-core.DivideZero, bugprone-infinite-loop) */

typedef struct place {
    gf_u64 address;
    gf_u64 left_in_row;
} place;

DEVICE place locate_in_view(const gf_kernel_parameters *p, gf_u64 position)
{
    gf_u64 index = position / p->runs[0].width;
    gf_u64 column = position - index * p->runs[0].width;
    place found = {p->runs[0].address + column, p->runs[0].width - column};
    for (gf_u32 axis = 1; axis < p->axis_count; axis++) {
        gf_u64 outer = index / p->runs[axis].width;
        found.address += (index - outer * p->runs[axis].width) * p->runs[axis].pitch;
        index = outer;
    }
    found.address += index * p->runs[p->axis_count].pitch;
    return found;
}

DEVICE place locate(const gf_kernel_parameters *p, gf_u64 position)
{
    if (p->axis_count > 0)
        return locate_in_view(p, p->view_start + position);
    gf_u32 low = 0;
    for (gf_u32 high = p->run_count - 1; low < high;) {
        gf_u32 middle = (low + high) / 2;
        if (p->runs[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    gf_u64 within = position - (low ? p->runs[low - 1].end : 0);
    gf_u64 width = p->runs[low].width;
    gf_u64 row = within < width ? 0 : within / width;
    gf_u64 column = within - row * width;
    place found = {p->runs[low].address + row * p->runs[low].pitch + column, width - column};
    return found;
}

/* The widest access that fits, and that is aligned both on the device and within the unit. */
DEVICE gf_u32 access_size(place at, gf_u32 first, gf_u32 end)
{
    gf_u32 size = 8;
    while (((at.address | first) & (size - 1)) != 0 || size > at.left_in_row || size > end - first)
        size /= 2;
    return size;
}

DEVICE gf_u64 load_word(gf_u64 address, gf_u32 size)
{
    return size == 8   ? *(const gf_u64 *)address
           : size == 4 ? *(const gf_u32 *)address
           : size == 2 ? *(const unsigned short *)address
                       : *(const unsigned char *)address;
}

DEVICE void store_word(gf_u64 address, gf_u32 size, gf_u64 word)
{
    if (size == 8)
        *(gf_u64 *)address = word;
    else if (size == 4)
        *(gf_u32 *)address = (gf_u32)word;
    else if (size == 2)
        *(unsigned short *)address = (unsigned short)word;
    else
        *(unsigned char *)address = (unsigned char)word;
}

/* The link wants whole, aligned units, so the device's side is the one that goes word by word.
 * Bytes [first, end) of the unit at `host` are the packed ones from `position` on. */
DEVICE void move_unit(const gf_kernel_parameters *p, gf_u64 host, gf_u32 first, gf_u32 end,
                      gf_u64 position)
{
    place at = locate(p, position);
    int whole = end - first == 16;
    unit bytes = {0, 0};
    if (whole && at.left_in_row >= 16 && at.address % 16 == 0) {
        store_whole(p->upload ? at.address : host, load_uncached(p->upload ? host : at.address));
        return;
    }
    if (p->upload)
        bytes = load_uncached(host);
    for (gf_u32 i = first, size = 0; i < end;
         i += size, at.address += size, at.left_in_row -= size) {
        if (at.left_in_row == 0)
            at = locate(p, position + i - first);
        size = access_size(at, i, end);
        if (p->upload) {
            store_word(at.address, size, (i < 8 ? bytes.low : bytes.high) >> i % 8 * 8);
            continue;
        }
        gf_u64 word = load_word(at.address, size);
        if (!whole)
            store_word(host + i, size, word);
        else if (i < 8)
            bytes.low |= word << i * 8;
        else
            bytes.high |= word << (i - 8) * 8;
    }
    if (whole && !p->upload)
        store_whole(host, bytes);
}

/* Moves the packed range [start, start + size), which lies at `host`, with the threads given. */
DEVICE void move(const gf_kernel_parameters *p, gf_u64 host, gf_u64 start, gf_u32 size,
                 gf_u32 thread, gf_u32 threads)
{
    place at = locate(p, start);
    gf_u32 stride = threads * 16;
    gf_u32 done = 0;
    /* Four loads in flight for each thread cover the link's latency. */
    if (at.left_in_row >= size && at.address % 16 == 0 && host % 16 == 0) {
        gf_u64 from = (p->upload ? host : at.address) + thread * 16;
        gf_u64 to = (p->upload ? at.address : host) + thread * 16;
        for (; size - done >= 4 * stride; done += 4 * stride) {
            unit units[4];
            for (gf_u32 i = 0; i < 4; i++)
                units[i] = load_uncached(from + done + i * stride);
            for (gf_u32 i = 0; i < 4; i++)
                store_whole(to + done + i * stride, units[i]);
        }
    }
    gf_u32 skew = (gf_u32)(host % 16);
    for (gf_u32 offset = done + thread * 16; offset < skew + size; offset += stride) {
        gf_u32 first = offset < skew ? skew : 0;
        gf_u32 end = skew + size - offset < 16 ? skew + size - offset : 16;
        move_unit(p, host - skew + offset, first, end, start + offset + first - skew);
    }
}

KERNEL void gf_gather(const gf_kernel_parameters p)
{
    move(&p, p.packed, 0, (gf_u32)p.runs[p.run_count - 1].end, BLOCK * THREADS + THREAD,
         BLOCKS * THREADS);
}

/* Copies with ordinary loads and stores, as an application's kernel would. */
KERNEL void gf_probe(unsigned char *dst, const unsigned char *src, gf_u64 size)
{
    for (gf_u64 i = THREAD; i < size; i += THREADS)
        dst[i] = src[i];
}

DEVICE void await_credit(const gf_kernel_parameters *p, gf_u32 chunks_copied)
{
    while ((int)(LOAD(p->credit) - (p->base + 1 + chunks_copied)) < 0)
        SPIN();
    FENCE();
}

/* Until the pump has its slots only one block asks the host. Hundreds that did, from the pumps of
 * other streams, would take the link from the one that is copying. */
DEVICE void await_portion(const gf_kernel_parameters *p, gf_u32 portion, gf_u32 chunk)
{
    gf_u64 begun = p->state + 12;
    if (portion == 0)
        STORE(p->progress, p->base + 1);
    while (portion > 0 && LOAD(begun) == 0)
        SPIN();
    await_credit(p, p->upload ? chunk + 1 : chunk < p->slots ? 0 : chunk + 1 - p->slots);
    if (portion == 0)
        STORE(begun, 1);
}

/* Publishes portions in order. A block only ever waits for blocks that are already running. */
DEVICE void commit(const gf_kernel_parameters *p, gf_u32 portion, gf_u32 chunk, int ends_chunk)
{
    gf_u64 committed = p->state + 4;
    FENCE();
    while (LOAD(committed) != portion)
        SPIN();
    if (ends_chunk) {
        FENCE();
        STORE(p->progress, p->base + 2 + chunk);
        FENCE();
    }
    STORE(committed, portion + 1);
}

/* Blocks claim portions as they go, so the pump finishes however few of them the device runs at
 * once.
 */
KERNEL void gf_pump(const gf_kernel_parameters p)
{
    SHARED gf_u32 claimed;
    gf_u64 size = p.runs[p.run_count - 1].end;
    gf_u32 portion_size = p.slot_size < GF_PUMP_PORTION ? p.slot_size : GF_PUMP_PORTION;
    gf_u32 per_chunk = p.slot_size / portion_size;
    gf_u32 portions = (gf_u32)((size + portion_size - 1) / portion_size);
    for (;;) {
        if (THREAD == 0) {
            gf_u32 next = claimed = ADD_ONE(p.state);
            if (next < portions)
                await_portion(&p, next, next / per_chunk);
        }
        SYNC_BLOCK();
        gf_u32 portion = claimed;
        if (portion >= portions)
            break;
        gf_u32 chunk = portion / per_chunk;
        gf_u64 start = (gf_u64)portion * portion_size;
        move(&p, p.packed + start % ((gf_u64)p.slots * p.slot_size), start,
             size - start < portion_size ? (gf_u32)(size - start) : portion_size, THREAD, THREADS);
        SYNC_BLOCK();
        if (THREAD == 0)
            commit(&p, portion, chunk, portion + 1 == portions || (portion + 1) % per_chunk == 0);
        if (THREAD == 0 && portion + 1 == portions && !p.upload)
            await_credit(&p, chunk + 1);
        /* Or else the compiler merges these tests with the loop's first, and before Volta a warp
         * that reaches a barrier divided hangs. */
        SYNC_BLOCK();
    }
    if (THREAD != 0)
        return;
    FENCE();
    if (ADD_ONE(p.state + 8) + 1 == BLOCKS) {
        for (gf_u32 word = 0; word < 4; word++)
            STORE(p.state + 4 * word, 0);
    }
}
/* NOLINTEND(clang-analyzer-core.DivideZero, bugprone-infinite-loop) */
