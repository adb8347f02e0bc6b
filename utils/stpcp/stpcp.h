/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The two jobs of stpcp. Each reports its own problems, and returns whether it had none. */
#ifndef STPCP_STPCP_H
#define STPCP_STPCP_H

#include <stdbool.h>
#include <sys/socket.h>

#define DEFAULT_PORT "4792"

struct settings {
	const char *place; /* the address as the user wrote it */
	const char *host;
	struct sockaddr *address;
	bool replace;
	bool keep;
	bool once;
	bool quiet;
};

bool send_files(const struct settings *settings, char *const *paths, int count);
bool listen_for_files(const struct settings *settings, const char *directory);

#endif
