/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives each test a network namespace and a directory of its own, and ends the stpd it started. */
#ifndef TESTS_CONTROL_FIXTURE_H
#define TESTS_CONTROL_FIXTURE_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "libstp/control/client.h"
#include "libstp/control/report.h"

#define TIMEOUT_MS 10000

#define TEST(name)     static void name(void **state __attribute__((unused)))
#define ISOLATED(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

#define assert_eventually(condition)                               \
	do {                                                       \
		for (int waited = 0; !(condition); waited++) {     \
			if (waited == TIMEOUT_MS)                  \
				fail_msg("never: %s", #condition); \
			usleep(1000);                              \
		}                                                  \
	} while (0)

#define REQUEST(name, ...) ((struct stp_request){ .type = STP_REQUEST_##name, __VA_ARGS__ })

extern struct stp_settings defaults;

/* Needs root or user namespaces. Only lo is there, and it is up. */
void enter_network_namespace(void);

/* For main(): runs the program again under stp-run, where this returns with no stpd running. */
void continue_under_stp_run(int argc, char **argv);

/* The directory is the current one and $XDG_RUNTIME_DIR. The programs are first in $PATH. */
int fixture_setup(void **state);
int fixture_teardown(void **state);

bool is_readable(int fd, int timeout_ms);

/* Fails unless a script has this status (negative for a signal) and its outputs match the glob. */
void expect_shell(const char *script, int status, const char *output_pattern);
void shell(const char *script);

/* Returns the first line of a file, until the next call. */
const char *first_line(const char *folder, const char *name);

/* Returns stpd's state, until the next call. */
const struct stp_report *report(void);
u64 total(enum stp_counter counter);

/* Returns a pidfd of the running stpd. */
int watch_daemon(void);
void end_daemon(int signal);

int call(int socket, struct stp_request request, const struct stp_fds *send,
	 struct stp_reply *reply);

/* Starts stpd if need be, and returns a connection that holds the instance of every interface. */
int open_instance(struct stp_reply *reply);

/* Closes a connection, and waits until stpd has noticed. */
void hang_up(int socket);

/* Returns a socket that holds the UDP port, as another program's might. */
int occupy_udp_port(bool shared);

struct stp_gid gid_of(const char *address);

#endif
