/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A child that sleeps until stpd is killed, and then removes its files. */
#ifndef STPD_BASE_SWEEPER_H
#define STPD_BASE_SWEEPER_H

/* `lock` is from runtime_dir_make(). If there can be no child, the files wait for the next stpd. */
void sweeper_start(int lock);
void sweeper_stop(void);

#endif
