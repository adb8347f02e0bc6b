// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The stack cuts an offloaded batch into single packets before it calls a tunnel's encap_rcv. So
 * these tunnel sockets have none: they accept batches, and are emptied in the softirq that fills
 * them.
 */
#include "sockets.h"

#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "base/device.h"
#include "libstp/engine/transport/multicast.h"
#include "receiver.h"

#define SOCKET_BUFFER SZ_16M

static DEFINE_MUTEX(sockets_lock);
static DECLARE_WAIT_QUEUE_HEAD(sockets_closed);
static unsigned int net_id;

/*
 * The device on the interface by which a packet came has the first claim to it. Another takes it
 * only from this host, or from the interface above its own that has the address: a VLAN or bond.
 */
static struct stp_dev *find_device(struct stp_sockets *sockets, const struct sk_buff *skb)
{
	struct stp_gid destination = stp_skb_destination(skb);
	struct stp_dev *dev, *found = NULL;

	list_for_each_entry_rcu(dev, &sockets->devices, sockets_node) {
		int index = stp_gids_find(&dev->gids, &destination);
		bool is_addressed = index >= 0;
		struct stp_gid_entry entry;

		if (dev->netdev->ifindex == skb->skb_iif &&
		    (is_addressed || stp_gid_is_multicast(&destination)))
			return dev;
		if (is_addressed && stp_gids_read(&dev->gids, index, &entry) &&
		    (skb->skb_iif == entry.ifindex || skb->skb_iif == LOOPBACK_IFINDEX))
			found = dev;
		if (stp_gid_is_multicast(&destination) &&
		    stp_gids_have_interface(&dev->gids, skb->skb_iif))
			found = dev;
	}
	return found;
}

/* Moves one datagram from the socket to its device, and returns that device or NULL. */
static struct stp_dev *take_in(struct stp_sockets *sockets, struct sock *sk)
{
	int offset = 0, error;
	struct sk_buff *skb = __skb_recv_udp(sk, MSG_DONTWAIT, &offset, &error);
	struct stp_dev *dev;

	if (!skb)
		return NULL;
	skb->dev = NULL; /* UDP has used the field for its own notes */
	dev = find_device(sockets, skb);
	if (dev)
		stp_receiver_queue(dev, skb);
	else
		kfree_skb(skb);
	return dev;
}

/* The stack calls it in a softirq, within an RCU read section. */
static void data_ready(struct sock *sk)
{
	struct stp_sockets *sockets = net_generic(sock_net(sk), net_id);

	do {
		struct stp_dev *dev;

		spin_lock(&sockets->intake);
		dev = take_in(sockets, sk);
		spin_unlock(&sockets->intake);
		if (dev)
			stp_runner_note_packet(dev);
	} while (!skb_queue_empty_lockless(&sk->sk_receive_queue) ||
		 !skb_queue_empty_lockless(&udp_sk(sk)->reader_queue));
}

static int open_socket(struct net *net, u8 family, struct socket **opened)
{
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(STP_ROCE_PORT),
		.ipv6_v6only = true,
	};
	int on = 1, error = udp_sock_create(net, &config, opened);
	struct sock *sk;

	if (error)
		return error;
	sk = (*opened)->sk;
	WRITE_ONCE(sk->sk_rcvbuf, SOCKET_BUFFER);
#ifdef CONFIG_NET_RX_BUSY_POLL
	WRITE_ONCE(sk->sk_ll_usec, 0);
#endif
	WRITE_ONCE(sk->sk_data_ready, data_ready);
	(*opened)->ops->setsockopt(*opened, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	return 0;
}

static void close_sockets(struct stp_sockets *sockets)
{
	if (sockets->ipv6)
		sock_release(sockets->ipv6);
	sock_release(sockets->ipv4);
	sockets->ipv4 = NULL;
	sockets->ipv6 = NULL;
	synchronize_net();
}

static int open_sockets(struct net *net, struct stp_sockets *sockets)
{
	int error = open_socket(net, AF_INET, &sockets->ipv4);

	if (error)
		return error;
	error = open_socket(net, AF_INET6, &sockets->ipv6);
	if (!error || error == -EAFNOSUPPORT || error == -EPFNOSUPPORT)
		return 0;
	close_sockets(sockets);
	return error;
}

int stp_sockets_attach(struct stp_dev *dev)
{
	struct stp_sockets *sockets = net_generic(dev->net, net_id);
	int error = 0;

	mutex_lock(&sockets_lock);
	if (list_empty(&sockets->devices))
		error = open_sockets(dev->net, sockets);
	if (!error) {
		dev->sockets = sockets;
		list_add_tail_rcu(&dev->sockets_node, &sockets->devices);
	}
	mutex_unlock(&sockets_lock);
	return error;
}

void stp_sockets_detach(struct stp_dev *dev)
{
	mutex_lock(&sockets_lock);
	list_del_rcu(&dev->sockets_node);
	if (list_empty(&dev->sockets->devices))
		close_sockets(dev->sockets);
	else
		synchronize_net();
	mutex_unlock(&sockets_lock);
	wake_up_all(&sockets_closed);
}

struct stp_dev *stp_dev_get_next(struct net *net, u32 *cursor)
{
	struct stp_sockets *sockets = net_generic(net, net_id);
	struct stp_dev *dev, *found = NULL;
	u32 position = 0;

	rcu_read_lock();
	list_for_each_entry_rcu(dev, &sockets->devices, sockets_node) {
		if (position++ >= *cursor && ib_device_try_get(&dev->ib)) {
			found = dev;
			break;
		}
	}
	rcu_read_unlock();
	*cursor = position;
	return found;
}

static int __net_init enter_net(struct net *net)
{
	struct stp_sockets *sockets = net_generic(net, net_id);

	INIT_LIST_HEAD(&sockets->devices);
	spin_lock_init(&sockets->intake);
	return 0;
}

/* Its interfaces have gone, so its devices are on their way out. */
static void __net_exit leave_net(struct net *net)
{
	struct stp_sockets *sockets = net_generic(net, net_id);

	wait_event(sockets_closed, list_empty(&sockets->devices));
	/* The last of them may still be closing the sockets. */
	mutex_lock(&sockets_lock);
	mutex_unlock(&sockets_lock);
}

static struct pernet_operations net_operations = {
	.init = enter_net,
	.exit = leave_net,
	.id = &net_id,
	.size = sizeof(struct stp_sockets),
};

int stp_sockets_start(void)
{
	return register_pernet_subsys(&net_operations);
}

void stp_sockets_stop(void)
{
	unregister_pernet_subsys(&net_operations);
}
