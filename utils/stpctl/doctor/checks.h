/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The checks of stpctl doctor. Each adds its findings to a JSON array. */
#ifndef STPCTL_DOCTOR_CHECKS_H
#define STPCTL_DOCTOR_CHECKS_H

#include "utils/stpctl/base/format.h"

#define LEVEL_OK   "ok"
#define LEVEL_WARN "warn" /* it works, but slowly or only in part */
#define LEVEL_FAIL "fail"

/* `advice` may be NULL. */
void add_finding(json_t *findings, const char *check, const char *level, const char *advice,
		 const char *format, ...) __attribute__((format(printf, 5, 6)));

/* probe.c: a child that opens the device as any program would, and keeps it open. */
#define PROBE_OPTION "probe"

struct probe {
	pid_t pid;
	int socket;
	bool has_opened;
	char message[512]; /* the last thing that it, stp-run or a library complained of */
};

void probe_start(struct probe *probe, const char *device, bool under_stp_run);
void probe_end(struct probe *probe);

/* The child's whole life. */
int probe_serve(const char *device);

/* device.c */
void check_module(json_t *findings, const struct stp_settings *settings,
		  char kernel_device[STP_DEVICE_NAME_SIZE]);
void check_provider(json_t *findings, const struct probe *probe, const char *kernel_device);
void check_port(json_t *findings, const struct stp_report *report);
void check_mtu(json_t *findings, const struct stp_report *report);

/* system.c */
void check_buffers(json_t *findings);
void check_one_copy(json_t *findings);
void check_memlock(json_t *findings, bool applies);

#endif
