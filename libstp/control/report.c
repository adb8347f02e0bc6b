// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/control/report.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libstp/control/client.h"
#include "libstp/os/shm.h"

int stp_report_fetch(const struct stp_settings *settings, const struct stp_report **report)
{
	struct stp_request request = { .type = STP_REQUEST_STATUS, .netdevs = settings->netdevs };
	struct stp_reply reply;
	struct stp_fds fds;
	int socket = stp_control_connect(settings);
	int error;

	if (socket < 0)
		return socket;
	error = stp_control_call(socket, &request, NULL, &reply, &fds);
	close(socket);
	if (error)
		return error;

	*report = fds.count == 1 ? stp_shm_map_partial(fds.fd[0], STP_LEAST_REPORT,
						       sizeof(**report), PROT_READ)
				 : NULL;
	stp_fds_close(&fds);
	return *report ? 0 : -EPROTO;
}

void stp_report_free(const struct stp_report *report)
{
	munmap((void *)report, sizeof(*report));
}
