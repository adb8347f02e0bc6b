/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_RUN_RAILS_H
#define STP_RUN_RAILS_H

/*
 * Sets STP_NETDEV to the running interfaces that have an address beyond their link, in the order of
 * their indices. Exits with a message if there is none, or too many.
 */
void rails_choose(void);

#endif
