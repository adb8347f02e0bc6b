// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "saver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "libstp/os/fds.h"
#include "utils/counters/saved_counters.h"
#include "utils/counters/spool.h"
#include "utils/counters/state_dir.h"

/* As long as Linux lets a dirty page wait. It bounds what a crash of the machine loses. */
#define PERIOD_MS 30000

#define STOP_TIMEOUT_MS 500
#define GRACE_SECONDS	1

static int to_saver = -1;

/* Totals only grow, so of two readings the later stands, and none is ever added twice. */
static bool store_totals(const struct stp_settings *settings, struct live_counters *live)
{
	struct stp_counters totals, counted;
	char released[PATH_MAX];
	struct kv_file kv_file;
	bool is_stored;

	if (!saved_counters_load_stored(&kv_file, settings, &totals))
		kv_file.is_changed = true;
	live_counters_catch_up(live);
	live_counters_sum(live, &counted);
	live_file_advance(&totals, &counted);
	saved_counters_set_totals(&kv_file, &totals);
	is_stored = *kv_file.path && !kv_file_save(&kv_file, true);
	kv_file_free(&kv_file);

	state_path_of_device(released, settings, LIVE_FILE_EXTENSION);
	if (is_stored && !access(released, F_OK))
		unlink(released);
	return is_stored;
}

/* The savers of a killed stpd and of the next take turns. */
static bool store(const struct stp_settings *settings, struct live_counters *live)
{
	int folder = state_dir_make();
	bool is_stored;

	if (folder < 0)
		return false;
	is_stored = !flock(folder, LOCK_EX) && spool_drain() && store_totals(settings, live);
	close(folder);
	return is_stored;
}

/* Returns false once stpd has ended. */
static bool await_work(int from_stpd)
{
	char bytes[4096];

	return poll(&(struct pollfd){ .fd = from_stpd, .events = POLLIN }, 1, PERIOD_MS) <= 0 ||
	       read(from_stpd, bytes, sizeof(bytes)) > 0;
}

static void interrupt(int signal)
{
	(void)signal;
}

static void start_grace(int signal)
{
	(void)signal;
	setitimer(ITIMER_REAL, &(struct itimerval){ { GRACE_SECONDS, 0 }, { GRACE_SECONDS, 0 } },
		  NULL);
}

/*
 * Programs that got SIGTERM with it have a moment to end. Others may run for ever, under the next
 * stpd, and a service manager waits for every process of the unit that it is stopping.
 */
static bool await_writers(const struct live_counters *live, int spool)
{
	sigset_t asked;
	bool have_ended;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = start_grace, .sa_flags = SA_RESTART },
		  NULL);
	sigemptyset(&asked);
	sigaddset(&asked, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &asked, NULL);
	have_ended = live_counters_await_writers(live, spool);
	(void)signal(SIGALRM, SIG_IGN);
	return have_ended;
}

/* What cannot be stored stays in the spool, for the next stpd. */
static void serve(const struct stp_settings *settings, struct live_counters *live, int spool,
		  int from_stpd)
{
	bool have_ended;

	state_dir_prune();
	do
		(void)store(settings, live);
	while (await_work(from_stpd));

	flock(spool, LOCK_UN);
	(void)store(settings, live);
	have_ended = await_writers(live, spool);
	if (store(settings, live) && have_ended && !flock(spool, LOCK_EX | LOCK_NB)) {
		live_counters_unlink(live);
		spool_remove();
	}
}

static void close_all_but(const int *kept, size_t count)
{
	int highest = 0, null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	for (size_t i = 0; i < count; i++)
		highest = kept[i] > highest ? kept[i] : highest;
	closefrom(highest + 1);
	for (int fd = STDERR_FILENO + 1; fd < highest; fd++) {
		bool is_kept = false;

		for (size_t i = 0; i < count; i++)
			is_kept |= kept[i] == fd;
		if (!is_kept)
			close(fd);
	}
}

/* At a shutdown it gets its signal together with stpd, and still has that one's files to store. */
static _Noreturn void run(const struct stp_settings *settings, struct live_counters *live,
			  int spool, int from_stpd)
{
	const int kept[] = { spool, from_stpd, live->named.fd, live->unnamed.fd };
	sigset_t later;

	(void)signal(SIGHUP, SIG_IGN);
	(void)signal(SIGINT, SIG_IGN);
	sigemptyset(&later);
	sigaddset(&later, SIGTERM);
	sigprocmask(SIG_BLOCK, &later, NULL);
	setsid();
	prctl(PR_SET_NAME, "stpd-saver");
	close_all_but(kept, STP_ARRAY_SIZE(kept));
	live_counters_become_reader(live);
	serve(settings, live, spool, from_stpd);
	_exit(0);
}

int saver_start(const struct stp_settings *settings, struct live_counters *live, int spool)
{
	int ends[2];
	pid_t saver;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return -errno;
	saver = fork();
	if (saver < 0) {
		close(ends[0]);
		return stp_close_failed(ends[1]);
	}
	if (!saver)
		run(settings, live, spool, ends[1]);
	close(ends[1]);
	to_saver = ends[0];
	return 0;
}

void saver_wake(void)
{
	(void)send(to_saver, "", 1, MSG_NOSIGNAL);
}

void saver_stop(void)
{
	if (!shutdown(to_saver, SHUT_WR))
		poll(&(struct pollfd){ .fd = to_saver, .events = POLLIN }, 1, STOP_TIMEOUT_MS);
}
