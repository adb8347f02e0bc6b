// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "service.h"

#define EXIT_USAGE 2
#define MAX_QPS	   30000

static const char usage[] =
	"Usage: stp-perf [OPTION...] send|write|read|long|service [SERVER]\n"
	"Measure what perftest cannot reach on STP. Run it under stp-run, first with no\n"
	"SERVER and then with, and give both ends the same options.\n"
	"\n"
	"  --latency        time half round trips, or whole READs, in place of a stream\n"
	"  --size BYTES     of a message (default 65536)\n"
	"  --count N        of messages (default 1000)\n"
	"  --inline         post the bytes inline; send and write only\n"
	"  --builders       post through ibv_wr_*\n"
	"  --region         write to or read from a persistent region\n"
	"  --check          give each message its own bytes, and check them all\n"
	"  --qps N          use so many QPs, or connections (default 1)\n"
	"  --idle-qps N     also connect so many, and say what memory each takes\n"
	"  --epoll          wait in epoll_wait(), not in ibv_get_cq_event(); service only\n"
	"  --tcp            use TCP in place of verbs; service only\n"
	"  --pause N        sleep so many microseconds before each request; service only\n"
	"  --cm-port N      meet on this port of rdma_cm (default 7003)\n"
	"  --help           print this text\n"
	"  --version        print the version\n"
	"\n"
	"A service sleeps between messages, and has one request in flight on each connection.\n"
	"\n"
	"Example:\n"
	"  stp-run stp-perf --latency --region --size 8 write\n"
	"  stp-run stp-perf --latency --region --size 8 write 127.0.0.1\n";

static uint64_t number(const char *option, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t value = strtoull(optarg, &end, 10);

	if (!isdigit((unsigned char)*optarg) || *end || value < least || value > most)
		errx(EXIT_USAGE, "--%s takes a number from %llu to %llu, not '%s'", option,
		     (unsigned long long)least, (unsigned long long)most, optarg);
	return value;
}

static void take_option(int option, const char *word, struct options *options, const char **port)
{
	options->times_latency |= option == 'l';
	options->is_inline |= option == 'i';
	options->uses_builders |= option == 'b';
	options->uses_region |= option == 'r';
	options->checks |= option == 'c';
	options->uses_epoll |= option == 'e';
	options->uses_tcp |= option == 't';
	if (option == 'P')
		options->pause = number("pause", 0, 999999);
	else if (option == 's')
		options->size = number("size", 1, 1ULL << 46);
	else if (option == 'n')
		options->count = number("count", 1, 1ULL << 40);
	else if (option == 'q')
		options->num_qps = number("qps", 1, MAX_QPS);
	else if (option == 'I')
		options->num_idle_qps = number("idle-qps", 0, MAX_QPS);
	else if (option == 'p' && number("cm-port", 1, UINT16_MAX))
		*port = optarg;
	else if (option == 'h')
		exit(fputs(usage, stdout) < 0);
	else if (option == 'V')
		exit(puts("stp-perf " STP_VERSION) < 0);
	else if (option == '?' || option == ':')
		errx(EXIT_USAGE, "%s '%s'; see stp-perf --help",
		     option == ':' ? "no value for" : "unknown option", word);
}

static enum operation parse_operation(const char *name)
{
	static const char *const names[] = { "send", "write", "read", "long", "service" };

	for (enum operation operation = SEND; name && operation <= SERVICE; operation++)
		if (!strcmp(names[operation], name))
			return operation;
	errx(EXIT_USAGE, "expected send, write, read, long or service, not '%s'", name ? name : "");
}

static void check_options(const struct options *options)
{
	enum operation operation = options->operation;

	if (options->is_inline && operation != SEND && operation != WRITE)
		errx(EXIT_USAGE, "--inline is for send and write");
	if (options->uses_region && operation != WRITE && operation != READ)
		errx(EXIT_USAGE, "--region is for write and read");
	if (options->uses_builders && operation == LONG)
		errx(EXIT_USAGE, "a long transfer has no builder");
	if (options->size > 1ULL << 31 && operation != LONG)
		errx(EXIT_USAGE, "only a long transfer can exceed 2 GiB");
	if (options->times_latency && options->num_qps > 1)
		errx(EXIT_USAGE, "--latency uses one QP");
	if (operation != SERVICE && (options->uses_epoll || options->uses_tcp || options->pause))
		errx(EXIT_USAGE, "--epoll, --tcp and --pause are for service");
	if (operation == SERVICE &&
	    (options->times_latency || options->uses_builders || options->num_idle_qps))
		errx(EXIT_USAGE, "--latency, --builders and --idle-qps are not for service");
	if (operation == SERVICE && options->num_qps > 1 && !options->uses_epoll)
		errx(EXIT_USAGE, "a service with several connections needs --epoll");
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "latency", no_argument, NULL, 'l' },
		{ "size", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "inline", no_argument, NULL, 'i' },
		{ "builders", no_argument, NULL, 'b' },
		{ "region", no_argument, NULL, 'r' },
		{ "check", no_argument, NULL, 'c' },
		{ "qps", required_argument, NULL, 'q' },
		{ "idle-qps", required_argument, NULL, 'I' },
		{ "epoll", no_argument, NULL, 'e' },
		{ "tcp", no_argument, NULL, 't' },
		{ "pause", required_argument, NULL, 'P' },
		{ "cm-port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	static struct session session = { .options = {
						  .size = 65536, .count = 1000, .num_qps = 1 } };
	const char *port = "7003";
	int option;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) >= 0)
		take_option(option, argv[optind - 1], &session.options, &port);
	session.options.operation = parse_operation(argv[optind++]);
	if (argc > optind + 1)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind + 1]);
	check_options(&session.options);

	if (session.options.operation == SERVICE) {
		run_service(&session.options, argv[optind], port);
		return 0;
	}
	session_open(&session, argv[optind], port);
	(session.options.times_latency ? run_latency : run_stream)(&session);
	if (session.is_client && session.options.num_idle_qps)
		printf("%.0f bytes for each idle QP, with its queues\n", session.bytes_per_idle_qp);
	session_close(&session);
	return 0;
}
