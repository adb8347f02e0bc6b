// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stpd does for the user host what a kernel would do. Data never passes through it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "utils/stpd/net/blocks.h"
#include "utils/stpd/contexts/context.h"
#include "utils/stpd/counters/counter_files.h"
#include "guests.h"
#include "mirror.h"
#include "takeover.h"
#include "utils/stpd/base/holds.h"
#include "utils/stpd/base/store.h"
#include "utils/stpd/contexts/roster.h"
#include "utils/stpd/device/shared_debug.h"
#include "libstp/os/log.h"
#include "utils/stpd/base/lifetime.h"
#include "utils/stpd/base/process.h"
#include "qp1.h"
#include "utils/stpd/net/qp1_sender.h"
#include "rdma_cm/rdma_cm.h"
#include "utils/stpd/base/runtime_dir.h"
#include "server.h"
#include "utils/stpd/base/sweeper.h"
#include "utils/stpd/net/udp_group.h"
#include "utils/common/options.h"

static const char usage[] =
	"Usage: stpd [--port N] [--foreground] [--mirror]\n"
	"Serve stp0 to this user's programs in this network namespace. It is started on\n"
	"demand, and leaves a second after the last program that uses the device.\n"
	"\n"
	"  --port N         use UDP port N (default 4791)\n"
	"  --foreground     do not detach\n"
	"  --mirror         only copy the sysfs of another container's stpd\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpd --foreground        see what it complains of\n";

static enum stp_server parse_options(int argc, char **argv, bool *detaches)
{
	static const struct option options[] = {
		{ "foreground", no_argument, NULL, 'f' },
		{ "mirror", no_argument, NULL, 'm' },
		OPTIONS_COMMON,
	};
	enum stp_server server = STP_DAEMON;
	int option;

	while ((option = options_next(argc, argv, options, "stpd", usage)) >= 0) {
		if (option == 'm')
			server = STP_MIRROR;
		else
			*detaches = false;
	}
	if (optind < argc)
		options_refuse("stpd", "unexpected argument", argv[optind]);
	return server;
}

static bool failed(int error, const char *action)
{
	if (error)
		stp_complain("stpd cannot %s: %s", action, strerror(-error));
	return error;
}

/* What is likely to fail comes before this, while a message can still be seen. */
static bool settle_in(bool detaches)
{
	int lock = runtime_dir_make();

	if (failed(lock < 0 ? lock : 0, "write in $XDG_RUNTIME_DIR, $TMPDIR, /tmp or /dev/shm") ||
	    failed(detaches ? process_detach() : 0, "detach") ||
	    failed(process_stop_on_signals(), "handle signals") ||
	    failed(counter_files_start(), "watch the counters' files"))
		return false;
	sweeper_start(lock);
	return true;
}

static bool run_loop(void)
{
	lifetime_remove_user();
	return !failed(loop_run(), "wait for events");
}

/* A mirror must be known to be stale before any program hears of the change. */
static void announce_port(const struct instance *instance)
{
	server_hang_up_on_followers();
	contexts_announce_port(instance);
}

static bool serve(u16 udp_port, bool detaches)
{
	const struct stp_fds counters = totals_files();

	blocks_init();
	shared_debug_start();
	udp_group_init(udp_port, qp1_receive);
	roster_start();
	qp1_sender_init(qp1_bounce);
	rdma_cm_start(udp_port);
	if (failed(guests_start(), "get random numbers from getrandom() or /dev/urandom") ||
	    failed(store_create(udp_port, &counters), "make the store for its successor") ||
	    failed(instances_start(announce_port), "follow the network's addresses") ||
	    !settle_in(detaches))
		return false;
	udp_group_inherit(store_socket());

	/* If this fails it is tried again, and reported, whenever a client asks. */
	(void)udp_group_open();
	return run_loop();
}

static bool be_daemon(const struct stp_settings *settings, bool detaches)
{
	bool served;

	if (takeover_is_due(settings->udp_port)) {
		/* The context that brings the store may be waiting for this process to end. */
		if (detaches && failed(process_detach(), "detach"))
			return false;
		detaches = false;
		takeover_await_store(settings->udp_port);
	}
	if (failed(totals_start(settings), "keep its counters"))
		return false;
	rail_counters_start(settings);

	served = serve(settings->udp_port, detaches);

	/* Nothing that is in use is closed: the next stpd takes it over. */
	holds_end();
	rail_counters_stop();
	totals_stop(!roster_is_empty());
	udp_group_close();
	store_close();
	instances_withdraw_trees();
	return served;
}

static bool be_mirror(const struct stp_settings *settings, bool detaches)
{
	bool served;

	prctl(PR_SET_NAME, "stpd-mirror");
	served = !failed(mirror_start(settings), "read the device that it is to mirror") &&
		 settle_in(detaches) && run_loop();
	holds_end();
	mirror_stop();
	return served;
}

int main(int argc, char **argv)
{
	bool detaches = true, served;
	enum stp_server server = parse_options(argc, argv, &detaches);
	struct stp_settings settings;
	int error;

	options_read_settings(&settings);
	if (failed(process_reset(), "reset its process") || failed(loop_init(), "make its loop"))
		return EXIT_FAILURE;
	error = server_start(server, &settings,
			     server == STP_MIRROR ? mirror_serve : request_serve);
	if (error == -EADDRINUSE && detaches)
		return EXIT_SUCCESS;
	if (failed(error, "take its control socket"))
		return EXIT_FAILURE;

	lifetime_start();
	served = (server == STP_MIRROR ? be_mirror : be_daemon)(&settings, detaches);

	/* The name goes last, so that a successor finds the UDP port free. */
	runtime_dirs_remove();
	sweeper_stop();
	server_stop();
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
