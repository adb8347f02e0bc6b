/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Replacing a function of libc for libc's own callers too, whom no symbol can intercept. */
#ifndef STP_PRELOAD_PATCH_H
#define STP_PRELOAD_PATCH_H

/*
 * Makes the function begin with a jump to `replacement`. One that another library or a debugger
 * has already changed is left alone. Returns 0 or a negative errno.
 */
int patch_libc(const char *name, void *replacement);

#endif
