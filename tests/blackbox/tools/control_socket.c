// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Plays another user at the control socket of the stpd of user UID, with no library's manners.
 *   ask:  asks for the status without waiting for the greeting, and prints what came back
 *   hold: takes the socket's name, and prints what each caller then sends
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libstp/control/client.h"

static void ask(int fd)
{
	struct stp_request request = { .version = STP_CONTROL_VERSION, .type = STP_REQUEST_STATUS };
	struct stp_reply reply;
	struct stp_fds fds;
	ssize_t length;

	(void)stp_send_with_fds(fd, &request, sizeof(request), NULL, 0);
	shutdown(fd, SHUT_WR);
	/* A socket that is closed with a request unread reports that before its last messages. */
	while ((length = stp_receive_with_fds(fd, &reply, sizeof(reply), &fds, 0)) > 0 ||
	       length == -ECONNRESET)
		if (length > 0)
			printf("%s, with %u descriptors\n", strerror(reply.error), fds.count);
}

static void hold(int listener)
{
	const struct stp_reply greeting = { .version = STP_CONTROL_VERSION };
	int fd;

	puts("holding");
	while ((fd = accept(listener, NULL, NULL)) >= 0) {
		struct stp_request request;
		struct stp_fds fds;

		(void)stp_send_with_fds(fd, &greeting, sizeof(greeting), NULL, 0);
		puts(stp_receive_with_fds(fd, &request, sizeof(request), &fds, 0) > 0
			     ? "heard a request"
			     : "heard nothing");
		close(fd);
	}
	err(1, "accept");
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1;
	bool asks = argc == 3 && !strcmp(argv[1], "ask");

	if (!asks && (argc != 3 || strcmp(argv[1], "hold") != 0))
		errx(2, "usage: control-socket ask|hold UID");
	setlinebuf(stdout);
	length += snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			   "stpd/uid-%.10s/port-%u", argv[2], STP_ROCE_PORT);
	if (asks ? connect(fd, (struct sockaddr *)&address, length)
		 : bind(fd, (struct sockaddr *)&address, length) || listen(fd, 1))
		err(1, "%s", address.sun_path + 1);
	(asks ? ask : hold)(fd);
	return 0;
}
