// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <infiniband/verbs.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"
#include "libstp/os/locate.h"

#define OPENED	"opened\n"
#define VERDICT "probe: "

static struct ibv_context *open_device(struct ibv_device **devices, const char *name)
{
	struct ibv_context *context;

	while (devices && *devices && strcmp(ibv_get_device_name(*devices), name) != 0)
		devices++;
	if (!devices || !*devices) {
		printf(VERDICT "libibverbs does not list it\n");
		return NULL;
	}
	context = ibv_open_device(*devices);
	if (!context)
		printf(VERDICT "%m\n");
	return context;
}

int probe_serve(const char *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = open_device(devices, device);

	if (devices)
		ibv_free_device_list(devices);
	if (!context)
		return EXIT_FAILURE;
	if (fputs(OPENED, stdout) >= 0 && !fflush(stdout))
		(void)getchar();
	return ibv_close_device(context) ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Returns 0 or a positive errno. */
static int spawn(struct probe *probe, char **arguments)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(&actions, ends[1], fd);
	error = posix_spawn(&probe->pid, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	probe->socket = ends[0];
	return error;
}

/* The probe's own verdict says least, and so counts only where nobody else has spoken. */
static void hear(struct probe *probe)
{
	FILE *stream = fdopen(dup(probe->socket), "r");
	char line[sizeof(probe->message)];

	while (stream && !probe->has_opened && fgets(line, sizeof(line), stream)) {
		size_t skipped = strncmp(line, VERDICT, strlen(VERDICT)) ? 0 : strlen(VERDICT);

		probe->has_opened = !strcmp(line, OPENED);
		line[strcspn(line, "\n")] = '\0';
		if (!skipped || !*probe->message)
			memcpy(probe->message, line + skipped, strlen(line + skipped) + 1);
	}
	if (stream)
		(void)fclose(stream);
}

void probe_start(struct probe *probe, const char *device, bool under_stp_run)
{
	char launcher[PATH_MAX], self[PATH_MAX], option[] = "--" PROBE_OPTION;
	char *arguments[] = { launcher, self, "doctor", option, (char *)device, NULL };
	int error = -stp_locate(STP_PROGRAMS, "stp-run", launcher);

	*probe = (struct probe){ .socket = -1 };
	if (!error)
		error = -stp_locate(STP_PROGRAMS, "stpctl", self);
	if (!error)
		error = spawn(probe, under_stp_run ? arguments : arguments + 1);
	if (error)
		(void)snprintf(probe->message, sizeof(probe->message),
			       "cannot run the stp-run beside stpctl: %s", strerror(error));
	else
		hear(probe);
}

void probe_end(struct probe *probe)
{
	if (probe->socket >= 0)
		close(probe->socket);
	if (probe->pid)
		waitpid(probe->pid, NULL, 0);
}
