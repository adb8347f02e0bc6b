// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "fake_context.h"

#define PORT "sys/class/infiniband/stp0/ports/1/"

/* Two interfaces that are each other's cable, with no address but those that a test gives them. */
static void add_links(void)
{
	shell("ip link add one type veth peer name two mtu 9000;"
	      "for link in one two; do ip link set $link addrgenmode none; ip link set $link up; done");
}

/* The same, but each has a cable of its own to a switch, which could lead anywhere. */
static void add_switched_links(void)
{
	shell("ip link add switch type bridge; for link in one two; do "
	      "ip link add $link type veth peer name to-$link; ip link set to-$link master switch;"
	      "for end in $link to-$link; do ip link set $end addrgenmode none; ip link set $end up; done;"
	      "done; ip link set two mtu 9000");
}

/* Each has a carrier and addresses: a bridge with a container on it, and a cable to itself. */
static void add_idle_links(void)
{
	shell("ip link add docker0 type bridge; ip link add port type veth peer name guest;"
	      "ip link set port master docker0; ip link add loop type veth peer name back;"
	      "for link in port guest docker0 loop back; do "
	      "ip link set $link addrgenmode none; ip link set $link up; done;"
	      "ip addr add 172.17.0.1/16 dev docker0; ip addr add fd00::1/64 dev docker0 nodad;"
	      "ip addr add 172.18.0.1/16 dev loop; ip addr add fe80::7/64 dev port nodad;"
	      "until ip link show docker0 | grep -q LOWER_UP; do sleep 0.01; done");
}

static struct stp_port_state port_of(const struct fake_context *context)
{
	struct stp_port_state port;

	stp_port_page_read(context->port, &port);
	return port;
}

/* Each entry that is in use, as INDEX=ADDRESS with a space behind. */
static const char *gids_of(const struct fake_context *context)
{
	static char text[STP_GID_TABLE_SIZE * (INET6_ADDRSTRLEN + 4)];
	struct stp_port_state port = port_of(context);
	size_t length = 0;

	*text = '\0';
	for (int i = 0; i < STP_GID_TABLE_SIZE; i++) {
		const struct stp_gid *gid = &port.gids[i].gid;
		bool is_ipv4 = stp_gid_is_ipv4(gid);
		char address[INET6_ADDRSTRLEN];

		inet_ntop(is_ipv4 ? AF_INET : AF_INET6, gid->raw + (is_ipv4 ? 12 : 0), address,
			  sizeof(address));
		if (!stp_gid_is_zero(gid))
			length += snprintf(text + length, sizeof(text) - length, "%d=%s ", i,
					   address);
	}
	return text;
}

#define HAS_GIDS(context, pattern) (!fnmatch(pattern " ", gids_of(context), 0))

TEST(loopback_alone_makes_an_active_port)
{
	struct fake_context context = fake_open(NULL);
	u64 guid = port_of(&context).node_guid;

	assert_true(HAS_GIDS(&context, "0=127.0.0.1 1=::1"));
	assert_true(port_of(&context).active);
	assert_int_not_equal(guid, 0);

	end_daemon(SIGTERM);
	context = fake_open(NULL);
	assert_int_equal(port_of(&context).node_guid, guid);
}

TEST(the_default_route_gives_index_0)
{
	struct fake_context context;

	add_switched_links();
	shell("ip addr add fe80::1/64 dev one nodad; ip addr add 2001:db8::1/64 dev one nodad;"
	      "ip addr add 192.0.2.1/24 dev one; ip addr add 198.51.100.1/24 dev two;"
	      "ip route add default dev two metric 20; ip route add default dev one metric 10");
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context, "0=192.0.2.1 1=198.51.100.1 2=2001:db8::1 3=fe80::1 "
				       "29=::1 30=127.0.0.1 31=192.0.2.1"));
	assert_int_equal(port_of(&context).link_mtu, 9000);
	assert_int_equal(port_of(&context).gids[0].link_mtu, 1500);
	assert_int_equal(port_of(&context).gids[1].ifindex, if_nametoindex("two"));
	fake_close(&context);

	shell("ip route del default dev one");
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context, "0=198.51.100.1 1=192.0.2.1 2=2001:db8::1 "
				       "28=::1 29=127.0.0.1 30=fe80::1 31=198.51.100.1"));
	assert_int_equal(port_of(&context).link_mtu, 9000);
}

TEST(an_ipv6_host_lists_no_ipv4_that_leads_nowhere)
{
	struct fake_context context;

	add_idle_links();
	add_switched_links();
	shell("ip addr add 2001:db8:1::1/64 dev one nodad; ip addr add 2001:db8:2::1/64 dev two nodad;"
	      "ip -6 route add default dev one;"
	      "ip link add idle type veth peer name off; ip addr add 172.17.0.1/16 dev idle;"
	      "ip link set idle up");
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context, "0=2001:db8:1::1 1=2001:db8:2::1 "
				       "28=::1 29=fe80::7 30=fd00::1 31=2001:db8:1::1"));
}

TEST(each_family_begins_on_its_own_default_route)
{
	struct fake_context context;

	add_switched_links();
	shell("ip addr add 192.0.2.1/24 dev one; ip addr add 2001:db8:1::1/64 dev one nodad;"
	      "ip addr add 2001:db8:2::1/64 dev two nodad;"
	      "ip route add default dev one; ip -6 route add default dev two");
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context, "0=192.0.2.1 1=2001:db8:2::1 2=2001:db8:1::1 *"));
}

TEST(idle_links_lead_no_family_though_there_is_no_default_route)
{
	struct fake_context context;

	add_idle_links();
	add_switched_links();
	shell("ip addr add 192.0.2.1/24 dev one; ip addr add fe80::1/64 dev one nodad");
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context,
			     "0=192.0.2.1 1=fe80::1 "
			     "28=127.0.0.1 29=172.1[78].0.1 30=172.1[78].0.1 31=192.0.2.1"));
}

