// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Starts stpd on demand, from inside any program. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/locate.h"
#include "libstp/os/log.h"

/* The pauses between attempts double, and add up to four seconds. */
#define MAX_ATTEMPTS	 13
#define FIRST_PAUSE_USEC 1000U

/* Returns the environment less LD_PRELOAD, in an array for the caller to free. */
static char **daemon_environment(void)
{
	static const char unwanted[] = "LD_PRELOAD=";
	size_t count = 0, kept = 0;
	char **copy;

	while (environ && environ[count])
		count++;
	copy = calloc(count + 1, sizeof(*copy));
	for (size_t i = 0; copy && i < count; i++) {
		if (strncmp(environ[i], unwanted, strlen(unwanted)) != 0)
			copy[kept++] = environ[i];
	}
	return copy;
}

/* The process that is spawned ends once an stpd has the socket, be it this one or a rival. */
static int run_daemon(char *program, u16 udp_port)
{
	char port[sizeof("65535")];
	char *arguments[] = { program, "--port", port, NULL };
	char **environment = daemon_environment();
	int error, status = 0;
	pid_t pid;

	if (!environment)
		return -ENOMEM;
	(void)snprintf(port, sizeof(port), "%u", udp_port);
	error = posix_spawn(&pid, program, NULL, NULL, arguments, environment);
	free(environment);
	if (error)
		return -error;

	/* This fails harmlessly where the program ignores SIGCHLD or reaps every child. */
	(void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status ? -ECANCELED : 0;
}

static int start_daemon(u16 udp_port)
{
	char program[PATH_MAX];
	int error = stp_locate(STP_PROGRAMS, "stpd", program);

	if (error) {
		stp_complain("cannot find stpd, which is installed with this file: %s",
			     strerror(-error));
		return error;
	}
	error = run_daemon(program, udp_port);
	if (error == -ECANCELED)
		stp_complain("%s failed to start", program);
	else if (error)
		stp_complain("cannot start %s: %s", program, strerror(-error));
	return error;
}

int stp_control_start(const struct stp_settings *settings)
{
	int fd = stp_control_connect(settings);

	for (int attempt = 0; fd == -ECONNREFUSED && attempt < MAX_ATTEMPTS; attempt++) {
		int error;

		/* The name is held by an stpd that is leaving, or not yet listening. */
		if (attempt)
			usleep(FIRST_PAUSE_USEC << (attempt - 1));
		error = start_daemon(settings->udp_port);
		if (error)
			return error;
		fd = stp_control_connect(settings);
	}
	if (fd < 0)
		stp_complain("cannot reach stpd: %s", stp_control_explain(fd));
	return fd;
}
