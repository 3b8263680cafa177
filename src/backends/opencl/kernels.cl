// Moves bytes between up to 40 runs of one buffer and a packed one. gather.c declares the same table.
typedef struct {
    ulong offset;
    ulong pitch;
    uint width;
    uint end; // of its packed bytes
} run;

typedef struct {
    uint start;
    uint count;
    // For a view, whose one run has the width of its rows. Each entry after that run is an axis,
    // innermost first, with its length in `offset`.
    uint axis_count;
    uint unit; // bytes for each work item, which never cross a row
    ulong view_start;
    run runs[40];
} table;

kernel void move(global uchar *memory, global uchar *packed, int upload, table given)
{
    if (given.axis_count > 0) {
        uint at = get_global_id(0) * given.unit;
        if (at >= given.runs[0].end)
            return;
        ulong row = (given.view_start + at) / given.runs[0].width;
        ulong place = given.runs[0].offset + given.view_start + at - row * given.runs[0].width;
        for (uint axis = 1; axis <= given.axis_count; axis++) {
            ulong outer = row / given.runs[axis].offset;
            place += (row - outer * given.runs[axis].offset) * given.runs[axis].pitch;
            row = outer;
        }
        for (uint i = 0; i < given.unit; i++) {
            if (upload)
                memory[place + i] = packed[at + i];
            else
                packed[at + i] = memory[place + i];
        }
        return;
    }
    uint index = 0;
    uint end = given.runs[given.count - 1].end;
    for (uint at = given.start + get_global_id(0); at < end; at += get_global_size(0)) {
        while (at >= given.runs[index].end)
            index++;
        uint within = at - (index ? given.runs[index - 1].end : given.start);
        uint width = given.runs[index].width;
        ulong place = given.runs[index].offset + within / width * given.runs[index].pitch + within % width;
        if (upload)
            memory[place] = packed[at];
        else
            packed[at] = memory[place];
    }
}

// Copies with ordinary loads and stores, as an application's kernel would.
kernel void probe(global uchar *dst, global const uchar *src, ulong offset)
{
    dst[offset + get_global_id(0)] = src[offset + get_global_id(0)];
}
