// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "path_mtu.h"

#define BASE_SIZE     1232 /* what any IPv6 path carries */
#define TRIES	      3
#define PRECISION     8
#define SEARCH_PERIOD (60 * STP_SEC)

void stp_path_mtu_init(struct stp_path_mtu *mtu, u32 largest)
{
	*mtu = (struct stp_path_mtu){ .size = stp_min(largest, BASE_SIZE), .largest = largest };
}

/* The links' own size is the likeliest. After that, the search halves what is left. */
static u32 candidate(const struct stp_path_mtu *mtu)
{
	if (mtu->ceiling == mtu->largest)
		return mtu->ceiling > mtu->size ? mtu->ceiling : 0;
	return mtu->ceiling >= mtu->size + PRECISION ? (mtu->size + mtu->ceiling + 1) / 2 : 0;
}

u32 stp_path_mtu_probe(struct stp_path_mtu *mtu, u32 number, u64 now)
{
	if (mtu->probed)
		return 0;
	if (now >= mtu->search_again_at) {
		mtu->search_again_at = now + SEARCH_PERIOD;
		mtu->ceiling = mtu->largest;
		mtu->failures = 0;
	}
	mtu->probed = candidate(mtu);
	mtu->probe_number = number;
	return mtu->probed;
}

void stp_path_mtu_take_report(struct stp_path_mtu *mtu, u32 highest_number, u16 padded_number)
{
	if (!mtu->probed || stp_before(highest_number, mtu->probe_number))
		return;
	if (padded_number == (u16)mtu->probe_number) {
		mtu->size = mtu->probed;
		mtu->failures = 0;
	} else if (++mtu->failures == TRIES) {
		mtu->ceiling = mtu->probed - 1;
		mtu->failures = 0;
	}
	mtu->probed = 0;
}

bool stp_path_mtu_shrink(struct stp_path_mtu *mtu)
{
	if (mtu->size == STP_MIN_STREAM_DATAGRAM)
		return false;
	mtu->size =
		mtu->size > BASE_SIZE ? BASE_SIZE : stp_max(mtu->size / 2, STP_MIN_STREAM_DATAGRAM);
	mtu->probed = 0;
	mtu->search_again_at = 0;
	return true;
}
