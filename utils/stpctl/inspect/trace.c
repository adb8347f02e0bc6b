// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <inttypes.h>
#include <time.h>

#include "line.h"
#include "utils/stpctl/base/commands.h"
#include "utils/stpctl/base/format.h"

static const char usage[] =
	"Usage: stpctl trace [OPTION...]\n"
	"Print a line for each packet and completion, until interrupted.\n"
	"\n"
	"  --json           print a JSON object on each line\n" FEED_OPTIONS_HELP OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl trace --pid 4711\n"
	"  stpctl trace --seconds 5 | grep NAK\n";

static const char *const events[] = {
	[STP_RECORD_SENT] = "sent",
	[STP_RECORD_RECEIVED] = "received",
	[STP_RECORD_DROPPED] = "dropped",
	[STP_RECORD_COMPLETION] = "completed",
};

static void format_peer(const struct stp_record *record, char text[INET6_ADDRSTRLEN])
{
	format_address(record->kind == STP_RECORD_RECEIVED ? &record->packet.source
							   : &record->packet.destination,
		       text);
}

static void print_time(u64 wall_time)
{
	time_t seconds = (time_t)(wall_time / STP_SEC);
	static time_t known = -1;
	static struct tm clock;

	if (seconds != known)
		localtime_r(&seconds, &clock);
	known = seconds;
	printf("%02d:%02d:%02d.%06u", clock.tm_hour, clock.tm_min, clock.tm_sec,
	       (u32)(wall_time % STP_SEC / STP_USEC));
}

static void print_field(const struct field *field)
{
	if (field->form == FIELD_WORD)
		printf(" %s=%s", field->name, field->word);
	else
		printf(field->form == FIELD_HEX ? " %s=0x%" PRIx64 : " %s=%" PRIu64, field->name,
		       field->number);
}

static void print_text(struct feed *feed, const struct sighting *sighting)
{
	const struct stp_record *record = sighting->record;
	char peer[INET6_ADDRSTRLEN];
	struct line line;

	(void)feed;
	line_describe(&line, sighting);
	print_time(sighting->wall_time);
	printf(" pid %u qp 0x%06x %-9s %s", record->process, record->qpn, events[record->kind],
	       line.what);
	for (u32 i = 0; i < line.num_fields; i++)
		print_field(&line.fields[i]);
	format_peer(record, peer);
	if (record->kind == STP_RECORD_RECEIVED)
		printf(" from %s", peer);
	else if (record->kind != STP_RECORD_COMPLETION)
		printf(" to 0x%06x at %s", sighting->packet.dest_qpn, peer);
	putchar('\n');
}

static json_t *field_json(const struct field *field)
{
	if (field->form == FIELD_HEX)
		return json_sprintf("0x%" PRIx64, field->number);
	return field->form == FIELD_WORD ? json_string(field->word)
					 : format_count_json(field->number);
}

static void print_object(struct feed *feed, const struct sighting *sighting)
{
	const struct stp_record *record = sighting->record;
	char peer[INET6_ADDRSTRLEN];
	struct line line;
	json_t *object;

	(void)feed;
	line_describe(&line, sighting);
	object = json_pack("{si sI si si ss ss}", "version", JSON_FORMAT_VERSION, "microseconds",
			   (json_int_t)(sighting->wall_time / STP_USEC), "pid",
			   (int)record->process, "qpn", (int)record->qpn, "event",
			   events[record->kind], "what", line.what);
	for (u32 i = 0; i < line.num_fields; i++)
		json_object_set_new(object, line.fields[i].name, field_json(&line.fields[i]));
	if (record->kind != STP_RECORD_COMPLETION) {
		format_peer(record, peer);
		json_object_set_new(object, "peer", json_string(peer));
		json_object_set_new(object, "dest_qpn", json_integer(sighting->packet.dest_qpn));
		json_object_set_new(object, "path",
				    json_string(record->packet.is_local ? "local" : "udp"));
	}
	print_json(object);
}

int command_trace(int argc, char **argv)
{
	static const struct option options[] = {
		OPTIONS_OF_FEEDS{ "json", no_argument, NULL, 'j' },
		OPTIONS_COMMON,
	};
	struct feed feed = {
		.spec.flags = STP_TAP_COMPLETIONS | STP_TAP_DROPS,
		.activity = "tracing",
		.output = stdout,
		.take = print_text,
	};
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", usage)) >= 0) {
		if (!feed_take_option(option, &feed))
			feed.take = print_object;
	}
	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	return feed_run(&feed);
}
