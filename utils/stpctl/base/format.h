/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The forms in which every subcommand prints the device's data. */
#ifndef STPCTL_BASE_FORMAT_H
#define STPCTL_BASE_FORMAT_H

#include <arpa/inet.h>
#include <jansson.h>

#include "libstp/control/report.h"

#define JSON_FORMAT_VERSION 1

struct device_text {
	char name[STP_DEVICE_NAME_SIZE];
};

struct gid_text {
	char address[INET6_ADDRSTRLEN];
	char netdev[IF_NAMESIZE];
};

struct context_text {
	char command[sizeof(((struct stp_context_report *)0)->command)];
	const char *path;
};

struct listener_text {
	char address[INET6_ADDRSTRLEN];
	const char *port_space;
};

void format_address(const struct stp_gid *gid, char text[INET6_ADDRSTRLEN]);

/* `kernel_device` is empty for the user host. */
struct device_text format_device(const char *kernel_device);

/* Returns false for an empty slot. */
bool format_gid(const struct stp_gid_entry *entry, struct gid_text *text);
struct context_text format_context(const struct stp_context_report *context);
struct listener_text format_listener(const struct stp_listener_report *listener);

/* Jansson's integers are signed, so from 2^63 on a count is rounded. */
json_t *format_count_json(u64 count);
json_t *format_counters_json(const struct stp_counters *counters);

/* Prints and frees a document, which is NULL if memory ran out. Returns whether it could. */
bool print_json(json_t *document);

#endif
