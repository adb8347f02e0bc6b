// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* This program runs itself under stp-run, so that its own calls go through the preload. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "fixture.h"

#define DEVICE "/sys/class/infiniband/stp0"
#define UVERBS "/dev/infiniband/uverbs0"

#define assert_fails_with(result, error)        \
	do {                                    \
		assert_int_equal(result, -1);   \
		assert_int_equal(errno, error); \
	} while (0)

#define assert_is_uverbs(result, status)                               \
	do {                                                           \
		assert_int_equal(result, 0);                           \
		assert_true(S_ISCHR((status).st_mode));                \
		assert_int_equal((status).st_rdev, makedev(231, 192)); \
	} while (0)

/* Returns the channel, or -1 with errno. */
static int send_command(int fd, u32 command, u16 out_words)
{
	struct ib_uverbs_create_comp_channel_resp response = { ~0U };
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_create_comp_channel body;
	} message = { { command, sizeof(message) / 4, out_words }, { (uintptr_t)&response } };

	return write(fd, &message, sizeof(message)) < 0 ? -1 : (int)response.fd;
}

static int create_channel(int fd)
{
	return send_command(fd, IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, 1);
}

TEST(other_paths_are_left_alone_and_start_nothing)
{
	struct stat status;
	int fd = open("file", O_CREAT | O_WRONLY, 0600);

	assert_int_equal(fstat(fd, &status), 0);
	assert_int_equal(status.st_mode, S_IFREG | 0600);
	assert_int_equal(access("/sys/class/net", F_OK), 0);
	assert_fails_with(access("/dev/infinibandana", F_OK), ENOENT);
	assert_fails_with(access("sys/class/infiniband", F_OK), ENOENT);
	assert_fails_with(create_channel(open("file", O_RDONLY)), EBADF);
	assert_int_equal(stp_control_connect(&defaults), -ECONNREFUSED);
}

TEST(every_kind_of_stat_shows_the_character_device)
{
	int (*old_stat)(int, const char *, struct stat *) = dlsym(RTLD_DEFAULT, "__xstat");
	int (*old_fstat)(int, int, struct stat *) = dlsym(RTLD_DEFAULT, "__fxstat");
	int (*fortified_open)(const char *, int) = dlsym(RTLD_DEFAULT, "__open64_2");
	int folder = open("/dev/infiniband", O_RDONLY);
	struct stat status;
	struct stat64 large;
	struct statx extended;

	assert_string_equal(first_line("/sys/class/infiniband_verbs", "uverbs0/dev"), "231:192");
	assert_is_uverbs(stat(UVERBS, &status), status);
	assert_is_uverbs(lstat64("//dev/./infiniband//uverbs0", &large), large);
	assert_is_uverbs(fstatat(folder, "uverbs0", &status, 0), status);
	assert_is_uverbs(old_stat(1, UVERBS, &status), status);
	assert_is_uverbs(fstat(open(UVERBS, O_RDWR), &status), status);
	assert_is_uverbs(fstat64(openat64(folder, "uverbs0", O_RDWR), &large), large);
	assert_is_uverbs(old_fstat(1, fortified_open(UVERBS, O_RDWR), &status), status);
	assert_int_equal(statx(AT_FDCWD, UVERBS, 0, STATX_BASIC_STATS, &extended), 0);
	assert_true(S_ISCHR(extended.stx_mode) && extended.stx_rdev_minor == 192);
	assert_int_equal(access(UVERBS, R_OK | W_OK), 0);
}

