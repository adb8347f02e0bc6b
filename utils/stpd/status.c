// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "status.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "context.h"
#include "libstp/os/shm.h"
#include "rdma_cm/ports.h"
#include "totals.h"
#include "udp_group.h"

static void read_command(struct stp_context_report *entry)
{
	char path[sizeof("/proc/-2147483648/comm")];
	ssize_t length;
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/%d/comm", entry->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	length = read(fd, entry->command, sizeof(entry->command));
	if (length > 0)
		entry->command[length - 1] = '\0';
	close(fd);
}

static void add_qps(struct stp_report *report, const struct stp_context_page *page)
{
	u32 count = stp_min(stp_read_once(&page->num_qp_entries), STP_MAX_QPS);

	for (u32 i = 0; i < count && report->num_qps < STP_MAX_REPORTED_QPS; i++) {
		if (stp_load_acquire(&page->qp_entries[i].qpn))
			report->qps[report->num_qps++] =
				(struct stp_qp_report){ report->num_contexts - 1,
							page->qp_entries[i] };
	}
}

static void add_context(struct stp_report *report, const struct context *context)
{
	struct stp_context_report *entry = &report->contexts[report->num_contexts++];

	entry->pid = context->pid;
	read_command(entry);
	entry->udp_only = context->udp_only;
	entry->num_qps = stp_read_once(&context->page->num_qps);
	entry->num_cqs = stp_read_once(&context->page->num_cqs);
	entry->num_mrs = stp_read_once(&context->page->num_mrs);
	tally_read(&context->tally, &entry->counters);
	add_qps(report, context->page);
}

static int fill(struct stp_report *report, const struct stp_netdevs *netdevs)
{
	report->pid = getpid();
	report->udp_port = udp_group_port();
	report->port_error = -udp_group_open();
	totals_read(&report->totals);
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		if (context_in_slot(slot))
			add_context(report, context_in_slot(slot));
	}
	ports_report(report);
	return views_describe(netdevs, &report->port);
}

int status_report(const struct stp_netdevs *netdevs)
{
	struct stp_report *report;
	int fd = stp_shm_create("stp-report", sizeof(*report));
	int error;

	if (fd < 0)
		return fd;
	report = stp_shm_map(fd, sizeof(*report), PROT_READ | PROT_WRITE);
	if (!report)
		return stp_close_failed(fd);
	error = fill(report, netdevs);
	munmap(report, sizeof(*report));
	if (error)
		close(fd);
	return error ? error : fd;
}
