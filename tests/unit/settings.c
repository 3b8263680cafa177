#include "api/api.h"
#include "support/process.h"
#include "support/test.h"

TEST(a_bad_variable_is_an_error_that_names_it)
{
    const char *const cases[][2] = {
        {"GPUFERRY_DEVICE", "DirectX"}, {"GPUFERRY_DEVICE", "cuda:first"},
        {"GPUFERRY_ROUTE", "scenic"},   {"GPUFERRY_THREADS", "-1"},
        {"GPUFERRY_THREADS", "257"},    {"GPUFERRY_THREADS", "2 or 3"},
        {"GPUFERRY_STAGING", "lots"},   {"GPUFERRY_STAGING", "64"},
        {"GPUFERRY_LOG", "everything"}, {"GPUFERRY_HUGE_PAGES", "maybe"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_context *context = NULL;
        set_variable(cases[i][0], cases[i][1]);
        ferry_status status = ferry_open(NULL, &context);
        set_variable(cases[i][0], NULL);
        assert_fails(status, FERRY_ERROR_INVALID, cases[i][0]);
        assert_null(context);
    }
}

TEST(variables_are_read_loosely_and_options_in_code_win)
{
    const char *const variables[][2] = {{"GPUFERRY_ROUTE", " Staged\r"},
                                        {"GPUFERRY_THREADS", " 5 "},
                                        {"GPUFERRY_STAGING", "1.5 MB"},
                                        {"GPUFERRY_HUGE_PAGES", "No"}};
    for (size_t i = 0; i < COUNT(variables); i++)
        set_variable(variables[i][0], variables[i][1]);
    gf_settings inherited;
    gf_settings chosen;
    ferry_open_options options = {.struct_size = sizeof options,
                                  .staging_bytes = MIB,
                                  .threads = 2,
                                  .route = FERRY_ROUTE_DRIVER,
                                  .huge_pages = FERRY_SWITCH_ON};
    assert_ok(gf_settings_read(NULL, &inherited));
    assert_ok(gf_settings_read(&options, &chosen));
    for (size_t i = 0; i < COUNT(variables); i++)
        set_variable(variables[i][0], NULL);
    assert_true(inherited.route == FERRY_ROUTE_STAGED && inherited.threads == 5 &&
                inherited.staging_bytes == 1500000 && !inherited.huge_pages);
    assert_true(chosen.route == FERRY_ROUTE_DRIVER && chosen.threads == 2 &&
                chosen.staging_bytes == MIB && chosen.huge_pages);
}

TEST(a_device_that_is_not_there_is_an_error_with_the_reason)
{
    ferry_context *context = NULL;
    ferry_open_options options = {.struct_size = sizeof options, .device = "CUDA:99"};
    assert_fails(ferry_open(&options, &context), FERRY_ERROR_NO_DEVICE, "\"CUDA:99\": ");
}

TEST(ranks_divide_only_the_cpus_that_they_share)
{
    assert_int_equal(gf_pool_share_of_cpus(8, 112, 112, 0), 14);
    assert_int_equal(gf_pool_share_of_cpus(8, 14, 112, 0), 14);
    assert_int_equal(gf_pool_share_of_cpus(8, 56, 112, 0), 14);
    assert_int_equal(gf_pool_share_of_cpus(8, 4, 112, 0), 4);
    assert_int_equal(gf_pool_share_of_cpus(8, 16, 0, 0), 2);
    assert_int_equal(gf_pool_share_of_cpus(8, 14, 112, 32), 4);
    assert_int_equal(gf_pool_share_of_cpus(8, 2, 2, 1), 1);
}
