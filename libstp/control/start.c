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
#include "libstp/control/names.h"
#include "libstp/os/locate.h"
#include "libstp/os/log.h"
#include "libstp/os/private_fds.h"

/* The pauses between attempts double, and add up to four seconds. */
#define MAX_ATTEMPTS	 13
#define FIRST_PAUSE_USEC 1000U

/* For so many, the start is left to whoever else is about to make it. */
#define PATIENT_ATTEMPTS 11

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
static int run_daemon(char *program, enum stp_server server, u16 udp_port)
{
	char port[sizeof("65535")];
	char *arguments[] = { program, "--port", port, server == STP_MIRROR ? "--mirror" : NULL,
			      NULL };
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
	/* One that was killed is simply tried again. */
	return WIFEXITED(status) && WEXITSTATUS(status) ? -ECANCELED : 0;
}

static int start_daemon(enum stp_server server, u16 udp_port)
{
	char program[PATH_MAX];
	int error = stp_locate(STP_PROGRAMS, "stpd", program);

	if (error) {
		stp_complain("cannot find stpd, which is installed with this file: %s",
			     strerror(-error));
		return error;
	}
	error = run_daemon(program, server, udp_port);
	if (error == -ECANCELED)
		stp_complain("%s failed to start", program);
	else if (error)
		stp_complain("cannot start %s: %s", program, strerror(-error));
	return error;
}

/* A guest cannot start root's stpd, but any context of root's that has the store will. */
static bool awaits_root(const struct stp_settings *settings)
{
	return geteuid() && *settings->guest_key.digits &&
	       stp_store_name_is_taken(0, settings->udp_port);
}

/* When stpd dies, all its clients come here at once. */
static int start_in_turn(enum stp_server server, const struct stp_settings *settings,
			 bool is_patient)
{
	int turn, error;

	if (is_patient && server == STP_DAEMON && awaits_root(settings))
		return 0;
	turn = stp_name_take((struct stp_name){ geteuid(), settings->udp_port, "start", server });
	if (is_patient && turn == -EADDRINUSE)
		return 0;
	/* The child of a fork must not keep the turn. */
	(void)stp_private_fd(&turn, turn);
	error = start_daemon(server, settings->udp_port);
	stp_private_fd_close(&turn);
	return error;
}

static int start(enum stp_server server, const struct stp_settings *settings)
{
	__auto_type connect_to_it = server == STP_MIRROR ? stp_mirror_connect : stp_control_connect;
	int fd = connect_to_it(settings);

	for (int attempt = 0; fd == -ECONNREFUSED && attempt < MAX_ATTEMPTS; attempt++) {
		int error;

		/* The name is held by an stpd that is leaving, or not yet listening. */
		if (attempt) {
			usleep(FIRST_PAUSE_USEC << (attempt - 1));
			fd = connect_to_it(settings);
			if (fd != -ECONNREFUSED)
				break;
		}
		error = start_in_turn(server, settings, attempt < PATIENT_ATTEMPTS);
		if (error)
			return error;
		fd = connect_to_it(settings);
	}
	if (fd < 0)
		stp_complain("cannot reach stpd: %s", stp_control_explain(fd));
	return fd;
}

int stp_control_start(const struct stp_settings *settings)
{
	return start(STP_DAEMON, settings);
}

int stp_control_ask_for_tree(enum stp_server server, const struct stp_settings *settings,
			     const struct stp_fds *pidfd, struct stp_reply *reply)
{
	struct stp_request request = { .type = STP_REQUEST_INSTANCE, .netdevs = settings->netdevs };
	int error = -ECONNRESET;

	for (int i = 0; i < STP_CONTROL_TRIES && stp_control_is_lost(error); i++) {
		int socket = start(server, settings);

		if (socket < 0)
			return socket;
		error = stp_control_call(socket, &request, pidfd, reply, NULL);
		if (!error)
			return socket;
		close(socket);
	}
	stp_complain("stpd cannot set up the device: %s", strerror(-error));
	return error;
}
