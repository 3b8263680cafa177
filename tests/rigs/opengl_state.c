/* The application's own state, which gpuferry must neither trip over nor change. */
#include "rigs/opengl.h"

typedef struct store {
    GLenum name;
    GLint odd;
    GLint plain;
    bool in_es;
} store;

static const store stores[] = {
    {GL_PACK_ALIGNMENT, 8, 1, true},     {GL_PACK_ROW_LENGTH, 7, 0, true},
    {GL_PACK_SKIP_ROWS, 3, 0, true},     {GL_PACK_SKIP_PIXELS, 5, 0, true},
    {GL_PACK_IMAGE_HEIGHT, 9, 0, false}, {GL_PACK_SKIP_IMAGES, 2, 0, false},
    {GL_PACK_SWAP_BYTES, 1, 0, false},   {GL_UNPACK_ALIGNMENT, 8, 1, true},
    {GL_UNPACK_ROW_LENGTH, 11, 0, true}, {GL_UNPACK_SKIP_ROWS, 1, 0, true},
    {GL_UNPACK_SKIP_PIXELS, 2, 0, true}, {GL_UNPACK_IMAGE_HEIGHT, 13, 0, true},
    {GL_UNPACK_SKIP_IMAGES, 4, 0, true}, {GL_UNPACK_SWAP_BYTES, 1, 0, false},
};

static const GLenum buffer_targets[][2] = {
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING},
};
static const GLenum texture_targets[][2] = {
    {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
    {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
    {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
    {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
    {GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_BINDING_2D_MULTISAMPLE},
};
static const GLenum switches[] = {GL_SCISSOR_TEST, GL_RASTERIZER_DISCARD, GL_FRAMEBUFFER_SRGB};

static GLuint buffers[COUNT(buffer_targets)];
static GLuint textures[COUNT(texture_targets)];
static GLuint framebuffers[2];
static GLuint renderbuffer;
static GLenum pending_error;

GLenum opengl_buffer_binding(GLenum target)
{
    if (target == GL_SHADER_STORAGE_BUFFER)
        return GL_SHADER_STORAGE_BUFFER_BINDING;
    size_t i = 0;
    while (i + 1 < COUNT(buffer_targets) && buffer_targets[i][0] != target)
        i++;
    return buffer_targets[i][1];
}

static void set_state(bool odd)
{
    for (size_t i = 0; i < COUNT(stores); i++) {
        if (stores[i].in_es || !opengl_is_es)
            GL(PixelStorei)(stores[i].name, odd ? stores[i].odd : stores[i].plain);
    }
    for (size_t i = 0; i < COUNT(buffers); i++)
        GL(BindBuffer)(buffer_targets[i][0], odd ? buffers[i] : 0);
    for (size_t i = 0; i < COUNT(textures); i++)
        GL(BindTexture)(texture_targets[i][0], odd ? textures[i] : 0);
    for (size_t i = 0; i < COUNT(switches) - opengl_is_es; i++)
        (odd ? GL(Enable) : GL(Disable))(switches[i]);
    GL(Scissor)(0, 0, 0, 0);
    GL(BindFramebuffer)(GL_READ_FRAMEBUFFER, odd ? framebuffers[0] : 0);
    GL(BindFramebuffer)(GL_DRAW_FRAMEBUFFER, odd ? framebuffers[1] : 0);
    GL(BindRenderbuffer)(GL_RENDERBUFFER, odd ? renderbuffer : 0);
    if (!opengl_is_es)
        GL(ClampColor)(GL_CLAMP_READ_COLOR, GL_TRUE);
}

/* Counts 1 for a difference. */
static int differs(GLenum name, GLuint expected)
{
    GLint found = 0;
    GL(GetIntegerv)(name, &found);
    if ((GLuint)found != expected)
        print_error("the state 0x%04x was left at %d, not %u\n", name, found, expected);
    return (GLuint)found != expected;
}

void opengl_begin(void)
{
    GLenum errors[] = {GL(GetError)(), GL(GetError)()};
    GLenum expected = pending_error;
    int changes = differs(GL_READ_FRAMEBUFFER_BINDING, framebuffers[0]) +
                  differs(GL_DRAW_FRAMEBUFFER_BINDING, framebuffers[1]) +
                  differs(GL_RENDERBUFFER_BINDING, renderbuffer) +
                  differs(GL_ACTIVE_TEXTURE, GL_TEXTURE3) +
                  (!opengl_is_es && differs(GL_CLAMP_READ_COLOR, GL_TRUE));
    for (size_t i = 0; i < COUNT(stores); i++)
        changes +=
            (stores[i].in_es || !opengl_is_es) && differs(stores[i].name, (GLuint)stores[i].odd);
    for (size_t i = 0; i < COUNT(buffers); i++)
        changes += differs(buffer_targets[i][1], buffers[i]);
    for (size_t i = 0; i < COUNT(textures); i++)
        changes += differs(texture_targets[i][1], textures[i]);
    for (size_t i = 0; i < COUNT(switches) - opengl_is_es; i++)
        changes += differs(switches[i], GL_TRUE);

    bool intact = changes == 0 && errors[0] == expected && errors[1] == GL_NO_ERROR;
    set_state(!intact); /* a failure leaves it ready for the next test */
    pending_error = GL_NO_ERROR;
    if (!intact)
        fail_msg("%d settings changed, and the errors are 0x%04x and 0x%04x where 0x%04x was left",
                 changes, errors[0], errors[1], expected);
}

void opengl_end(void)
{
    static unsigned turn;
    set_state(true);
    assert_int_equal(GL(GetError)(), GL_NO_ERROR);
    pending_error = ++turn % 2 ? GL_INVALID_VALUE : GL_NO_ERROR;
    if (pending_error)
        GL(LineWidth)(-1);
}

void opengl_state_start(void)
{
    GL(ActiveTexture)(GL_TEXTURE3);
    GL(GenBuffers)(COUNT(buffers), buffers);
    GL(GenTextures)(COUNT(textures), textures);
    GL(GenFramebuffers)(COUNT(framebuffers), framebuffers);
    GL(GenRenderbuffers)(1, &renderbuffer);
    opengl_end();
}
