// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "utils/common/options.h"
#include "utils/stpctl/base/commands.h"
#include "utils/stpctl/base/sources.h"

static const char usage[] =
	"Usage: stpctl doctor [--json] [--port N]\n"
	"Check that the device works here and can be fast, and say what to do if not.\n"
	"Exits with 1 if a check fails, and with 0 after mere warnings.\n"
	"\n"
	"  --json           print JSON\n"
	"  --port N         address the device on UDP port N (default 4791)\n" OPTIONS_HELP "\n"
	"Examples:\n"
	"  stpctl doctor\n"
	"  STP_NETDEV=eth1 stpctl doctor    as for stp-run --netdev eth1\n";

void add_finding(json_t *findings, const char *check, const char *level, const char *advice,
		 const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	/* It may quote a path, and JSON takes only valid UTF-8. */
	for (char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	json_array_append_new(findings, json_pack("{ss ss ss ss?}", "check", check, "level", level,
						  "finding", text, "advice", advice));
}

static void check_network(json_t *findings, const struct source *source)
{
	const struct stp_report *report = NULL;

	if (!source_fetch(source, &report) || !report) {
		add_finding(findings, "port", LEVEL_FAIL, "see what stpctl status says",
			    "the device does not report its state");
		return;
	}
	check_port(findings, report);
	check_mtu(findings, report);
	stp_report_free(report);
}

static json_t *examine(void)
{
	json_t *findings = json_array();
	struct source source = { 0 };
	struct probe probe;

	options_read_settings(&source.settings);
	check_module(findings, &source.settings, source.kernel_device);
	probe_start(&probe, format_device(source.kernel_device).name, true);
	check_provider(findings, &probe, source.kernel_device);
	if (probe.has_opened)
		check_network(findings, &source);
	probe_end(&probe);
	if (!*source.kernel_device) {
		check_buffers(findings);
		check_one_copy(findings);
	}
	check_memlock(findings, *source.kernel_device || source.settings.strict);
	return findings;
}

static const char *field(const json_t *finding, const char *name)
{
	return json_string_value(json_object_get(finding, name));
}

static void print_finding(const json_t *finding)
{
	printf("%-5s %-9s %s\n", field(finding, "level"), field(finding, "check"),
	       field(finding, "finding"));
	if (field(finding, "advice"))
		printf("%-15s To do: %s\n", "", field(finding, "advice"));
}

int command_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ PROBE_OPTION, required_argument, NULL, 'p' },
		OPTIONS_COMMON,
	};
	bool json = false, is_sound = true;
	json_t *findings, *finding;
	size_t index;
	int option;

	while ((option = options_next(argc, argv, options, "stpctl", usage)) >= 0) {
		if (option == 'p')
			return probe_serve(optarg);
		json = true;
	}
	if (optind < argc)
		options_refuse("stpctl", "unexpected argument", argv[optind]);
	findings = examine();
	json_array_foreach(findings, index, finding)
	{
		is_sound &= strcmp(field(finding, "level"), LEVEL_FAIL) != 0;
		if (!json)
			print_finding(finding);
	}
	if (json && !print_json(json_pack("{si sb sO}", "version", JSON_FORMAT_VERSION, "ok",
					  is_sound, "findings", findings)))
		is_sound = false;
	json_decref(findings);
	return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
