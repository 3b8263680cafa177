/* Direct3D 10 and 11, as far as they are spelt alike but for the number. Each version's file
 * defines D3D(NAME), INTERFACE_OF(Name), FERRY(name) and `commands` before it includes this, and
 * the functions that are declared here afterwards. */

static commands *stream;
static INTERFACE_OF(Resource) * target;
static INTERFACE_OF(RenderTargetView) * view;
static INTERFACE_OF(Texture2D) * staging[FRAMES_IN_FLIGHT];

static commands *commands_of(INTERFACE_OF(Device) * device); /* with a reference */
static const unsigned char *map(int slot, size_t *row_pitch);
static void unmap(int slot);

static void open_slots(ferry_context *context, ferry_image *image, uint32_t width, uint32_t height)
{
    INTERFACE_OF(Device) *device = FERRY(device_handle)(context);
    stream = commands_of(device);
    target = FERRY(image_handle)(image);
    COM_MUST(CreateRenderTargetView, device, target, NULL, &view);
    D3D(TEXTURE2D_DESC)
    shape = {width,
             height,
             1,
             1,
             DXGI_FORMAT_R8G8B8A8_UNORM,
             {1, 0},
             D3D(USAGE_STAGING),
             .CPUAccessFlags = D3D(CPU_ACCESS_READ)};
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        COM_MUST(CreateTexture2D, device, &shape, NULL, &staging[slot]);
}

static void close_slots(void)
{
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        d3d_release(staging[slot]);
    d3d_release(view);
    d3d_release(stream);
}

static void draw(uint32_t colour)
{
    float channels[4];
    d3d_split_colour(colour, channels);
    COM(ClearRenderTargetView, stream, view, channels);
}

static void start_reading(int slot)
{
    COM(CopyResource, stream, (INTERFACE_OF(Resource) *)staging[slot], target);
    COM(Flush, stream);
}

static const d3d_version version = {FERRY_FORMAT_RGBA8, open_slots, close_slots, draw,
                                    start_reading,      map,        unmap};
