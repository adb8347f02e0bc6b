/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the contexts who has each block of QP numbers. */
#ifndef STPD_CONTEXTS_DIRECTORY_H
#define STPD_CONTEXTS_DIRECTORY_H

/* To follow each change of the roster or the blocks, before any program can hear of it. */
void directory_publish(void);

#endif