TEST(idle_links_lead_only_until_the_network_comes)
{
	struct fake_context context;

	add_idle_links();
	add_switched_links();
	context = fake_open(NULL);
	assert_true(HAS_GIDS(&context, "0=172.17.0.1 1=172.18.0.1 2=fd00::1 *"));
	shell("ip addr add 192.0.2.1/24 dev one");
	assert_eventually(HAS_GIDS(&context, "0=192.0.2.1 2[0-9]=*=172.17.0.1 *31=192.0.2.1"));
}

TEST(loopback_leads_only_while_there_is_no_network)
{
	struct fake_context context = fake_open(NULL);

	add_links();
	shell("ip addr add 192.0.2.1/24 dev one");
	assert_eventually(HAS_GIDS(&context, "0=192.0.2.1 30=127.0.0.1 31=192.0.2.1"));
	shell("ip link delete one");
	assert_eventually(HAS_GIDS(&context, "0=127.0.0.1 1=::1"));
}

TEST(idle_links_give_way)
{
	struct fake_context context;

	add_links();
	shell("ip addr add 192.0.2.1/24 dev one");
	context = fake_open(NULL);
	shell("seq -f 'addr add fe80::%g/64 dev two nodad' 40 | ip -batch -");
	assert_eventually(HAS_GIDS(&context, "0=192.0.2.1 1=fe80::* 30=127.0.0.1 31=192.0.2.1"));
	shell("ip addr add 203.0.113.1/24 dev one");
	assert_eventually(HAS_GIDS(&context, "0=192.0.2.1 1=203.0.113.1 2=fe80::* 31=192.0.2.1"));
}

TEST(changes_are_followed_and_indices_never_move)
{
	struct fake_context context;
	struct stp_reply instance;

	add_links();
	shell("ip addr add 192.0.2.1/24 dev one");
	context = fake_open(NULL);
	open_instance(&instance);

	shell("ip addr add 198.51.100.1/24 dev two");
	fake_expect(&context, STP_NOTIFICATION_PORT, NULL);
	assert_true(HAS_GIDS(&context, "0=192.0.2.1 1=198.51.100.1 30=127.0.0.1 31=192.0.2.1"));
	assert_string_equal(first_line(instance.tree, PORT "gids/1"),
			    "0000:0000:0000:0000:0000:ffff:c633:6401");
	assert_string_equal(first_line(instance.tree, PORT "gid_attrs/ndevs/1"), "two");
	assert_string_equal(first_line(instance.tree, PORT "gid_attrs/types/1"), "RoCE v2");

	shell("ip addr del 192.0.2.1/24 dev one");
	fake_expect(&context, STP_NOTIFICATION_PORT, NULL);
	assert_true(HAS_GIDS(&context, "1=198.51.100.1 30=127.0.0.1 31=198.51.100.1"));
	assert_string_equal(first_line(instance.tree, PORT "gids/0"),
			    "0000:0000:0000:0000:0000:0000:0000:0000");
}

TEST(an_instance_has_only_its_interfaces_and_their_state)
{
	struct stp_request only_one = REQUEST(INSTANCE, .netdevs = { 2, { "one", "one" } });
	struct fake_context context;
	struct stp_reply instance;

	add_links();
	shell("ip addr add 192.0.2.1/24 dev one; ip addr add 198.51.100.1/24 dev two");
	context = fake_open(&only_one);
	assert_int_equal(call(context.socket, only_one, NULL, &instance), 0);
	assert_true(HAS_GIDS(&context, "0=192.0.2.1 31=192.0.2.1"));
	assert_string_equal(first_line(instance.tree, PORT "state"), "4: ACTIVE");

	shell("ip link set two down");
	assert_eventually(!port_of(&context).active);
	assert_string_equal(first_line(instance.tree, PORT "state"), "1: DOWN");

	/* With no carrier, duplicate address detection cannot finish. */
	shell("ip addr add 2001:db8::1/64 dev one; ip addr add 192.0.2.2/24 dev one");
	assert_eventually(HAS_GIDS(&context, "0=192.0.2.1 1=192.0.2.2 31=192.0.2.1"));
}

TEST(an_address_beyond_the_table_waits_for_a_slot)
{
	struct stp_gid last = gid_of("192.0.2.32");
	struct fake_context context;

	add_links();
	shell("seq -f 'addr add 192.0.2.%g/32 dev one' 32 | ip -batch -");
	context = fake_open(&REQUEST(OPEN, .netdevs = { 1, { "one" } }));
	assert_int_equal(port_of(&context).gids[STP_GID_TABLE_SIZE - 2].gid.raw[15], 31);
	shell("ip addr del 192.0.2.5/32 dev one");
	fake_expect(&context, STP_NOTIFICATION_PORT, NULL);
	assert_true(stp_gid_equal(&context.port->state.gids[4].gid, &last));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ISOLATED(loopback_alone_makes_an_active_port),
		ISOLATED(the_default_route_gives_index_0),
		ISOLATED(an_ipv6_host_lists_no_ipv4_that_leads_nowhere),
		ISOLATED(each_family_begins_on_its_own_default_route),
		ISOLATED(idle_links_lead_no_family_though_there_is_no_default_route),
		ISOLATED(idle_links_lead_only_until_the_network_comes),
		ISOLATED(loopback_leads_only_while_there_is_no_network),
		ISOLATED(idle_links_give_way),
		ISOLATED(changes_are_followed_and_indices_never_move),
		ISOLATED(an_instance_has_only_its_interfaces_and_their_state),
		ISOLATED(an_address_beyond_the_table_waits_for_a_slot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
