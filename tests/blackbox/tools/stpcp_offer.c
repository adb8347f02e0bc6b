// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * stpcp-offer ADDRESS NAME SIZE OFFSET: asks a listener for what stpcp never would, a file of any
 * name with a byte at any offset. Prints the first refusal, or "agreed".
 */
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "utils/stpcp/session.h"

int main(int argc, char **argv)
{
	struct message offer = { .type = MESSAGE_OFFER, .flags = MESSAGE_REPLACE };
	struct message extent = { .type = MESSAGE_EXTENT, .length = 1 };
	struct session session = {};
	struct addrinfo *found;

	if (argc != 5 || getaddrinfo(argv[1], "4792", NULL, &found))
		errx(2, "usage: stpcp-offer ADDRESS NAME SIZE OFFSET");
	(void)snprintf(offer.text, sizeof(offer.text), "%s", argv[2]);
	offer.length = strtoull(argv[3], NULL, 0);
	extent.offset = strtoull(argv[4], NULL, 0);
	if (!session_connect(&session, found->ai_addr, token_given()))
		errx(1, "%s", session.problem);
	puts(session_ask(&session, offer) && session_ask(&session, extent) ? "agreed"
									   : session.problem);
	session_close(&session);
	freeaddrinfo(found);
	return 0;
}
