/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* stpcp's listener, with the input for its one sender. It may create nothing outside its directory.
 */
#ifndef TESTS_FUZZ_STPCP_H
#define TESTS_FUZZ_STPCP_H

#include "input.h"

void stpcp_prepare(const char *scratch_folder);
void stpcp_listen(struct input *input);

#endif
