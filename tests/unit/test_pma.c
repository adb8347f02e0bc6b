// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Holds the PMA to a plain model in 128 bits, reading its answers with libibmad's field table. */
#include <infiniband/mad.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/engine/counters/pma.h"
#include "unit.h"

#define GET  0x01
#define SET  0x02
#define DATA 64

typedef unsigned __int128 u128;

struct model_field {
	u16 attribute;
	enum stp_port_counter counter;
	enum MAD_FIELDS field;
	unsigned int width, select_bit;
};

#define NARROW(counter, field, width, bit)                              \
	{                                                               \
		0x12, STP_PORT_##counter, IB_PC_##field##_F, width, bit \
	}
#define WIDE(counter, field, bit)                                        \
	{                                                                \
		0x1d, STP_PORT_##counter, IB_PC_EXT_##field##_F, 64, bit \
	}
#define BOTH(counter, field, width, bit, wide_bit) \
	NARROW(counter, field, width, bit), WIDE(counter, field, wide_bit)
#define DETAIL(attribute, counter, field, bit)                            \
	{                                                                 \
		attribute, STP_PORT_##counter, IB_PC_##field##_F, 16, bit \
	}

static const struct model_field fields[] = {
	BOTH(SYMBOL_ERROR, ERR_SYM, 16, 0, 16),
	BOTH(LINK_RECOVERY, LINK_RECOVERS, 8, 1, 17),
	BOTH(LINK_DOWNED, LINK_DOWNED, 8, 2, 18),
	BOTH(RCV_ERRORS, ERR_RCV, 16, 3, 19),
	BOTH(REMOTE_PHYSICAL, ERR_PHYSRCV, 16, 4, 20),
	BOTH(SWITCH_RELAY, ERR_SWITCH_REL, 16, 5, 21),
	BOTH(XMIT_DISCARDS, XMT_DISCARDS, 16, 6, 22),
	BOTH(XMIT_CONSTRAINT, ERR_XMTCONSTR, 8, 7, 23),
	BOTH(RCV_CONSTRAINT, ERR_RCVCONSTR, 8, 8, 24),
	BOTH(LINK_INTEGRITY, ERR_LOCALINTEG, 4, 9, 25),
	BOTH(EXCESSIVE_OVERRUN, ERR_EXCESS_OVR, 4, 10, 26),
	BOTH(VL15_DROPPED, VL15_DROPPED, 16, 11, 27),
	BOTH(XMIT_DATA, XMT_BYTES, 32, 12, 0),
	BOTH(RCV_DATA, RCV_BYTES, 32, 13, 1),
	BOTH(XMIT_PACKETS, XMT_PKTS, 32, 14, 2),
	BOTH(RCV_PACKETS, RCV_PKTS, 32, 15, 3),
	BOTH(XMIT_WAIT, XMT_WAIT, 32, 16, 28),
	BOTH(QP1_DROPPED, QP1_DROP, 16, 17, 29),
	WIDE(UNICAST_XMIT, XMT_UPKTS, 4),
	WIDE(UNICAST_RCV, RCV_UPKTS, 5),
	WIDE(MULTICAST_XMIT, XMT_MPKTS, 6),
	WIDE(MULTICAST_RCV, RCV_MPKTS, 7),
	DETAIL(0x15, LOCAL_PHYSICAL, RCV_LOCAL_PHY_ERR, 0),
	DETAIL(0x15, MALFORMED, RCV_MALFORMED_PKT_ERR, 1),
	DETAIL(0x15, BUFFER_OVERRUN, RCV_BUF_OVR_ERR, 2),
	DETAIL(0x15, DLID_MAPPING, RCV_DLID_MAP_ERR, 3),
	DETAIL(0x15, VL_MAPPING, RCV_VL_MAP_ERR, 4),
	DETAIL(0x15, LOOPING, RCV_LOOPING_ERR, 5),
	DETAIL(0x16, INACTIVE, XMT_INACT_DISC, 0),
	DETAIL(0x16, NEIGHBOR_MTU, XMT_NEIGH_MTU_DISC, 1),
	DETAIL(0x16, SW_LIFETIME, XMT_SW_LIFE_DISC, 2),
	DETAIL(0x16, HOQ_LIFETIME, XMT_SW_HOL_DISC, 3),
};

static struct {
	u128 truth[STP_NUM_PORT_COUNTERS];
	u128 baseline[STP_ARRAY_SIZE(fields)];
	bool is_unreachable;
	unsigned short seed[3];
} model;

static struct stp_pma pma;
static u8 request[STP_MAD_SIZE], reply[STP_MAD_SIZE];

static bool collect(struct stp_pma *asking, struct stp_port_counters *totals)
{
	assert_ptr_equal(asking, &pma);
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
		totals->value[i] = (u64)model.truth[i];
	return !model.is_unreachable;
}

