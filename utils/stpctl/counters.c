// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"
#include "libstp/os/clock.h"
#include "utils/stpctl/base/sources.h"
#include "utils/stpctl/base/ticker.h"
#include "utils/common/options.h"

#define CLEAR_SCREEN "\033[H\033[J"

static const char usage[] =
	"Usage: stpctl counters [OPTION...]\n"
	"Show the 64-bit totals of the device, which nothing clears.\n"
	"\n"
	"  --by process|qp  show what each present process or QP has counted\n"
	"  --peer ADDRESS   ask another host's PMA instead\n"
	"  --harvested LID[:PORT]\n"
	"                   show the totals of stpctl harvest instead\n"
	"  --all            list the counters that are zero too\n"
	"  --json           print JSON, with every counter\n"
	"  --prometheus     print Prometheus text, with every counter\n"
	"  --watch          repeat, with rates\n"
	"  --interval SECS  watch at this pace (default 1)\n"
	"  --count N        watch for N rounds\n"
	"  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl counters --watch --by qp\n"
	"  stpctl counters --peer 192.0.2.7\n";

struct job {
	bool (*read)(const struct source *source, struct readout *readout);
	struct source source;
	enum style style;
	bool watches;
	struct ticker ticker;
};

static void choose_source(struct job *job, int option, const char *value)
{
	if (job->read != read_device)
		options_refuse("stpctl", "give only one of --by, --peer and --harvested", NULL);
	if (option == 'p') {
		job->source.peer = argument_address(value);
		job->read = read_peer;
	} else if (option == 'H') {
		job->source.harvested = argument_port(value);
		job->read = read_harvested;
	} else if (!strcmp(value, "process")) {
		job->read = read_processes;
	} else if (!strcmp(value, "qp")) {
		job->read = read_qps;
	} else {
		options_refuse("stpctl", "--by takes process or qp, not", value);
	}
}

static void parse_options(struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
		{ "by", required_argument, NULL, 'b' },
		{ "peer", required_argument, NULL, 'p' },
		{ "harvested", required_argument, NULL, 'H' },
		{ "watch", no_argument, NULL, 'w' },
		OPTIONS_OF_READOUTS,
		OPTIONS_COMMON,
	};
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", usage)) >= 0) {
		if (argument_pace(option, &job->ticker) || option == 'w')
			job->watches = true;
		else if (!argument_style(option, &job->style))
			choose_source(job, option, optarg);
	}
	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	if (!job->watches)
		job->ticker.rounds = 1;
}

/* A source that stops answering is shown with its last totals, if there are any. */
static bool run_round(const struct job *job, struct readout *last)
{
	struct readout readout = { 0 };
	bool is_read = job->read(&job->source, &readout);

	if (is_read) {
		readout.time = stp_now();
		readout_add_rates(&readout, last);
		readout_free(last);
		*last = readout;
	} else if (last->scope) {
		last->is_silent = true;
		for (size_t i = 0; i < last->count; i++)
			last->entries[i].has_rates = false;
	} else {
		return false;
	}
	if (job->watches && job->style <= STYLE_FULL_TABLE)
		fputs(isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n", stdout);
	return readout_print(last, job->style) && is_read;
}

int command_counters(int argc, char **argv)
{
	struct job job = { .read = read_device, .ticker.interval = STP_SEC };
	struct readout last = { 0 };
	bool succeeded;

	parse_options(&job, argc, argv);
	if (!source_choose_device(&job.source))
		return EXIT_FAILURE;
	ticker_start(&job.ticker);
	do
		succeeded = run_round(&job, &last);
	while (last.scope && !fflush(stdout) && ticker_wait(&job.ticker));
	readout_free(&last);
	return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
