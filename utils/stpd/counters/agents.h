/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The PMAs that stpd runs: those of its devices, and one for each harvested port. */
#ifndef STPD_COUNTERS_AGENTS_H
#define STPD_COUNTERS_AGENTS_H

#include "rail_counters.h"

/* Both take whole MADs, and return whether there is a reply. A clear is stored before it. */
bool agents_ask_own(struct rail_counters *rail, enum stp_pma_asker asker, const u8 *request,
		    u8 *reply);

/* There is no reply unless a port at this LID has been harvested. */
bool agents_ask_harvested(u16 lid, const u8 *request, u8 *reply);

#endif
