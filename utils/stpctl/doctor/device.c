// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The checks of the device itself. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "libstp/os/locate.h"
#include "utils/kernel/device.h"

#define USUAL_ROCE_MTU 1024

static bool is_loaded(const char *module)
{
	char path[64];

	(void)snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK);
}

void check_module(json_t *findings, const struct stp_settings *settings,
		  char kernel_device[STP_DEVICE_NAME_SIZE])
{
	struct kernel_device device;
	int error = kernel_device_choose(&device, settings);

	if (!error) {
		memcpy(kernel_device, device.name, sizeof(device.name));
		kernel_device_close(&device);
		add_finding(findings, "module", LEVEL_OK, NULL, "%s is a device of rdma_stp",
			    kernel_device);
	} else if (error != -ENODEV) {
		add_finding(findings, "module", LEVEL_FAIL,
			    "install the module of this release, and load it afresh",
			    "rdma_stp does not answer as it should: %s", strerror(-error));
	} else if (is_loaded("rdma_stp") && settings->udp_port == STP_ROCE_PORT) {
		add_finding(
			findings, "module", LEVEL_WARN,
			"as root: rdma link add stp0 type stp netdev INTERFACE",
			"rdma_stp is loaded but has no device here, so stp-run uses the user host");
	} else {
		add_finding(findings, "module", LEVEL_OK, NULL,
			    "not in use: the device runs in each program under stp-run");
	}
}

static void check_registration(json_t *findings, const char *kernel_device)
{
	char preload[PATH_MAX], advice[PATH_MAX + 128];
	struct probe probe;

	probe_start(&probe, kernel_device, false);
	probe_end(&probe);
	if (probe.has_opened || stp_locate(STP_MODULES, STP_PRELOAD, preload))
		return;
	*strrchr(preload, '/') = '\0';
	(void)snprintf(advice, sizeof(advice),
		       "as root: echo 'driver %s/libstp' >/etc/libibverbs.d/stp.driver", preload);
	add_finding(findings, "provider", LEVEL_WARN, advice,
		    "only programs under stp-run can open %s", kernel_device);
}

void check_provider(json_t *findings, const struct probe *probe, const char *kernel_device)
{
	struct device_text device = format_device(kernel_device);

	if (!probe->has_opened) {
		add_finding(
			findings, "provider", LEVEL_FAIL,
			"mend that, or install STP again; stp-run ibv_devinfo shows every message",
			"cannot open %s: %s", device.name,
			*probe->message ? probe->message : "the program died");
		return;
	}
	add_finding(findings, "provider", LEVEL_OK, NULL, "libibverbs opens %s", device.name);
	if (*kernel_device)
		check_registration(findings, kernel_device);
}

static bool is_loopback(const struct stp_gid *gid)
{
	static const struct stp_gid ipv6 = { .raw[15] = 1 };

	return stp_gid_is_ipv4(gid) ? gid->raw[12] == IN_LOOPBACKNET : stp_gid_equal(gid, &ipv6);
}

static const struct stp_gid_entry *find_outward_gid(const struct stp_port_state *port)
{
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++)
		if (!stp_gid_is_zero(&port->gids[i].gid) && !is_loopback(&port->gids[i].gid))
			return &port->gids[i];
	return NULL;
}

void check_port(json_t *findings, const struct stp_report *report)
{
	const struct stp_gid_entry *outward = find_outward_gid(&report->port);
	struct gid_text text;

	if (!report->port.active)
		add_finding(
			findings, "port", LEVEL_FAIL,
			"bring an interface up and give it an address, or choose another with --netdev",
			"the port is down: no running interface has an address");
	else if (report->port_error)
		add_finding(
			findings, "port", LEVEL_WARN,
			is_loaded("rdma_rxe")
				? "unload rdma_rxe, or use stp-run --port N on every host"
				: "find its owner with ss -ulpn, or use stp-run --port N on every host",
			"UDP port %u cannot be taken (%s), so only this user's programs on this "
			"host reach each other",
			report->udp_port, strerror(report->port_error));
	else if (outward && format_gid(outward, &text))
		add_finding(findings, "port", LEVEL_OK, NULL,
			    "active on UDP port %u; GID %td is %s on %s", report->udp_port,
			    outward - report->port.gids, text.address, text.netdev);
	else
		add_finding(findings, "port", LEVEL_OK, NULL,
			    "active on UDP port %u, with only loopback addresses",
			    report->udp_port);
}

void check_mtu(json_t *findings, const struct stp_report *report)
{
	const struct stp_port_state *port = &report->port;
	u32 active = stp_roce_mtu(port->link_mtu);

	if (!port->active)
		return;
	if (active < USUAL_ROCE_MTU)
		add_finding(
			findings, "mtu", LEVEL_WARN,
			"raise it on both hosts, as with ip link set INTERFACE mtu 1500",
			"the link's MTU is %u, so active_mtu is only %u, and programs that ask for 1024 fail",
			port->link_mtu, active);
	else
		add_finding(findings, "mtu", LEVEL_OK, NULL,
			    "the link's MTU is %u, so active_mtu is %u", port->link_mtu, active);
}
