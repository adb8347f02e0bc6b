// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"
#include "fabric.h"
#include "libstp/os/log.h"
#include "utils/stpctl/base/sources.h"
#include "utils/common/options.h"
#include "utils/counters/state_dir.h"

static const char usage[] =
	"Usage: stpctl harvest [OPTION...] LID[:PORT]\n"
	"Accumulate 64-bit totals for a hardware port that has only narrow counters. It\n"
	"runs until SIGINT or SIGTERM, and then prints them. Meanwhile, and afterwards:\n"
	"  stpctl counters --harvested LID:PORT\n"
	"  stp-run perfquery LID PORT\n"
	"\n"
	"  --adapter NAME   send from this local adapter\n"
	"  --adapter-port N and from this port of it\n"
	"  --interval SECS  read at this pace (default: as the link's rate needs)\n"
	"  --count N        stop after N readings\n"
	"  --all            list the counters that are zero too\n"
	"  --json           print JSON, with every counter\n"
	"  --prometheus     print Prometheus text, with every counter\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl harvest 7:4\n"
	"  stpctl harvest --count 10 --json 7:4\n";

struct harvester {
	char *adapter;
	int adapter_port;
	enum style style;
	struct ticker ticker;
	bool follows_link_rate;
	bool has_answered;
	struct fabric fabric;
	struct accumulator accumulator;
	struct kv_file kv_file;
};

static void parse_options(struct harvester *harvester, int argc, char **argv)
{
	static const struct option options[] = {
		{ "adapter", required_argument, NULL, 'A' },
		{ "adapter-port", required_argument, NULL, 'N' },
		OPTIONS_OF_READOUTS,
		OPTIONS_COMMON,
	};
	const char *port;
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", usage)) >= 0) {
		if (option == 'A')
			harvester->adapter = optarg;
		else if (option == 'N')
			harvester->adapter_port = (int)stp_min(argument_count(optarg), UINT8_MAX);
		else if (!argument_style(option, &harvester->style))
			argument_pace(option, &harvester->ticker);
	}
	port = argument_last(argc, argv);
	if (!port)
		options_refuse("stpctl", "no LID given", NULL);
	harvester->fabric.port = argument_port(port);
	harvester->follows_link_rate = !harvester->ticker.interval;
	if (harvester->follows_link_rate)
		harvester->ticker.interval = STP_SEC;
}

static void report(const struct harvester *harvester, const char *subject, const char *news)
{
	stp_complain("LID %u port %u%s%s %s", harvester->fabric.port.lid,
		     harvester->fabric.port.number, *subject ? ": " : "", subject, news);
}

/* Two harvesters would clear fields behind each other's back. The lock lasts until we exit. */
static bool take_lock(const struct harvester *harvester)
{
	char path[PATH_MAX];
	int fd = state_dir_make();

	if (fd >= 0)
		close(fd);
	harvest_path(path, harvester->fabric.port, "lock");
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		stp_complain("cannot keep totals in $XDG_STATE_HOME, $HOME or /var/tmp: %m");
	else if (flock(fd, LOCK_EX | LOCK_NB))
		report(harvester, "", "is being harvested already");
	else
		return true;
	return false;
}

static void load(struct harvester *harvester)
{
	char path[PATH_MAX];

	if (harvest_load(&harvester->kv_file, harvester->fabric.port,
			 &harvester->accumulator.harvest))
		return;
	/* What perfquery was shown belongs to totals that are gone. */
	harvest_path(path, harvester->fabric.port, HARVEST_PMA_EXTENSION);
	unlink(path);
}

static bool save(struct harvester *harvester)
{
	int error = harvest_save(&harvester->kv_file, harvester->fabric.port,
				 &harvester->accumulator.harvest);

	if (error)
		stp_complain("cannot write %s: %s", harvester->kv_file.path, strerror(-error));
	return !error;
}

static void note_silence(struct harvester *harvester)
{
	struct harvest *harvest = &harvester->accumulator.harvest;

	if (harvest->silent_since)
		return;
	report(harvester, "", "does not answer; its totals are kept");
	harvest->silent_since = time(NULL);
}

/* A link that has been down may come back at another rate. */
static void note_answer(struct harvester *harvester)
{
	struct harvest *harvest = &harvester->accumulator.harvest;

	if (harvester->follows_link_rate && (harvest->silent_since || !harvester->has_answered))
		harvester->ticker.interval =
			accumulator_interval(fabric_link_rate(&harvester->fabric));
	if (harvest->silent_since)
		report(harvester, "", "answers again");
	harvest->silent_since = 0;
	harvester->has_answered = true;
}

static void report_losses(const struct harvester *harvester, const struct stp_port_counters *before)
{
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++) {
		if (harvester->accumulator.harvest.losses.value[i] != before->value[i])
			report(harvester, stp_port_counter_info[i].name,
			       "was found saturated or cleared, and has lost counts");
	}
}

/* The clear follows the reading at once, since what the port counts between them is lost. */
static bool run_round(struct harvester *harvester)
{
	struct accumulator *accumulator = &harvester->accumulator;
	struct stp_port_counters losses = accumulator->harvest.losses;
	u8 reading[PORT_COUNTERS_SIZE];
	u32 half_full;

	if (!fabric_read(&harvester->fabric, reading)) {
		note_silence(harvester);
		return !harvester->kv_file.count || save(harvester);
	}
	half_full = accumulator_add(accumulator, reading);
	if (half_full)
		accumulator_note_clear(accumulator, half_full,
				       fabric_clear(&harvester->fabric, half_full));
	report_losses(harvester, &losses);
	note_answer(harvester);
	return save(harvester);
}

int command_harvest(int argc, char **argv)
{
	struct harvester harvester = { 0 };
	struct readout readout = { 0 };
	bool is_good;

	parse_options(&harvester, argc, argv);
	if (!take_lock(&harvester))
		return EXIT_FAILURE;
	ticker_start(&harvester.ticker);
	if (!fabric_open(&harvester.fabric, harvester.adapter, harvester.adapter_port)) {
		stp_complain(
			"cannot open an InfiniBand adapter; is /dev/infiniband/umad* writable?");
		return EXIT_FAILURE;
	}
	load(&harvester);
	do
		is_good = run_round(&harvester);
	while (is_good && ticker_wait(&harvester.ticker));
	fabric_close(&harvester.fabric);

	describe_harvest(harvester.fabric.port, &harvester.accumulator.harvest, &readout);
	is_good &= readout_print(&readout, harvester.style) && !readout.is_silent;
	readout_free(&readout);
	kv_file_free(&harvester.kv_file);
	return is_good ? EXIT_SUCCESS : EXIT_FAILURE;
}
