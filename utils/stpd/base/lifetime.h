/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Decides when stpd leaves: a second after the device's last user, once no connection is open.
 * A connection alone does not restart that second, so watching stpd does not keep it alive.
 */
#ifndef STPD_BASE_LIFETIME_H
#define STPD_BASE_LIFETIME_H

/* The start counts as a user, to be removed once stpd serves. */
void lifetime_start(void);
void lifetime_add_user(void);
void lifetime_remove_user(void);
void lifetime_add_connection(void);
void lifetime_remove_connection(void);

#endif
