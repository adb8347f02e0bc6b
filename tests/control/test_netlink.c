// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* This program runs itself under stp-run, and asks RDMA netlink as neither libnl nor libmnl does.
 */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "fixture.h"

struct index_attribute {
	struct nlattr header;
	u32 value;
};

union answer {
	struct nlmsghdr header;
	char bytes[4096];
};

/* In two parts, and with no address, as UCX sends. */
static int ask(u16 command, u16 flags, u16 attribute_size, u32 index)
{
	struct index_attribute attribute = { { attribute_size, RDMA_NLDEV_ATTR_DEV_INDEX }, index };
	struct nlmsghdr header = { sizeof(header) + sizeof(attribute),
				   RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_REQUEST | flags,
				   7, 0 };
	struct iovec parts[] = { { &header, sizeof(header) }, { &attribute, sizeof(attribute) } };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);

	assert_int_equal(sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, 0),
			 header.nlmsg_len);
	return fd;
}

static u32 index_of_stp0(void)
{
	int fd = ask(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, sizeof(struct index_attribute), 0);
	union answer answer;

	assert_true(recv(fd, &answer, sizeof(answer), 0) > 0);
	close(fd);
	return ((struct index_attribute *)NLMSG_DATA(&answer.header))->value;
}

static int verdict_of(int fd)
{
	union answer answer;

	assert_true(is_readable(fd, 0));
	assert_true(recv(fd, &answer, sizeof(answer), 0) > 0);
	assert_int_equal(answer.header.nlmsg_type, NLMSG_ERROR);
	assert_false(is_readable(fd, 0));
	return ((struct nlmsgerr *)NLMSG_DATA(&answer.header))->error;
}

TEST(an_answer_can_be_polled_measured_and_read)
{
	int fd =
		ask(RDMA_NLDEV_CMD_GET, NLM_F_ACK, sizeof(struct index_attribute), index_of_stp0());
	ssize_t size = recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC);
	struct sockaddr_nl from = { .nl_pid = 1 };
	union answer answer;

	assert_int_equal(recvfrom(fd, &answer, sizeof(answer), 0, (struct sockaddr *)&from,
				  &(socklen_t){ sizeof(from) }),
			 size);
	assert_int_equal(from.nl_pid, 0);
	assert_int_equal(answer.header.nlmsg_seq, 7);
	assert_non_null(memmem(&answer, size, "stp0", sizeof("stp0")));
	assert_int_equal(verdict_of(fd), 0);
}

TEST(bad_requests_are_refused)
{
	const u16 size = sizeof(struct index_attribute);
	u32 index = index_of_stp0();

	assert_int_equal(verdict_of(ask(RDMA_NLDEV_CMD_DELLINK, 0, size, index)), -EOPNOTSUPP);
	assert_int_equal(verdict_of(ask(RDMA_NLDEV_CMD_RES_QP_GET, 0, size, index)), -ENOENT);
	assert_true(verdict_of(ask(RDMA_NLDEV_CMD_GET, 0, size, index + 1)) < 0);
	assert_true(verdict_of(ask(RDMA_NLDEV_CMD_GET, 0, size - 1, index)) < 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(an_answer_can_be_polled_measured_and_read),
		ISOLATED(bad_requests_are_refused),
	};

	continue_under_stp_run(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
