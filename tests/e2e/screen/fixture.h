// Saved profiles with exact figures, written to scratch_dir().
#pragma once

#include "tests/support/terminal.h"

// "shop.pprof": ten seconds, 12.5 s of CPU time.
//
//                                                     first half  second half
//     main > handle_order > price_items                  3.0 s       1.5 s
//     main > handle_order > write_invoice > format_money 1.5 s       1.0 s
//     main > handle_order > audit_order > format_money   0.5 s       0.5 s
//     main > recount_stock                                           2.0 s
//     pack_boxes > tape_box (inlined), on packer-1 and packer-2: 1.25 s each, and asleep otherwise
//
// Two more threads, "sleeper", only wait. Its source is "till.c", built as "/build/till.c".
void write_shop_profile(void);

// "odd.folded": very long, wide and hostile names, and a stack 10,000 deep.
void write_odd_profile(void);
