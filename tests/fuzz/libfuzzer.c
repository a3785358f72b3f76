#include "tests/fuzz/harness.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Writes the seeds into the corpus, if the last argument is one. Paths must be absolute, for a
// harness may change the working folder.
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *corpus = (*argv)[*argc - 1];
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    harness_add_seeds(seeds);
    for (guint i = 0; i < seeds->len && g_file_test(corpus, G_FILE_TEST_IS_DIR); i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
        g_file_set_contents(path, g_bytes_get_data(seeds->pdata[i], NULL),
                            (gssize)g_bytes_get_size(seeds->pdata[i]), NULL);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_run(data, size);
    return 0;
}
