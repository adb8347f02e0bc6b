// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Occupies a UDP port until it is killed, as another RoCE driver would. */
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (argc != 2)
		errx(2, "usage: hold-udp-port PORT");
	address.sin_port = htons(strtoul(argv[1], NULL, 10));
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "port %s", argv[1]);
	pause();
	return 0;
}
