// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "status.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "utils/stpd/contexts/context.h"
#include "libstp/os/file_limit.h"
#include "libstp/os/shm.h"
#include "rdma_cm/ports.h"
#include "utils/stpd/counters/totals.h"
#include "utils/stpd/net/udp_group.h"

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

static size_t report_size(void)
{
	return stp_max(stp_file_size_within_limit(sizeof(struct stp_report)), STP_LEAST_REPORT);
}

/* How many entries of one of a report's last arrays lie within its first `size` bytes. */
#define ENTRIES_WITHIN(size, array)                                    \
	(stp_min(stp_excess(size, offsetof(struct stp_report, array)), \
		 sizeof(((struct stp_report *)0)->array)) /            \
	 sizeof(*((struct stp_report *)0)->array))

static void add_qps(struct stp_report *report, const struct context *context, u32 max_qps)
{
	const struct stp_context_page *page = context->page;
	u32 count = stp_min(stp_read_once(&page->num_qp_entries), context->max_qp_entries);

	for (u32 i = 0; i < count && report->num_qps < max_qps; i++) {
		if (stp_load_acquire(&page->qp_entries[i].qpn))
			report->qps[report->num_qps++] =
				(struct stp_qp_report){ report->num_contexts - 1,
							page->qp_entries[i] };
	}
}

static void add_peers(struct stp_report *report, const struct context *context, u32 max_peers)
{
	const struct stp_peer_summaries *all = &context->page->peers;
	u32 count = context->has_whole_page ? stp_read_once(&all->count) : 0;

	count = stp_min(count, STP_MAX_PEER_SUMMARIES);
	for (u32 i = 0; i < count && report->num_peers < max_peers; i++) {
		if (stp_read_once(&all->peer[i].is_used))
			report->peers[report->num_peers++] =
				(struct stp_peer_report){ report->num_contexts - 1, all->peer[i] };
	}
}

static void add_context(struct stp_report *report, const struct context *context, size_t size)
{
	struct stp_context_report *entry = &report->contexts[report->num_contexts++];

	entry->pid = context->pid;
	read_command(entry);
	entry->udp_only = context->udp_only;
	entry->num_qps = stp_read_once(&context->page->num_qps);
	entry->num_cqs = stp_read_once(&context->page->num_cqs);
	entry->num_mrs = stp_read_once(&context->page->num_mrs);
	counter_slot_read(&context->counter_slot, &entry->counters);
	add_qps(report, context, ENTRIES_WITHIN(size, qps));
	add_peers(report, context, ENTRIES_WITHIN(size, peers));
}

static int fill(struct stp_report *report, const struct stp_netdevs *netdevs, size_t size)
{
	report->pid = getpid();
	report->udp_port = udp_group_port();
	report->port_error = -udp_group_open();
	totals_read(&report->totals);
	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS; slot++) {
		if (context_in_slot(slot))
			add_context(report, context_in_slot(slot), size);
	}
	ports_report(report);
	return instances_describe(netdevs, &report->port);
}

int status_report(const struct stp_netdevs *netdevs)
{
	struct stp_report *report;
	size_t size = report_size();
	int fd = stp_shm_create("stp-report", size);
	int error;

	if (fd < 0)
		return fd;
	report = stp_shm_map(fd, size, PROT_READ | PROT_WRITE);
	if (!report)
		return stp_close_failed(fd);
	error = fill(report, netdevs, size);
	munmap(report, size);
	if (error)
		close(fd);
	return error ? error : fd;
}
