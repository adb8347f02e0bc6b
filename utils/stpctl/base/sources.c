// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sources.h"

#include <errno.h>
#include <string.h>

#include "format.h"
#include "names.h"
#include "libstp/control/client.h"
#include "libstp/os/log.h"
#include "utils/common/options.h"
#include "utils/kernel/device.h"

bool source_choose_device(struct source *source)
{
	struct kernel_device device;
	int error;

	options_read_settings(&source->settings);
	error = kernel_device_choose(&device, &source->settings);
	if (error)
		return error == -ENODEV;
	memcpy(source->kernel_device, device.name, sizeof(device.name));
	kernel_device_close(&device);
	return true;
}

static bool fetch_from_kernel(const char *name, const struct stp_report **report)
{
	struct kernel_device device;
	int error = kernel_device_open(&device, name);

	if (!error) {
		error = kernel_device_report(&device, report);
		kernel_device_close(&device);
	}
	if (error)
		stp_complain("cannot read the kernel device %s: %s", name, strerror(-error));
	return !error;
}

bool source_fetch(const struct source *source, const struct stp_report **report)
{
	int error;

	*report = NULL;
	if (*source->kernel_device)
		return fetch_from_kernel(source->kernel_device, report);
	error = stp_report_fetch(&source->settings, report);
	if (!error || error == -ECONNREFUSED)
		return true;
	stp_complain("cannot reach stpd: %s", stp_control_explain(error));
	return false;
}

static void add_counters(struct entry *entry, const struct stp_counters *counters)
{
	for (int i = 0; i < STP_NUM_COUNTERS; i++)
		entry_add(entry, &stp_counter_info[i], counters->value[i]);
}

bool read_device(const struct source *source, struct readout *readout)
{
	const struct stp_report *report;
	struct stp_port_counters port;
	struct stp_counters totals;
	struct entry *entry;
	struct kv_file kv_file;

	if (!source_fetch(source, &report))
		return false;
	if (report) {
		totals = report->totals;
		stp_report_free(report);
	} else {
		saved_counters_load(&kv_file, &source->settings, &totals);
		kv_file_free(&kv_file);
	}
	stp_port_counters_derive(&port, &totals);
	readout->scope = "port";
	entry = readout_add_entry(
		readout, json_pack("{ss}", "device", format_device(source->kernel_device).name));
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		entry_add(entry, &stp_port_counter_info[i], stp_port_counter_in_units(&port, i));
	add_counters(entry, &totals);
	return true;
}

static json_t *process_labels(const struct stp_context_report *context)
{
	return json_pack("{si ss}", "pid", context->pid, "command",
			 format_context(context).command);
}

/* A process may have opened the device several times, and is listed at its first context. */
static void add_process(struct readout *readout, const struct stp_report *report, u32 first)
{
	struct stp_counters sum = { 0 };

	for (u32 i = 0; i < report->num_contexts; i++) {
		if (report->contexts[i].pid != report->contexts[first].pid)
			continue;
		if (i < first)
			return;
		for (int which = 0; which < STP_NUM_COUNTERS; which++)
			sum.value[which] += report->contexts[i].counters.value[which];
	}
	add_counters(readout_add_entry(readout, process_labels(&report->contexts[first])), &sum);
}

bool read_processes(const struct source *source, struct readout *readout)
{
	const struct stp_report *report;
	bool fetched = source_fetch(source, &report);

	readout->scope = "process";
	if (!report)
		return fetched;
	for (u32 i = 0; i < report->num_contexts; i++)
		add_process(readout, report, i);
	stp_report_free(report);
	return true;
}

static void add_qp(struct readout *readout, const struct stp_context_report *owner,
		   const struct stp_qp_entry *qp)
{
	static const struct stp_counter_info info[] = {
		{ "tx_packets", "packets sent", STP_UNIT_PACKETS },
		{ "tx_bytes", "payload sent, repeats included", STP_UNIT_BYTES },
		{ "rx_packets", "packets received", STP_UNIT_PACKETS },
		{ "rx_bytes", "payload received, repeats included", STP_UNIT_BYTES },
	};
	const u64 values[] = { qp->counters.tx_packets, qp->counters.tx_bytes,
			       qp->counters.rx_packets, qp->counters.rx_bytes };
	struct entry *entry = readout_add_entry(readout, process_labels(owner));

	json_object_set_new(entry->labels, "qpn", json_integer(qp->qpn));
	json_object_set_new(entry->labels, "type", json_string(name_of_qp_type(qp->type)));
	for (size_t i = 0; i < STP_ARRAY_SIZE(info); i++)
		entry_add(entry, &info[i], values[i]);
}

bool read_qps(const struct source *source, struct readout *readout)
{
	const struct stp_report *report;
	bool fetched = source_fetch(source, &report);

	readout->scope = "qp";
	if (!report)
		return fetched;
	for (u32 i = 0; i < report->num_qps; i++)
		add_qp(readout, &report->contexts[report->qps[i].context], &report->qps[i].entry);
	stp_report_free(report);
	return true;
}

void describe_harvest(struct harvest_port port, const struct harvest *harvest,
		      struct readout *readout)
{
	struct entry *entry = readout_add_entry(
		readout, json_pack("{si si}", "lid", port.lid, "port", port.number));

	readout->scope = "port";
	readout->is_silent = harvest->silent_since;
	stp_pma_for_each_field(field, &stp_pma_attributes[STP_PMA_COUNTERS]) {
		struct figure *figure =
			entry_add(entry, &stp_port_counter_info[field->counter],
				  stp_port_counter_in_units(&harvest->totals, field->counter));

		figure->has_lost_counts = harvest->losses.value[field->counter];
	}
}

bool read_harvested(const struct source *source, struct readout *readout)
{
	struct harvest harvest;
	struct kv_file kv_file;
	bool found = harvest_load(&kv_file, source->harvested, &harvest);

	kv_file_free(&kv_file);
	if (found)
		describe_harvest(source->harvested, &harvest, readout);
	else
		stp_complain("port %u of LID %u has not been harvested", source->harvested.number,
			     source->harvested.lid);
	return found;
}