static void restart(unsigned short seed)
{
	memset(&model, 0, sizeof(model));
	model.seed[1] = seed;
	pma = (struct stp_pma){ .collect = collect, .port = 1, .allows_remote_clears = true };
}

static u64 random_bits(unsigned int count)
{
	u64 value = (u64)jrand48(model.seed) << 32 ^ (u32)jrand48(model.seed);

	return count ? value >> (64 - count) : 0;
}

static void prepare(u8 method, u16 attribute, u32 selection)
{
	memset(request, 0, sizeof(request));
	memcpy(request, (u8[]){ 1, 4, 1, method }, 4);
	mad_set_field64(request, 0, IB_MAD_TRID_F, random_bits(64));
	mad_set_field(request, 0, IB_MAD_ATTRID_F, attribute);
	mad_set_field(request, DATA, IB_PC_PORT_SELECT_F, 1);
	mad_set_field(request, DATA, IB_PC_COUNTER_SELECT_F, selection & 0xffff);
	if (attribute == 0x12)
		mad_set_field(request, DATA, IB_PC_COUNTER_SELECT2_F, selection >> 16 & 0xff);
	if (attribute == 0x1d)
		mad_set_field(request, DATA, IB_PC_EXT_COUNTER_SELECT2_F, selection >> 16);
}

/* Returns the status. */
static unsigned int ask(enum stp_pma_asker asker)
{
	enum stp_pma_verdict verdict =
		stp_pma_process(&pma, asker, request, sizeof(request), reply);
	unsigned int status = reply[4] << 8 | reply[5];

	assert_int_equal(verdict,
			 request[3] == SET && !status ? STP_PMA_CLEARED : STP_PMA_ANSWERED);
	assert_int_equal(reply[3], request[3] == SET ? 0x81 : 0x80 | request[3]);
	assert_memory_equal(reply + 8, request + 8, 16);
	return status;
}

static u64 answer(const struct model_field *field)
{
	/* libibmad looks for this one in the place of VL15Dropped. */
	if (field->field == IB_PC_QP1_DROP_F)
		return reply[DATA + 20] << 8 | reply[DATA + 21];
	return field->width == 64 ? mad_get_field64(reply, DATA, field->field)
				  : mad_get_field(reply, DATA, field->field);
}

static void check_against_model(u8 method, u16 attribute, u32 selection)
{
	prepare(method, attribute, selection);
	assert_int_equal(ask(STP_PMA_REMOTE), 0);
	for (size_t i = 0; i < STP_ARRAY_SIZE(fields); i++) {
		const struct model_field *field = &fields[i];
		bool is_data =
			field->counter == STP_PORT_XMIT_DATA || field->counter == STP_PORT_RCV_DATA;
		u128 now = model.truth[field->counter] / (is_data ? 4 : 1);
		u128 most = ((u128)1 << field->width) - 1;

		if (field->attribute != attribute)
			continue;
		if (method == SET && selection >> field->select_bit & 1)
			model.baseline[i] = now;
		now -= model.baseline[i];
		assert_int_equal(answer(field), (u64)(now < most ? now : most));
	}
}

/* Each run has steps of its own scale, so that fields of every width fill slowly in some. */
static void walk_at_random(unsigned int step_bits, unsigned int clear_odds_bits)
{
	static const u16 attributes[] = { 0x12, 0x1d, 0x15, 0x16 };

	for (int step = 0; step < 400; step++) {
		for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
			model.truth[i] += random_bits(step_bits);
		check_against_model(random_bits(clear_odds_bits) ? GET : SET,
				    attributes[random_bits(2)], random_bits(32));
	}
}

TEST(every_field_follows_the_model)
{
	for (unsigned int bits = 1; bits <= 63; bits++) {
		restart(bits);
		walk_at_random(bits, 1 + bits % 5);
	}
	assert_true(model.truth[STP_PORT_XMIT_DATA] >> 70);
}

TEST(every_field_follows_the_model_across_the_wrap)
{
	for (unsigned int bits = 1; bits <= 54; bits++) {
		restart(bits);
		for (int third = 0; third < 3; third++) {
			for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++)
				model.truth[i] += (UINT64_MAX - (16ULL << bits)) / 3;
			assert_true(stp_pma_sample(&pma));
		}
		walk_at_random(bits, 1 + bits % 3);
		assert_int_equal((u64)(model.truth[STP_PORT_RCV_DATA] >> 64), 1);
	}
}

TEST(a_full_field_stays_full_when_the_total_comes_round_to_its_baseline)
{
	restart(0);
	for (int quarter = 0; quarter < 4; quarter++) {
		model.truth[STP_PORT_XMIT_PACKETS] += 1ULL << 62;
		check_against_model(GET, 0x12, 0);
	}
	assert_int_equal(pma.totals.value[STP_PORT_XMIT_PACKETS], 0);
	assert_int_equal(mad_get_field(reply, DATA, IB_PC_XMT_PKTS_F), UINT32_MAX);
	check_against_model(GET, 0x1d, 0);
	assert_int_equal(mad_get_field64(reply, DATA, IB_PC_EXT_XMT_PKTS_F), UINT64_MAX);
}

