// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "peer_lids.h"

#include <arpa/inet.h>
#include <errno.h>

#include "libstp/control/umad.h"
#include "totals.h"

#define SECTION "lid"

bool peer_lid_address(u16 lid, struct stp_gid *address)
{
	const struct sheet *sheet = totals_sheet();

	for (size_t i = 0; i < sheet->count; i++) {
		const char *name = sheet_name_in(&sheet->lines[i], SECTION);

		if (name && sheet->lines[i].value == lid)
			return inet_pton(AF_INET6, name, address) == 1;
	}
	return false;
}

static u64 next_lid(const struct sheet *sheet)
{
	u64 lid = STP_FIRST_PEER_LID;

	for (size_t i = 0; i < sheet->count; i++) {
		if (sheet_name_in(&sheet->lines[i], SECTION))
			lid = stp_max(lid, sheet->lines[i].value + 1);
	}
	return lid;
}

int peer_lid_of(const struct stp_gid *address)
{
	struct sheet *sheet = totals_sheet();
	char name[INET6_ADDRSTRLEN];
	u64 lid;
	int error;

	inet_ntop(AF_INET6, address, name, sizeof(name));
	lid = sheet_get(sheet, SECTION, name);
	if (!lid)
		lid = next_lid(sheet);
	if (lid >= STP_FIRST_PEER_LID + STP_NUM_PEER_LIDS)
		return -ENOSPC;
	sheet_set(sheet, SECTION, name, lid);
	error = totals_save();
	return error ? error : (int)lid;
}
