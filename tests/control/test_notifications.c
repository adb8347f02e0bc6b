// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "fake_context.h"
#include "libstp/os/shm.h"

/* Rings are told apart by their size. */
static int attach(const struct fake_context *from, u64 peer, size_t ring_size,
		  struct stp_fds *received)
{
	struct stp_fds ring = { 1, { stp_shm_create("ring", ring_size) } };
	struct stp_reply reply;
	int error = stp_control_call(from->socket, &REQUEST(ATTACH, .peer = peer), &ring, &reply,
				     received);

	stp_fds_close(&ring);
	return error;
}

static void expect_page_and_doorbell(const int *fds, u64 nonce)
{
	struct stp_context_page *page = stp_shm_map(fds[0], sizeof(*page), PROT_READ | PROT_WRITE);

	assert_non_null(page);
	assert_int_equal(page->nonce, nonce);
	munmap(page, sizeof(*page));
	assert_int_equal(eventfd_write(fds[1], 1), 0);
}

static void expect_rx_ring(const struct fake_context *context, u64 peer, size_t ring_size,
			   u64 nonce)
{
	struct stp_fds fds;
	struct stat ring;

	assert_int_equal(fake_expect(context, STP_NOTIFICATION_RX_RING, &fds).peer, peer);
	assert_int_equal(fds.count, 3);
	assert_int_equal(fstat(fds.fd[0], &ring), 0);
	assert_int_equal(ring.st_size, ring_size);
	expect_page_and_doorbell(&fds.fd[1], nonce);
	stp_fds_close(&fds);
}

TEST(attaching_introduces_each_side_to_the_other)
{
	struct fake_context a = fake_open(NULL), b = fake_open(NULL);
	struct stp_fds received;

	a.page->nonce = 11;
	b.page->nonce = 22;
	assert_int_equal(attach(&a, b.id, 100, &received), 0);
	assert_int_equal(received.count, 2);
	expect_page_and_doorbell(received.fd, 22);
	expect_rx_ring(&b, a.id, 100, 11);

	assert_int_equal(attach(&a, a.id, 200, NULL), 0);
	expect_rx_ring(&a, a.id, 200, 11);
}

TEST(only_peers_hear_that_a_context_has_gone)
{
	struct fake_context leaver = fake_open(NULL), writer = fake_open(NULL);
	struct fake_context reader = fake_open(NULL), stranger = fake_open(NULL), successor;

	assert_int_equal(attach(&writer, leaver.id, 1, NULL), 0);
	assert_int_equal(attach(&leaver, reader.id, 1, NULL), 0);
	fake_close(&leaver);
	assert_int_equal(fake_expect(&writer, STP_NOTIFICATION_PEER_GONE, NULL).peer, leaver.id);
	expect_rx_ring(&reader, leaver.id, 1, 0);
	assert_int_equal(fake_expect(&reader, STP_NOTIFICATION_PEER_GONE, NULL).peer, leaver.id);

	successor = fake_open(NULL);
	assert_int_equal(attach(&writer, leaver.id, 1, NULL), -ENOENT);
	assert_int_equal(attach(&writer, 0, 1, NULL), -ENOENT);
	fake_close(&writer);
	assert_false(is_readable(successor.events, 0));
	assert_false(is_readable(stranger.events, 0));
}

TEST(a_stalled_context_loses_nothing_and_its_backlog_is_bounded)
{
	struct fake_context stalled = fake_open(NULL), eager = fake_open(NULL);
	size_t accepted = 0;
	int error;

	/* The sender is first asked to wait, until it is clear that the other has stopped. */
	while (!(error = attach(&eager, stalled.id, accepted + 1, NULL)))
		assert_true(++accepted < 100);
	for (; error; usleep(10000)) {
		assert_int_equal(error, -EAGAIN);
		error = attach(&eager, stalled.id, accepted + 1, NULL);
	}
	for (; !error; error = attach(&eager, stalled.id, accepted + 1, NULL))
		assert_true(++accepted < 20000);
	assert_true(error == -ENOBUFS || error == -EAGAIN);
	assert_true(accepted > 64);
	shell("for mtu in 2000 3000 4000; do ip link set lo mtu $mtu; stpctl status >/dev/null; done");
	fake_close(&eager);

	for (size_t i = 0; i < accepted; i++)
		expect_rx_ring(&stalled, eager.id, i + 1, 0);
	fake_expect(&stalled, STP_NOTIFICATION_PORT, NULL);
	fake_expect(&stalled, STP_NOTIFICATION_PEER_GONE, NULL);
	assert_int_equal(attach(&stalled, stalled.id, 1, NULL), 0);
	expect_rx_ring(&stalled, stalled.id, 1, 0);
}

/* The backlog that this limit allows is much shorter than the longest. */
TEST(a_backlog_leaves_descriptors_for_others)
{
	struct fake_context stalled = fake_open(NULL), eager = fake_open(NULL), late;
	size_t accepted = 0;
	int error = 0;

	assert_int_equal(
		prlimit((pid_t)report()->pid, RLIMIT_NOFILE, &(struct rlimit){ 320, 320 }, NULL),
		0);
	while (!error || accepted < 40) {
		error = attach(&eager, stalled.id, 1, NULL);
		assert_true(!error || error == -EAGAIN);
		accepted += !error;
		usleep(error ? 10000 : 0);
	}
	late = fake_open(NULL);
	assert_int_equal(attach(&eager, late.id, 2, NULL), 0);
	expect_rx_ring(&late, eager.id, 2, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(attaching_introduces_each_side_to_the_other),
		ISOLATED(only_peers_hear_that_a_context_has_gone),
		ISOLATED(a_backlog_leaves_descriptors_for_others),
		ISOLATED(a_stalled_context_loses_nothing_and_its_backlog_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
