// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "target.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/clock.h"
#include "libstp/os/log.h"
#include "utils/common/options.h"
#include "utils/stpctl/base/arguments.h"
#include "utils/stpctl/base/commands.h"

#define TIMEOUT (5 * STP_SEC)

bool selector_take_option(int option, struct stp_selector *selector)
{
	if (option == 'p')
		selector->process = argument_count(optarg);
	else if (option == 'q')
		selector->qpn = argument_count(optarg);
	if (selector->qpn > STP_24_BITS)
		options_refuse("stpctl", "a QP number has 24 bits, unlike", optarg);
	return option == 'p' || option == 'q';
}

int target_open(struct target *target, bool starts)
{
	const struct stp_settings *settings = &target->source.settings;
	int error;

	*target = (struct target){ .control = -1 };
	if (!source_choose_device(&target->source))
		return EXIT_FAILURE;
	if (*target->source.kernel_device) {
		error = kernel_device_open(&target->kernel, target->source.kernel_device);
		return error ? target_complain(target, "open the device", error) : EXIT_SUCCESS;
	}
	target->control = starts ? stp_control_start(settings) : stp_control_connect(settings);
	if (target->control >= 0)
		return EXIT_SUCCESS;
	if (starts)
		return EXIT_FAILURE;
	if (target->control != -ECONNREFUSED) {
		stp_complain("cannot reach stpd: %s", stp_control_explain(target->control));
		return EXIT_FAILURE;
	}
	stp_complain("no program is using the device, and stpd keeps nothing without one; "
		     "run this under stp-run, or see stp-run --help");
	return EXIT_NOT_RUNNING;
}

void target_close(struct target *target)
{
	if (target->control >= 0)
		close(target->control);
	kernel_device_close(&target->kernel);
}

static const char *reason_for(const struct target *target, int error)
{
	if (error == -EPERM && target->control < 0)
		return "on a kernel device that needs CAP_NET_ADMIN";
	if (error == -EBUSY)
		return "the device already has four traces or captures";
	return strerror(-error);
}

int target_complain(const struct target *target, const char *action, int error)
{
	stp_complain("cannot %s: %s", action, reason_for(target, error));
	return EXIT_FAILURE;
}

void target_await_programs(const struct target *target)
{
	struct stp_request request = { .type = STP_REQUEST_UNACKNOWLEDGED };
	u64 deadline = stp_now() + TIMEOUT;
	struct stp_reply reply;

	while (target->control >= 0 &&
	       !stp_control_call(target->control, &request, NULL, &reply, NULL)) {
		if (stp_now() > deadline) {
			stp_complain("process %u is not running, and will follow when it does",
				     reply.process);
			return;
		}
		usleep(200);
	}
}
