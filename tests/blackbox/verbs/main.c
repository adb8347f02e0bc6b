// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs one side of a two-process scenario on the first verbs device. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static struct scenario *scenarios, **last_link = &scenarios;

void scenario_register(struct scenario *scenario)
{
	*last_link = scenario;
	last_link = &scenario->next;
}

static _Noreturn void usage(void)
{
	fputs("usage: verbs-test [-g GID_INDEX] [-q QPS] initiator|target SOCKET SCENARIO\n"
	      "       verbs-test -l SUITE\n",
	      stderr);
	exit(2);
}

static int parse_number(const char *text, int least, int most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < least || number > most)
		usage();
	return (int)number;
}

static void list_suite(const char *suite)
{
	for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next)
		if (!strcmp(scenario->suite, suite))
			puts(scenario->name);
}

static const struct scenario *find_scenario(const char *name)
{
	for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next)
		if (!strcmp(scenario->name, name))
			return scenario;
	errx(2, "no scenario is called %s", name);
}

int main(int argc, char **argv)
{
	struct endpoint self = { .num_qps = 1 };
	const struct scenario *scenario;
	int option;

	while ((option = getopt(argc, argv, "g:q:l:")) != -1) {
		switch (option) {
		case 'g':
			self.gid_index = parse_number(optarg, 0, UINT8_MAX);
			break;
		case 'q':
			self.num_qps = parse_number(optarg, 1, MAX_QPS);
			break;
		case 'l':
			list_suite(optarg);
			return 0;
		default:
			usage();
		}
	}
	if (argc - optind != 3)
		usage();
	self.initiator = !strcmp(argv[optind], "initiator");
	if (!self.initiator && strcmp(argv[optind], "target") != 0)
		usage();
	scenario = find_scenario(argv[optind + 2]);

	setlinebuf(stdout);
	endpoint_open(&self, argv[optind + 1]);
	scenario->run(&self);
	endpoint_close(&self);
	printf("moved %llu\n", (unsigned long long)self.bytes_moved);
	return 0;
}
