// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sends a Get of PortCounters through libibumad, cut short or with bytes changed; prints its fate.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAD_SIZE   256
#define PERF_CLASS 4
#define GSI_QKEY   0x80010000
#define TIMEOUT_MS 200
#define RETRIES	   3

static void change(uint8_t *mad, const char *assignment)
{
	char *value;
	unsigned long offset = strtoul(assignment, &value, 0);

	if (offset >= MAD_SIZE || *value != '=')
		errx(2, "not OFFSET=VALUE: %s", assignment);
	mad[offset] = strtoul(value + 1, NULL, 0);
}

int main(int argc, char **argv)
{
	static const uint8_t get[MAD_SIZE] = {
		1, PERF_CLASS, 1, 1, [15] = 7, [17] = 0x12, [65] = 1
	};
	static uint64_t umad[(sizeof(struct ib_user_mad) + MAD_SIZE) / sizeof(uint64_t)];
	int port = umad_open_port(argv[1], 0), agent = umad_register(port, PERF_CLASS, 1, 0, NULL);
	uint8_t *mad = umad_get_mad(umad);
	int length = MAD_SIZE;

	if (argc < 4)
		errx(2, "usage: send-mad DEVICE LID SIZE [OFFSET=VALUE...]");
	if (port < 0 || agent < 0)
		errx(1, "cannot open the port");
	memcpy(mad, get, sizeof(get));
	for (int i = 4; i < argc; i++)
		change(mad, argv[i]);
	umad_set_addr(umad, strtoul(argv[2], NULL, 0), 1, 0, GSI_QKEY);

	if (umad_send(port, agent, umad, strtoul(argv[3], NULL, 0), TIMEOUT_MS, RETRIES))
		printf("refused: %s\n", strerror(errno));
	else if (umad_recv(port, umad, &length, -1) != agent || length != MAD_SIZE ||
		 mad[15] != get[15])
		errx(1, "the answer is not to this request");
	else if (umad_status(umad))
		printf("failed: %s\n", strerror(umad_status(umad)));
	else
		printf("status 0x%02x%02x\n", mad[4], mad[5]);
	return umad_close_port(port) != 0;
}
