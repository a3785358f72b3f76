// Seeds of folded text, for profile.c.
#include "tests/fuzz/harness.h"

void harness_add_seeds(GPtrArray *seeds)
{
    add_text_seed(seeds, "main;serve;parse 400\n[truncated];read_[k] 5\nmain;main;f_[i];g_[j] 1\n");
    add_text_seed(seeds, "\xef\xbb\xbf# note\r\n\r\nmain;a b\t1.5\r\n_#c;[unsampled] 2e3");
}
