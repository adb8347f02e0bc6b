/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What stpcp shows: a progress bar on a terminal, and a line for each file. */
#ifndef STPCP_DISPLAY_H
#define STPCP_DISPLAY_H

#include <stdbool.h>
#include <stdint.h>

struct bar {
	const char *name;
	uint64_t size;
	uint64_t started_at, drawn_at;
	bool is_shown;
};

/* Shown on the standard error, if that is a terminal and `is_wanted`. */
struct bar bar_start(const char *name, uint64_t size, bool is_wanted);
void bar_update(void *bar, uint64_t position);
void bar_end(struct bar *bar, bool is_complete);

/* These print names and reasons, which may be a stranger's, with no control character. */
void display_done(const char *verb, const char *name, uint64_t size);
void display_problem(const char *name, const char *problem);

#endif
