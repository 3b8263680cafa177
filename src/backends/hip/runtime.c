#include "backends/hip/runtime.h"

#include "base/once.h"

#include <stdlib.h>

gf_hip_runtime gf_hip;

/* One that is loaded comes first: a framework may bring its own, whose streams no other knows. */
static void *open_runtime(void)
{
    static const char *const names[] = {GF_HIP_LIBRARIES};
    for (size_t i = 0; i < GF_COUNT(names); i++) {
        if (gf_library_is_loaded(names[i]))
            return gf_library_open(names[i]);
    }
    void *library = NULL;
    for (size_t i = 0; i < GF_COUNT(names) && !library; i++) {
        library = gf_library_open(names[i]);
        if (!library && i == 0)
            gf_set_error("AMD's HIP runtime of ROCm 5, 6 or 7 is not installed (%s)",
                         gf_library_error());
    }
    return library;
}

/* As Debian 12's HIP 5.2 starts, its compiler gives LLVM the options that this Clang already has,
 * and LLVM aborts. The symbol came with ROCm 5.3. */
static bool clashes_with_clang(void)
{
    return !gf_library_symbol(gf_hip.library, "hipDeviceSetLimit") &&
           gf_library_is_loaded("libclang-cpp.so.15") && !gf_library_is_loaded("libamd_comgr.so.2");
}

static ferry_status load(void)
{
    gf_hip.library = open_runtime();
    if (!gf_hip.library)
        return FERRY_ERROR_NO_DEVICE;
#define LOAD(name, ...)                                                                    \
    gf_hip.name = (__typeof__(gf_hip.name))gf_library_symbol(gf_hip.library, "hip" #name); \
    if (!gf_hip.name)                                                                      \
        return gf_fail(FERRY_ERROR_NO_DEVICE,                                              \
                       "AMD's runtime has no hip" #name "; ROCm 5.2 or later is needed");
#define LOAD_QUESTION(result, name, parameters) LOAD(name, )
    GF_HIP_FUNCTIONS(LOAD)
    GF_HIP_QUESTIONS(LOAD_QUESTION)
    if (clashes_with_clang())
        return gf_fail(FERRY_ERROR_NO_DEVICE,
                       "HIP 5.2 cannot start once an OpenCL driver has loaded Clang 15; name the "
                       "device \"hip\", which loads no other API");
    hipError_t result = gf_hip.Init(0);
    if (result == hipSuccess)
        result = gf_hip.RuntimeGetVersion(&gf_hip.version);
    if (result == hipSuccess)
        return FERRY_OK;
    return gf_fail(FERRY_ERROR_NO_DEVICE, "AMD's HIP runtime finds no GPU that it can use: %s (%u)",
                   gf_hip.GetErrorName(result), result);
}

ferry_status gf_hip_load(void)
{
#ifdef GF_WITHOUT_HIP
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without HIP");
#endif
    static gf_once once = GF_ONCE_INIT;
    return gf_once_until_ok(&once, load);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define COMPILER_MEMBER(name, parameters) hiprtcResult(*name) parameters;
typedef struct compiler {
    GF_HIPRTC_FUNCTIONS(COMPILER_MEMBER)
} compiler;

static ferry_status load_compiler(compiler *rtc)
{
    char file[32];
    GF_HIPRTC_LIBRARY(file, GF_HIP_MAJOR(gf_hip.version), GF_HIP_MINOR(gf_hip.version));
    void *library = gf_library_symbol(gf_hip.library, "hiprtcCreateProgram")
                        ? gf_hip.library
                        : gf_library_open(file);
    if (!library)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "AMD's compiler is not installed (%s)",
                       gf_library_error());
#define LOAD_COMPILER(name, parameters)                                            \
    rtc->name = (__typeof__(rtc->name))gf_library_symbol(library, "hiprtc" #name); \
    if (!rtc->name)                                                                \
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "AMD's compiler has no hiprtc" #name);
    GF_HIPRTC_FUNCTIONS(LOAD_COMPILER)
    return FERRY_OK;
}

static ferry_status check_compiler(hiprtcResult result)
{
    return result == 0 ? FERRY_OK
                       : gf_fail(FERRY_ERROR_DRIVER, "hiprtc failed with the code %u", result);
}

static ferry_status build(const compiler *rtc, hiprtcProgram program, char **code)
{
    size_t size = 0;
    GF_TRY(check_compiler(rtc->CompileProgram(program, 0, NULL)));
    GF_TRY(check_compiler(rtc->GetCodeSize(program, &size)));
    *code = malloc(size);
    if (!*code)
        return gf_out_of_memory("a kernel");
    ferry_status status = check_compiler(rtc->GetCode(program, *code));
    if (status != FERRY_OK)
        free(*code);
    return status;
}

ferry_status gf_hip_compile(const char *source, char **code)
{
    compiler rtc;
    hiprtcProgram program = NULL;
    GF_TRY(load_compiler(&rtc));
    GF_TRY(check_compiler(rtc.CreateProgram(&program, source, "gpuferry.hip", 0, NULL, NULL)));
    ferry_status status = build(&rtc, program, code);
    rtc.DestroyProgram(&program);
    return status;
}
