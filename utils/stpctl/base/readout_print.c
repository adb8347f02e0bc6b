// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A readout as a table, as JSON and as Prometheus text. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format.h"
#include "readout.h"

#define WORD_BYTES 4
#define TEXT_SIZE  128

static const char *const unit_names[] = {
	[STP_UNIT_EVENTS] = "events",
	[STP_UNIT_PACKETS] = "packets",
	[STP_UNIT_BYTES] = "bytes",
	[STP_UNIT_WORDS] = "words",
};

/* A JSON string of printable characters is a Prometheus one too. */
static void print_labels(json_t *labels, const char *separator, const char *quote)
{
	const char *name, *before = "";
	json_t *value;

	json_object_foreach(labels, name, value)
	{
		printf("%s%s=", before, name);
		if (json_is_integer(value))
			printf("%s%" JSON_INTEGER_FORMAT "%s", quote, json_integer_value(value),
			       quote);
		else if (*quote)
			json_dumpf(value, stdout, JSON_ENCODE_ANY);
		else
			fputs(json_string_value(value), stdout);
		before = separator;
	}
}

static void print_scaled(double amount, enum stp_unit unit, const char *suffix)
{
	const char *prefix = " kMGTPE";
	bool is_data = unit == STP_UNIT_BYTES || unit == STP_UNIT_WORDS;
	char text[TEXT_SIZE];

	if (unit == STP_UNIT_WORDS)
		amount *= WORD_BYTES;
	for (; amount >= 1000 && prefix[1]; prefix++)
		amount /= 1000;
	(void)snprintf(text, sizeof(text), "%.4g %.*s%s%s", amount, *prefix != ' ', prefix,
		       is_data ? "B" : "", suffix);
	printf(" %11s", is_data || *suffix ? text : "");
}

static void print_table(const struct entry *entry, bool with_zeros)
{
	print_labels(entry->labels, " ", "");
	printf("\n%-35s %20s %-7s %11s%s  MEANING\n", "COUNTER", "VALUE", "UNIT", "SIZE",
	       entry->has_rates ? "        RATE" : "");
	for (size_t i = 0; i < entry->count; i++) {
		const struct figure *figure = &entry->figures[i];
		const struct stp_counter_info *info = figure->info;

		if (!figure->value && !with_zeros)
			continue;
		printf("%-35s %20" PRIu64 " %-7s", info->name, figure->value,
		       unit_names[info->unit]);
		print_scaled((double)figure->value, info->unit, "");
		if (entry->has_rates)
			print_scaled(figure->rate, info->unit, "/s");
		printf("  %s%s\n", info->meaning,
		       figure->has_lost_counts ? " (counts were lost)" : "");
	}
}

static void print_tables(const struct readout *readout, bool with_zeros)
{
	if (!readout->count)
		printf("No %s is using the device.\n",
		       strcmp(readout->scope, "qp") ? "process" : "QP");
	for (size_t i = 0; i < readout->count; i++) {
		if (i)
			putchar('\n');
		print_table(&readout->entries[i], with_zeros);
	}
	if (readout->is_silent)
		printf("The port is not answering: these are its last totals.\n");
}

static json_t *entry_json(const struct entry *entry)
{
	json_t *counters = json_object(), *lost = json_array();
	json_t *rates = entry->has_rates ? json_object() : NULL;

	for (size_t i = 0; i < entry->count; i++) {
		const struct figure *figure = &entry->figures[i];
		const char *name = figure->info->name;

		json_object_set_new(counters, name, format_count_json(figure->value));
		if (rates)
			json_object_set_new(rates, name, json_real(figure->rate));
		if (figure->has_lost_counts)
			json_array_append_new(lost, json_string(name));
	}
	return json_pack("{sO so so so*}", "labels", entry->labels, "counters", counters, "lost",
			 lost, "rates", rates);
}

static json_t *readout_json(const struct readout *readout)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < readout->count; i++)
		json_array_append_new(entries, entry_json(&readout->entries[i]));
	return json_pack("{si ss sb so}", "version", JSON_FORMAT_VERSION, "scope", readout->scope,
			 "answering", !readout->is_silent, "entries", entries);
}

/* Every entry of a readout has the same counters, in the same order. */
static void print_metric(const struct readout *readout, size_t index)
{
	const struct stp_counter_info *info = readout->entries->figures[index].info;
	bool is_port = !strcmp(readout->scope, "port"), in_words = info->unit == STP_UNIT_WORDS;
	char name[TEXT_SIZE];

	(void)snprintf(name, sizeof(name), "stp_%s%s%s%s_total", is_port ? "" : readout->scope,
		       is_port ? "" : "_", info->name, in_words ? "_bytes" : "");
	printf("# HELP %s %s\n# TYPE %s counter\n", name, info->meaning, name);
	for (size_t i = 0; i < readout->count; i++) {
		printf("%s{", name);
		print_labels(readout->entries[i].labels, ",", "\"");
		printf("} %" PRIu64 "\n",
		       readout->entries[i].figures[index].value * (in_words ? WORD_BYTES : 1));
	}
}

static void print_port_health(const struct entry *port, bool is_silent)
{
	printf("# HELP stp_port_answering whether the port answered when last asked\n"
	       "# TYPE stp_port_answering gauge\nstp_port_answering{");
	print_labels(port->labels, ",", "\"");
	printf("} %d\n# HELP stp_counts_lost present for each counter that is short of the truth\n"
	       "# TYPE stp_counts_lost gauge\n",
	       !is_silent);
	for (size_t i = 0; i < port->count; i++) {
		if (!port->figures[i].has_lost_counts)
			continue;
		printf("stp_counts_lost{");
		print_labels(port->labels, ",", "\"");
		printf(",counter=\"%s\"} 1\n", port->figures[i].info->name);
	}
}

static void print_prometheus(const struct readout *readout)
{
	if (!readout->count)
		return;
	for (size_t i = 0; i < readout->entries->count; i++)
		print_metric(readout, i);
	if (!strcmp(readout->scope, "port"))
		print_port_health(readout->entries, readout->is_silent);
}

bool readout_print(const struct readout *readout, enum style style)
{
	if (style == STYLE_JSON)
		return print_json(readout_json(readout));
	if (style == STYLE_PROMETHEUS)
		print_prometheus(readout);
	else
		print_tables(readout, style == STYLE_FULL_TABLE);
	return true;
}
