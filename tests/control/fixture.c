// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fixture.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libstp/os/locate.h"

struct stp_settings defaults;

static char directory[64];

static void write_proc(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void become_root_in_user_namespace(void)
{
	char uid_map[32], gid_map[32];

	snprintf(uid_map, sizeof(uid_map), "0 %u 1", geteuid());
	snprintf(gid_map, sizeof(gid_map), "0 %u 1", getegid());
	assert_return_code(unshare(CLONE_NEWUSER | CLONE_NEWNET), errno);
	write_proc("/proc/self/setgroups", "deny");
	write_proc("/proc/self/uid_map", uid_map);
	write_proc("/proc/self/gid_map", gid_map);
}

static void find_programs(void)
{
	static bool found;
	char folder[PATH_MAX], *path;

	if (found)
		return;
	assert_int_equal(stp_locate(STP_PROGRAMS, "stpd", folder), 0);
	*strrchr(folder, '/') = '\0';
	assert_true(asprintf(&path, "%s:%s:/usr/sbin:/sbin", folder, getenv("PATH")) > 0);
	found = !setenv("PATH", path, 1);
	free(path);
}

void enter_network_namespace(void)
{
	if (unshare(CLONE_NEWNET))
		become_root_in_user_namespace();
	find_programs();
	setenv("STP_KEEP_COUNTERS", "off", 1);
	shell("ip link set lo up");
}

void continue_under_stp_run(int argc, char **argv)
{
	if (argc == 1) {
		enter_network_namespace();
		execlp("stp-run", "stp-run", argv[0], "preloaded", NULL);
		fail_msg("cannot run stp-run: %s", strerror(errno));
	}
	assert_int_equal(stp_settings_read(&defaults), 0);
	end_daemon(SIGTERM);
}

int fixture_setup(void **state)
{
	struct rlimit files;

	(void)state;
	enter_network_namespace();
	snprintf(directory, sizeof(directory), "/tmp/stp-control-test.XXXXXX");
	if (getrlimit(RLIMIT_NOFILE, &files))
		return -1;
	files.rlim_cur = files.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &files) || !mkdtemp(directory) || chdir(directory) ||
	       setenv("XDG_RUNTIME_DIR", directory, 1) || setenv("LC_ALL", "C", 1) ||
	       stp_settings_read(&defaults);
}

int fixture_teardown(void **state)
{
	int socket = stp_control_connect(&defaults);
	char script[sizeof("rm -rf ") + sizeof(directory)];

	(void)state;
	if (socket >= 0) {
		end_daemon(SIGTERM);
		close(socket);
	}
	snprintf(script, sizeof(script), "rm -rf %s", directory);
	shell(script);
	return chdir("/");
}

bool is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1;
}

void expect_shell(const char *script, int status, const char *output_pattern)
{
	char command[4096], output[8192];
	FILE *stream;
	int result;

	snprintf(command, sizeof(command), "exec 2>&1; set -e; %s", script);
	stream = popen(command, "re"); // NOLINT(cert-env33-c): a shell is what is wanted
	assert_non_null(stream);
	output[fread(output, 1, sizeof(output) - 1, stream)] = '\0';
	result = pclose(stream);
	result = WIFSIGNALED(result) ? -WTERMSIG(result) : WEXITSTATUS(result);
	if (result != status || fnmatch(output_pattern, output, 0))
		fail_msg("%s\nended with %d and printed:\n%s\nexpected %d and:\n%s", script, result,
			 output, status, output_pattern);
}

void shell(const char *script)
{
	expect_shell(script, 0, "");
}

const char *first_line(const char *folder, const char *name)
{
	static char line[256];
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "re");
	if (!file)
		return "(missing)";
	assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

const struct stp_report *report(void)
{
	static const struct stp_report *latest;

	if (latest)
		stp_report_free(latest);
	latest = NULL;
	assert_int_equal(stp_report_fetch(&defaults, &latest), 0);
	return latest;
}

u64 total(enum stp_counter counter)
{
	return report()->totals.value[counter];
}

int watch_daemon(void)
{
	int pidfd = syscall(SYS_pidfd_open, report()->pid, 0);

	assert_return_code(pidfd, errno);
	return pidfd;
}

void end_daemon(int signal)
{
	int pidfd = watch_daemon();

	assert_return_code(syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0), errno);
	assert_true(is_readable(pidfd, TIMEOUT_MS));
	close(pidfd);
}

int call(int socket, struct stp_request request, const struct stp_fds *send,
	 struct stp_reply *reply)
{
	struct stp_reply unwanted;

	return stp_control_call(socket, &request, send, reply ? reply : &unwanted, NULL);
}

int open_instance(struct stp_reply *reply)
{
	int socket = stp_control_start(&defaults);

	assert_return_code(socket, -socket);
	assert_int_equal(call(socket, REQUEST(INSTANCE), NULL, reply), 0);
	return socket;
}

void hang_up(int socket)
{
	shutdown(socket, SHUT_WR);
	assert_true(is_readable(socket, TIMEOUT_MS));
	close(socket);
}

int occupy_udp_port(bool shared)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(defaults.udp_port) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_return_code(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ shared }, sizeof(int)),
			   errno);
	assert_return_code(bind(fd, (struct sockaddr *)&any, sizeof(any)), errno);
	return fd;
}

struct stp_gid gid_of(const char *address)
{
	struct stp_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	assert_true(inet_pton(AF_INET, address, gid.raw + 12) ||
		    inet_pton(AF_INET6, address, &gid));
	return gid;
}
