// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "fake_context.h"

#define NUM_STARTERS 12

TEST(stpd_outlasts_the_command_and_then_leaves_nothing)
{
	int first_user = open_instance(NULL), daemon = watch_daemon();

	close(first_user);
	shell("stp-run sh -c 'sleep 1.2; stpctl status >/dev/null'");

	/* Being watched does not keep it. */
	assert_eventually(close(stp_control_connect(&defaults)));
	assert_true(is_readable(daemon, TIMEOUT_MS));
	shell("ls -A");
}

static void *start(void *socket)
{
	*(int *)socket = stp_control_start(&defaults);
	return NULL;
}

TEST(starters_at_once_share_one_stpd)
{
	pthread_t threads[NUM_STARTERS];
	int sockets[NUM_STARTERS];
	struct stp_reply first, reply;

	for (int i = 0; i < NUM_STARTERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, start, &sockets[i]), 0);
	for (int i = 0; i < NUM_STARTERS; i++)
		pthread_join(threads[i], NULL);
	open_instance(&first);
	for (int i = 0; i < NUM_STARTERS; i++) {
		assert_int_equal(call(sockets[i], REQUEST(INSTANCE), NULL, &reply), 0);
		assert_string_equal(reply.tree, first.tree);
	}
	expect_shell("ls | wc -l", 0, "1\n");
}

static void *leave_without_greeting(void *listener)
{
	is_readable(*(int *)listener, TIMEOUT_MS);
	close(*(int *)listener);
	return NULL;
}

TEST(a_client_that_meets_a_leaving_stpd_starts_another)
{
	struct sockaddr_un address;
	socklen_t length = stp_control_address(defaults.udp_port, &address);
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	pthread_t leaver;

	assert_return_code(bind(listener, (struct sockaddr *)&address, length), errno);
	assert_return_code(listen(listener, 1), errno);
	assert_int_equal(pthread_create(&leaver, NULL, leave_without_greeting, &listener), 0);
	assert_int_equal(fake_open(NULL).port_error, 0);
	pthread_join(leaver, NULL);
}

TEST(a_killed_stpd_is_noticed_and_its_files_are_swept)
{
	struct fake_context context = fake_open(NULL);
	struct stp_reply killed, next;

	open_instance(&killed);
	shell("mkdir stpd-runtime.kept");
	end_daemon(SIGKILL);
	assert_true(is_readable(context.events, TIMEOUT_MS));
	assert_eventually(access(killed.tree, F_OK));

	/* As if the sweeper had been killed too. */
	shell("mkdir -p stpd-runtime.ORPHAN/view-0");
	open_instance(&next);
	assert_int_equal(next.port_error, EADDRINUSE);
	assert_int_equal(access("stpd-runtime.ORPHAN", F_OK), -1);
	assert_int_equal(access("stpd-runtime.kept", F_OK), 0);
	close(context.udp);
	assert_int_equal(fake_open(NULL).port_error, 0);
}

TEST(another_stpd_keeps_its_files)
{
	struct stp_reply ours;

	open_instance(&ours);
	defaults.udp_port++;
	open_instance(NULL);
	end_daemon(SIGTERM);
	defaults.udp_port--;
	expect_shell("stat -c %a stpd-runtime.*", 0, "700\n");
	assert_int_equal(access(ours.tree, F_OK), 0);
}

TEST(an_unusable_directory_is_passed_over)
{
	shell("mkdir second; XDG_RUNTIME_DIR=$PWD/missing TMPDIR=$PWD/second "
	      "stp-run sh -c 'test -d second/stpd-runtime.*'");
}

TEST(a_full_directory_is_passed_over)
{
	shell("mkdir full second; unshare --mount sh -ec '"
	      "mount -t tmpfs -o size=8k full full; "
	      "XDG_RUNTIME_DIR=$PWD/full TMPDIR=$PWD/second stp-run "
	      "cat /sys/class/infiniband/stp0/node_type | grep -q CA'");
}

TEST(stpd_inherits_nothing_from_its_starter)
{
	sigset_t blocked, before;
	char script[512];
	int ends[2];

	assert_return_code(pipe(ends), errno);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, &before);
	setenv("LD_PRELOAD", "libdl.so.2", 1);
	open_instance(NULL);
	unsetenv("LD_PRELOAD");
	sigprocmask(SIG_SETMASK, &before, NULL);

	close(ends[1]);
	assert_true(is_readable(ends[0], 0));
	assert_int_not_equal(getsid(report()->pid), getsid(0));
	snprintf(script, sizeof(script),
		 "cd /proc/%d; readlink cwd fd/2; grep SigBlk status; grep -c LD_PRELOAD environ",
		 report()->pid);
	expect_shell(script, 1, "/\n/dev/null\nSigBlk:\t*04003\n0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(stpd_outlasts_the_command_and_then_leaves_nothing),
		ISOLATED(starters_at_once_share_one_stpd),
		ISOLATED(a_client_that_meets_a_leaving_stpd_starts_another),
		ISOLATED(a_killed_stpd_is_noticed_and_its_files_are_swept),
		ISOLATED(another_stpd_keeps_its_files),
		ISOLATED(an_unusable_directory_is_passed_over),
		ISOLATED(a_full_directory_is_passed_over),
		ISOLATED(stpd_inherits_nothing_from_its_starter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