TEST(listings_and_real_paths_keep_the_public_names)
{
	char resolved[PATH_MAX], *allocated = realpath(DEVICE "/ports/..", NULL);
	struct dirent **entries;
	glob_t found;
	int count = scandir("/sys/class/infiniband", &entries, NULL, alphasort);

	assert_string_equal(allocated, DEVICE);
	free(allocated);
	assert_string_equal(realpath(DEVICE "/./ports", resolved), DEVICE "/ports");

	assert_int_equal(count, 3);
	assert_string_equal(entries[2]->d_name, "stp0");
	while (count--)
		free(entries[count]);
	free(entries);

	assert_int_equal(glob("/sys/class/infiniband/*/ports/*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 1);
	assert_string_equal(found.gl_pathv[0], DEVICE "/ports/1");
	globfree(&found);
	assert_fails_with(access("/dev/infiniband/uverbs1", F_OK), ENOENT);
}

TEST(uverbs_refuses_commands_that_have_no_context)
{
	int fd = open(UVERBS, O_RDWR | O_CLOEXEC);
	struct ib_uverbs_ioctl_hdr probe = { .length = sizeof(probe) };

	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_fails_with(create_channel(fd), EINVAL);
	assert_fails_with(ioctl(fd, RDMA_VERBS_IOCTL, &probe), ENOTTY);
	assert_fails_with(send_command(fd, IB_USER_VERBS_CMD_ALLOC_PD, 1), EOPNOTSUPP);
	assert_fails_with(send_command(fd, IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, 0), ENOSPC);
	assert_fails_with(write(fd, "", 1), EINVAL);
}

TEST(the_node_follows_its_descriptor)
{
	int fd = open(UVERBS, O_RDWR);
	int copy = dup(fd), status;
	pid_t child;

	close(fd);
	assert_fails_with(create_channel(fd), EBADF);
	assert_int_equal(open("/dev/null", O_RDONLY), fd);
	assert_fails_with(create_channel(fd), EBADF);
	assert_fails_with(create_channel(copy), EINVAL);

	child = fork();
	if (!child)
		_exit(create_channel(copy) >= 0 || errno != EINVAL || access(DEVICE, F_OK));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(a_lost_connection_is_made_again)
{
	int null = open("/dev/null", O_RDONLY), replaced = -1;

	assert_int_equal(access(DEVICE, F_OK), 0);
	end_daemon(SIGKILL);
	assert_int_equal(access(DEVICE, F_OK), 0);
	assert_int_equal(report()->port_error, 0);

	for (int fd = null + 1; fd < 1024; fd++) {
		struct ucred peer;

		if (!stp_control_peer(fd, &peer) && peer.pid > 0)
			replaced = dup2(null, fd);
	}
	assert_string_equal(first_line(DEVICE, "node_type"), "1: CA");
	assert_int_equal(read(replaced, &null, 1), 0);

	shell("rm -r stpd-runtime.*");
	assert_string_equal(first_line(DEVICE, "node_type"), "1: CA");
}

static char *hidden_mode;

static void end_daemon_and_show_mode(int signal)
{
	(void)signal;
	end_daemon(SIGTERM);
	mprotect(hidden_mode, 1, PROT_READ);
}

/* libc reads the mode after the preload has chosen the tree, and before it opens the file there. */
TEST(a_call_that_loses_its_tree_is_made_again_in_the_next)
{
	const struct sigaction once = { .sa_handler = end_daemon_and_show_mode,
					.sa_flags = SA_RESETHAND };
	char line[16];
	FILE *file;
	u32 first;

	assert_int_equal(access(DEVICE, F_OK), 0);
	first = report()->pid;
	hidden_mode = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*hidden_mode = 'r';
	assert_return_code(mprotect(hidden_mode, 1, PROT_NONE), errno);
	assert_return_code(sigaction(SIGSEGV, &once, NULL), errno);

	file = fopen(DEVICE "/node_type", hidden_mode);
	assert_non_null(file);
	assert_string_equal(fgets(line, sizeof(line), file), "1: CA\n");
	assert_int_not_equal(report()->pid, first);
	fclose(file);
}

TEST(a_umad_file_outlives_stpd)
{
	struct stp_umad get = { .header = { .timeout_ms = TIMEOUT_MS },
				.mad = { 1, 4, 1, 1, [17] = 0x12, [65] = 1 } },
			answer;
	int umad = open("/dev/infiniband/umad0", O_RDWR);

	end_daemon(SIGKILL);
	assert_false(is_readable(umad, 0));
	assert_int_equal(write(umad, &get, sizeof(get)), sizeof(get));
	assert_int_equal(read(umad, &answer, sizeof(answer)), sizeof(answer));
	assert_int_equal(answer.header.status, 0);
	assert_int_equal(answer.mad[3], 0x81);
}

static int create_id(int channel)
{
	struct rdma_ucm_create_id_resp response;
	struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_create_id body;
	} message = { { RDMA_USER_CM_CMD_CREATE_ID, sizeof(message.body), sizeof(response) },
		      { .response = (uintptr_t)&response, .ps = RDMA_PS_TCP } };

	return write(channel, &message, sizeof(message)) < 0 ? errno : 0;
}

/* Stops until its child has begun to use their channel. Returns the child's errno. */
static int leave_channel_to_child(int cue)
{
	int channel = open("/dev/infiniband/rdma_cm", O_RDWR), status = -1;
	char byte;

	if (!fork())
		_exit(read(cue, &byte, 1) != 1 ? EIO : create_id(channel));
	raise(SIGSTOP);
	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

TEST(a_child_waits_for_its_parent_to_hand_their_channel_over)
{
	int cue[2], status;
	pid_t parent;

	assert_return_code(pipe(cue), errno);
	parent = fork();
	if (!parent)
		_exit(leave_channel_to_child(cue[0]));
	assert_int_equal(waitpid(parent, &status, WUNTRACED), parent);
	end_daemon(SIGKILL);
	open_instance(NULL);
	assert_int_equal(write(cue[1], "", 1), 1);

	/* The test is right however long this is. It gives a child that does not wait time to fail.
	 */
	usleep(100000);
	kill(parent, SIGCONT);
	assert_int_equal(waitpid(parent, &status, 0), parent);
	assert_int_equal(status, 0);
}

static void *look_repeatedly(void *failures)
{
	for (int i = 0; i < 200; i++)
		*(int *)failures += access(DEVICE, F_OK) != 0;
	return NULL;
}

TEST(threads_may_all_be_first)
{
	pthread_t threads[4];
	int failures[4] = { 0 };

	for (int i = 0; i < 4; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, look_repeatedly, &failures[i]),
				 0);
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(failures[i], 0);
	}
}

TEST(shells_and_stock_tools_see_the_device)
{
	assert_int_equal(access(DEVICE, F_OK), 0);
	expect_shell("cat " DEVICE "/ports/1/link_layer", 0, "Ethernet\n");
	expect_shell("ls -l /dev/infiniband/ " UVERBS, 0, "crw-rw-rw- * 231, 192 *crw*uverbs0\n");
	expect_shell("echo /sys/class/infiniband/*", 0, DEVICE "\n");
	expect_shell("cd " DEVICE "; echo ports/*; test -r fw_ver", 0, "ports/1\n");
	expect_shell("bash -c 'cd " DEVICE "; read -r type <node_type; echo $type'", 0, "1: CA\n");
	expect_shell("realpath " DEVICE "/ports/..", 0, DEVICE "\n");
	expect_shell("find " DEVICE " -name rate", 0, DEVICE "/ports/1/rate\n");
	expect_shell("ibstat", 0, "CA 'stp0'*State: Active*Rate: 100*Link layer: Ethernet\n");
	expect_shell("ibstatus", 0, "*'stp0' port 1*ffff:7f00:0001*4: ACTIVE*");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(other_paths_are_left_alone_and_start_nothing),
		ISOLATED(every_kind_of_stat_shows_the_character_device),
		ISOLATED(listings_and_real_paths_keep_the_public_names),
		ISOLATED(uverbs_refuses_commands_that_have_no_context),
		ISOLATED(the_node_follows_its_descriptor),
		ISOLATED(a_lost_connection_is_made_again),
		ISOLATED(a_call_that_loses_its_tree_is_made_again_in_the_next),
		ISOLATED(a_umad_file_outlives_stpd),
		ISOLATED(a_child_waits_for_its_parent_to_hand_their_channel_over),
		ISOLATED(threads_may_all_be_first),
		ISOLATED(shells_and_stock_tools_see_the_device),
	};

	continue_under_stp_run(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