TEST(a_step_back_is_not_a_wrap)
{
	restart(0);
	model.truth[STP_PORT_UNICAST_RCV] = 10;
	check_against_model(SET, 0x1d, ~0U);
	model.truth[STP_PORT_UNICAST_RCV] = 9;
	assert_true(stp_pma_sample(&pma));
	model.truth[STP_PORT_UNICAST_RCV] = 12;
	check_against_model(GET, 0x1d, 0);
}

TEST(sysfs_sees_no_clear_and_remote_clears_can_be_refused)
{
	restart(0);
	model.truth[STP_PORT_RCV_DATA] = 400;
	pma.allows_remote_clears = false;
	prepare(SET, 0x12, ~0U);
	assert_int_equal(ask(STP_PMA_REMOTE), 0x0c);
	check_against_model(GET, 0x12, 0);

	prepare(SET, 0x12, ~0U);
	assert_int_equal(ask(STP_PMA_LOCAL), 0);
	assert_int_equal(mad_get_field(reply, DATA, IB_PC_RCV_BYTES_F), 0);
	prepare(GET, 0x12, 0);
	assert_int_equal(ask(STP_PMA_SYSFS), 0);
	assert_int_equal(mad_get_field(reply, DATA, IB_PC_RCV_BYTES_F), 100);
}

TEST(a_harvested_port_among_others_offers_only_what_it_has)
{
	restart(0);
	pma.is_harvested = true;
	pma.has_siblings = true;
	prepare(GET, 0x01, 0);
	assert_int_equal(ask(STP_PMA_LOCAL), 0);
	assert_int_equal(mad_get_field(reply, DATA, IB_CPI_CAPMASK_F), 0x9400);
	prepare(GET, 0x15, 0);
	assert_int_equal(ask(STP_PMA_LOCAL), 0x0c);
	check_against_model(GET, 0x12, 0);
	mad_set_field(request, DATA, IB_PC_PORT_SELECT_F, 0xff);
	assert_int_equal(ask(STP_PMA_LOCAL), 0x1c);
}

TEST(bad_requests_get_their_status_and_clear_nothing)
{
	static const struct {
		u8 offset, value, status;
	} flaws[] = {
		{ 0, 2, 0x04 },	 { 2, 0, 0x04 },     { 2, 2, 0x04 },  { 3, 0x06, 0x08 },
		{ 3, 0, 0x08 },	 { 17, 0x10, 0x0c }, { 16, 1, 0x0c }, { 17, 0x01, 0x0c },
		{ 23, 1, 0x1c }, { 65, 2, 0x1c },
	};

	restart(0);
	model.truth[STP_PORT_RCV_ERRORS] = 3;
	for (size_t i = 0; i < STP_ARRAY_SIZE(flaws); i++) {
		prepare(SET, 0x12, ~0U);
		request[flaws[i].offset] = flaws[i].value;
		assert_int_equal(ask(STP_PMA_LOCAL), flaws[i].status);
	}
	check_against_model(GET, 0x12, 0);
	model.is_unreachable = true;
	assert_int_equal(ask(STP_PMA_LOCAL), 0x01);
}

TEST(only_whole_requests_of_the_class_are_answered)
{
	restart(0);
	prepare(GET, 0x01, 0);
	for (u32 size = 0; size < STP_MAD_SIZE; size++)
		assert_int_equal(stp_pma_process(&pma, STP_PMA_REMOTE,
						 request + STP_MAD_SIZE - size, size, reply),
				 STP_PMA_TRUNCATED);
	assert_int_equal(ask(STP_PMA_REMOTE), 0);
	assert_memory_equal(reply + DATA, "\x01\x01\x93\x00\x00\x00\x00\x52", 8);
	for (const char *start = "\x04\x81\x04\x05\x07\x01"; *start; start += 2) {
		request[1] = start[0];
		request[3] = start[1];
		assert_int_equal(
			stp_pma_process(&pma, STP_PMA_REMOTE, request, STP_MAD_SIZE, reply),
			STP_PMA_PASSED);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_follows_the_model),
		cmocka_unit_test(every_field_follows_the_model_across_the_wrap),
		cmocka_unit_test(
			a_full_field_stays_full_when_the_total_comes_round_to_its_baseline),
		cmocka_unit_test(a_step_back_is_not_a_wrap),
		cmocka_unit_test(sysfs_sees_no_clear_and_remote_clears_can_be_refused),
		cmocka_unit_test(a_harvested_port_among_others_offers_only_what_it_has),
		cmocka_unit_test(bad_requests_get_their_status_and_clear_nothing),
		cmocka_unit_test(only_whole_requests_of_the_class_are_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
