// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "guests.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "libstp/os/random.h"
#include "utils/stpd/base/store.h"

static struct stp_guest_key *key;

int guests_start(void)
{
	u64 halves[2];
	int error = stp_random_fill(halves, sizeof(halves));

	key = store_memory(STORE_GUEST_KEY, sizeof(*key));
	if (!error && !geteuid() && !*key->digits)
		(void)snprintf(key->digits, sizeof(key->digits), "%016" PRIx64 "%016" PRIx64,
			       halves[0], halves[1]);
	return error;
}

struct stp_guest_key guests_key(void)
{
	return *key;
}

/* It takes as long for every wrong key. */
bool guests_accept(const struct stp_guest_key *shown)
{
	unsigned int difference = 0;

	if (!key) /* a mirror has no guests */
		return false;
	for (size_t i = 0; i < sizeof(key->digits); i++)
		difference |= (u8)key->digits[i] ^ (u8)shown->digits[i];
	return *key->digits && !difference;
}
