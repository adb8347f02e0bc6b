// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "peer_lids.h"

#include <arpa/inet.h>
#include <errno.h>

#include "libstp/control/umad.h"
#include "totals.h"

#define SECTION "lid"

bool peer_lid_address(u16 lid, struct stp_gid *address)
{
	const struct kv_file *kv_file = totals_kv_file();

	for (size_t i = 0; i < kv_file->count; i++) {
		const char *name = kv_file_name_in(&kv_file->lines[i], SECTION);

		if (name && kv_file->lines[i].value == lid)
			return inet_pton(AF_INET6, name, address) == 1;
	}
	return false;
}

static u64 next_lid(const struct kv_file *kv_file)
{
	u64 lid = STP_FIRST_PEER_LID;

	for (size_t i = 0; i < kv_file->count; i++) {
		if (kv_file_name_in(&kv_file->lines[i], SECTION))
			lid = stp_max(lid, kv_file->lines[i].value + 1);
	}
	return lid;
}

int peer_lid_of(const struct stp_gid *address)
{
	struct kv_file *kv_file = totals_kv_file();
	char name[INET6_ADDRSTRLEN];
	u64 lid;
	int error;

	inet_ntop(AF_INET6, address, name, sizeof(name));
	lid = kv_file_get(kv_file, SECTION, name);
	if (!lid)
		lid = next_lid(kv_file);
	if (lid >= STP_FIRST_PEER_LID + STP_NUM_PEER_LIDS)
		return -ENOSPC;
	kv_file_set(kv_file, SECTION, name, lid);
	error = totals_save();
	return error ? error : (int)lid;
}
