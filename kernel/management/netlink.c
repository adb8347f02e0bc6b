// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "netlink.h"

#include <net/genetlink.h>

#include "counters.h"
#include "debug.h"
#include "uapi/stp_netlink.h"

enum group {
	GROUP_ANSWERS,
};

/* Where a dump keeps its place, among the arguments of its callback. */
enum {
	CURSOR,
	TAP,
};

static struct genl_family family;
static DEFINE_XARRAY(devices);

/* Returns the first device of `net` from `*index` to `last`, for ib_device_put(); or NULL. */
static struct stp_dev *find_device(const struct net *net, unsigned long *index, unsigned long last)
{
	struct stp_dev *dev;

	xa_lock(&devices);
	for (dev = xa_find(&devices, index, last, XA_PRESENT); dev;
	     dev = xa_find_after(&devices, index, last, XA_PRESENT))
		if (net_eq(dev->net, net) && ib_device_try_get(&dev->ib))
			break;
	xa_unlock(&devices);
	return dev;
}

static struct stp_dev *get_named_device(const struct sk_buff *request,
					const struct nlmsghdr *header)
{
	const struct nlattr *named = nlmsg_find_attr(header, GENL_HDRLEN, STP_NL_A_DEVICE_INDEX);
	unsigned long index;

	if (!named)
		return ERR_PTR(-EINVAL);
	index = nla_get_u32(named);
	return find_device(sock_net(request->sk), &index, index) ?: ERR_PTR(-ENODEV);
}

/* Adds one message to a dump. `put` returns zero unless it ran out of room. */
static bool dump_one(struct sk_buff *skb, struct netlink_callback *dump,
		     int (*put)(struct sk_buff *skb, void *object, u32 key), void *object, u32 key)
{
	const struct genlmsghdr *request = nlmsg_data(dump->nlh);
	void *message = genlmsg_put(skb, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq,
				    &family, NLM_F_MULTI, request->cmd);

	if (!message)
		return false;
	if (put(skb, object, key)) {
		genlmsg_cancel(skb, message);
		return false;
	}
	genlmsg_end(skb, message);
	dump->args[CURSOR] = (long)key + 1;
	return true;
}

static int describe_gid(struct sk_buff *skb, const struct stp_gid_entry *entry, u32 index)
{
	struct nlattr *nest = nla_nest_start(skb, STP_NL_A_GID);

	if (!nest || nla_put_u32(skb, STP_NL_A_GID_INDEX, index) ||
	    nla_put(skb, STP_NL_A_ADDRESS, sizeof(entry->gid), &entry->gid) ||
	    nla_put_u32(skb, STP_NL_A_IFINDEX, entry->ifindex))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int describe_device(struct sk_buff *skb, void *object, u32 index)
{
	struct stp_dev *dev = object;
	struct stp_gid_entry entry;
	struct stp_counters totals;
	struct stp_debug_config config;

	for (u32 i = 0; i < STP_NUM_GIDS; i++)
		if (stp_gids_read(&dev->gids, i, &entry) && describe_gid(skb, &entry, i))
			return -EMSGSIZE;
	stp_dev_read_totals(dev, &totals);
	stp_dev_read_debug_config(dev, &config);
	if (config.faulted.process)
		config.faulted.process = stp_process_for_caller(config.faulted.process) ?: U32_MAX;
	return nla_put_u32(skb, STP_NL_A_DEVICE_INDEX, index) ||
	       nla_put_string(skb, STP_NL_A_DEVICE_NAME, dev->ib.name) ||
	       nla_put_u32(skb, STP_NL_A_IFINDEX, READ_ONCE(dev->netdev->ifindex)) ||
	       nla_put_u32(skb, STP_NL_A_LINK_MTU, READ_ONCE(dev->netdev->mtu)) ||
	       nla_put_u32(skb, STP_NL_A_ACTIVE, READ_ONCE(dev->port_is_active)) ||
	       nla_put_u32(skb, STP_NL_A_REMOTE_CLEAR,
			   READ_ONCE(dev->agent.pma.allows_remote_clears)) ||
	       nla_put(skb, STP_NL_A_DEBUG_CONFIG, sizeof(config), &config) ||
	       nla_put(skb, STP_NL_A_COUNTERS, sizeof(totals), &totals);
}

/* A device with every GID in use does not fit the page that a dump has by default. */
static int start_device_dump(struct netlink_callback *dump)
{
	dump->min_dump_alloc = SZ_16K;
	return 0;
}

static int dump_devices(struct sk_buff *skb, struct netlink_callback *dump)
{
	bool has_room = true;

	while (has_room) {
		unsigned long index = dump->args[CURSOR];
		struct stp_dev *dev = find_device(sock_net(dump->skb->sk), &index, ULONG_MAX);

		if (!dev)
			break;
		has_room = dump_one(skb, dump, describe_device, dev, index);
		ib_device_put(&dev->ib);
	}
	return skb->len;
}

static int describe_account(struct sk_buff *skb, void *object, u32 id)
{
	const struct stp_account *account = object;
	struct stp_counters counters = {};
	pid_t pid = pid_vnr(account->pid);

	stp_counters_gather(&counters, &account->counters);
	return nla_put_u32(skb, STP_NL_A_CONTEXT, id) || nla_put_u32(skb, STP_NL_A_PID, pid) ||
	       nla_put_string(skb, STP_NL_A_COMMAND, pid || !id ? account->command : "") ||
	       nla_put_u32(skb, STP_NL_A_NUM_QPS, atomic_read(&account->num_qps)) ||
	       nla_put_u32(skb, STP_NL_A_NUM_CQS, atomic_read(&account->num_cqs)) ||
	       nla_put_u32(skb, STP_NL_A_NUM_MRS, atomic_read(&account->num_mrs)) ||
	       nla_put(skb, STP_NL_A_COUNTERS, sizeof(counters), &counters);
}

static int describe_qp(struct sk_buff *skb, void *object, u32 qpn)
{
	const struct stp_qp_record *record = object;
	const u64 counters[] = {
		stp_read_once(&record->counters.tx_packets),
		stp_read_once(&record->counters.tx_bytes),
		stp_read_once(&record->counters.rx_packets),
		stp_read_once(&record->counters.rx_bytes),
	};

	return nla_put_u32(skb, STP_NL_A_CONTEXT, record->account->id) ||
	       nla_put_u32(skb, STP_NL_A_QPN, qpn) ||
	       nla_put_u32(skb, STP_NL_A_QP_TYPE, record->type) ||
	       nla_put(skb, STP_NL_A_QP_SUMMARY, sizeof(record->summary), &record->summary) ||
	       nla_put(skb, STP_NL_A_QP_COUNTERS, sizeof(counters), counters);
}

static void dump_array(struct sk_buff *skb, struct netlink_callback *dump, struct xarray *array,
		       int (*put)(struct sk_buff *skb, void *object, u32 key))
{
	unsigned long key;
	void *object;

	xa_for_each_start(array, key, object, dump->args[CURSOR])
		if (!dump_one(skb, dump, put, object, key))
			break;
}

static int dump_accounts(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct stp_dev *dev = get_named_device(dump->skb, dump->nlh);
	struct stp_accounts *accounts;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	accounts = &dev->accounts;
	if (!dump->args[CURSOR] && atomic_read(&accounts->kernel.num_qps))
		dump_one(skb, dump, describe_account, &accounts->kernel, 0);
	mutex_lock(&accounts->lock);
	dump_array(skb, dump, &accounts->open, describe_account);
	mutex_unlock(&accounts->lock);
	ib_device_put(&dev->ib);
	return skb->len;
}

static int dump_qps(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct stp_dev *dev = get_named_device(dump->skb, dump->nlh);

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	mutex_lock(&dev->accounts.lock);
	dump_array(skb, dump, &dev->accounts.qps, describe_qp);
	mutex_unlock(&dev->accounts.lock);
	ib_device_put(&dev->ib);
	return skb->len;
}

static int describe_peer(struct sk_buff *skb, void *object, u32 index)
{
	return nla_put(skb, STP_NL_A_PEER_SUMMARY, sizeof(struct stp_peer_summary), object);
}

static int dump_peers(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct stp_dev *dev = get_named_device(dump->skb, dump->nlh);

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	for (u32 i = dump->args[CURSOR]; i < READ_ONCE(dev->peer_summaries->count); i++) {
		struct stp_peer_summary summary = dev->peer_summaries->peer[i];

		if (summary.is_used && !dump_one(skb, dump, describe_peer, &summary, i))
			break;
	}
	ib_device_put(&dev->ib);
	return skb->len;
}

static int update_debug(struct stp_dev *dev, const struct nlattr *attribute)
{
	struct stp_debug_update update;

	nla_memcpy(&update, attribute, sizeof(update));
	return stp_process_from_caller(&update.config.faulted.process)
		       ?: stp_dev_update_debug(dev, &update);
}

static int set_device(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *remote_clear = info->attrs[STP_NL_A_REMOTE_CLEAR];
	const struct nlattr *update = info->attrs[STP_NL_A_UPDATE];
	struct stp_dev *dev = get_named_device(request, info->nlhdr);
	int error;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	if (remote_clear)
		WRITE_ONCE(dev->agent.pma.allows_remote_clears, nla_get_u32(remote_clear));
	error = update ? update_debug(dev, update) : 0;
	ib_device_put(&dev->ib);
	return error;
}

static int start_tap(struct netlink_callback *dump)
{
	const struct nlattr *attribute = nlmsg_find_attr(dump->nlh, GENL_HDRLEN, STP_NL_A_TAP_SPEC);
	struct stp_tap_spec spec;
	struct stp_ktap *tap;
	struct stp_dev *dev;

	if (!attribute)
		return -EINVAL;
	nla_memcpy(&spec, attribute, sizeof(spec));
	if (stp_process_from_caller(&spec.selector.process))
		return -ESRCH;
	dev = get_named_device(dump->skb, dump->nlh);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	tap = stp_tap_open(dev, &spec);
	ib_device_put(&dev->ib);
	dump->args[TAP] = (long)tap;
	dump->min_dump_alloc = SZ_16K;
	return PTR_ERR_OR_ZERO(tap);
}

static int describe_records(struct sk_buff *skb, void *object, u32 key)
{
	struct stp_ktap *tap = object;

	if (nla_put_u32(skb, STP_NL_A_LOST, READ_ONCE(tap->marks.lost)))
		return -EMSGSIZE;
	for (;;) {
		u32 length = ALIGN_DOWN(stp_excess(min(skb_tailroom(skb), SZ_32K), NLA_HDRLEN), 8);
		const void *bytes = length ? stp_tap_peek(tap, &length) : NULL;

		if (!bytes || nla_put(skb, STP_NL_A_RECORDS, length, bytes))
			return 0;
		stp_tap_advance(tap, length);
	}
}

static int dump_tap(struct sk_buff *skb, struct netlink_callback *dump)
{
	struct stp_ktap *tap = (struct stp_ktap *)dump->args[TAP];
	u32 size;

	if (!READ_ONCE(tap->is_attached) && !stp_record_peek(&tap->reader, &size))
		return -ENODEV;
	dump_one(skb, dump, describe_records, tap, 0);
	return skb->len;
}

static int end_tap(struct netlink_callback *dump)
{
	stp_tap_close((struct stp_ktap *)dump->args[TAP]);
	return 0;
}

/* Returns a message that carries a MAD, from `source` unless that is NULL; or NULL. */
static struct sk_buff *make_mad_message(const struct stp_dev *dev, const struct genl_info *asker,
					const union ib_gid *source, const u8 *mad)
{
	struct sk_buff *skb = genlmsg_new(2 * STP_MAD_SIZE, GFP_KERNEL);
	void *message;

	if (!skb)
		return NULL;
	message = asker ? genlmsg_put(skb, asker->snd_portid, asker->snd_seq, &family, 0,
				      STP_NL_CMD_ASK_PMA)
			: genlmsg_put(skb, 0, 0, &family, 0, STP_NL_CMD_PMA_ANSWER);
	if (!message || nla_put_u32(skb, STP_NL_A_DEVICE_INDEX, dev->ib.index) ||
	    nla_put(skb, STP_NL_A_MAD, STP_MAD_SIZE, mad) ||
	    (source && nla_put(skb, STP_NL_A_ADDRESS, sizeof(*source), source))) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, message);
	return skb;
}

static int answer(struct stp_dev *dev, struct genl_info *info, const u8 *mad, u32 size)
{
	u8 reply[STP_MAD_SIZE];
	struct sk_buff *skb;

	switch (stp_dev_ask_pma(dev, STP_PMA_LOCAL, mad, size, reply)) {
	case STP_PMA_TRUNCATED:
		return -EINVAL;
	case STP_PMA_PASSED:
		return -EOPNOTSUPP;
	default:
		skb = make_mad_message(dev, info, NULL, reply);
		return skb ? genlmsg_reply(skb, info) : -ENOMEM;
	}
}

static int ask_pma(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *attribute = info->attrs[STP_NL_A_MAD];
	struct stp_dev *dev;
	const u8 *mad;
	int error;

	if (!attribute)
		return -EINVAL;
	mad = nla_data(attribute);
	if (nla_len(attribute) > STP_PMA_AT_METHOD && mad[STP_PMA_AT_METHOD] == STP_PMA_SET &&
	    !netlink_capable(request, CAP_NET_ADMIN))
		return -EPERM;
	dev = get_named_device(request, info->nlhdr);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	error = answer(dev, info, mad, nla_len(attribute));
	ib_device_put(&dev->ib);
	return error;
}

void stp_netlink_announce_answer(struct stp_dev *dev, const union ib_gid *source, const u8 *mad)
{
	struct sk_buff *skb;

	if (!genl_has_listeners(&family, dev->net, GROUP_ANSWERS))
		return;
	skb = make_mad_message(dev, NULL, source, mad);
	if (skb)
		genlmsg_multicast_netns(&family, dev->net, skb, 0, GROUP_ANSWERS, GFP_KERNEL);
}

/* A request with any other attribute is refused. */
static const struct nla_policy policy[STP_NL_NUM_ATTRIBUTES] = {
	[STP_NL_A_DEVICE_INDEX] = { .type = NLA_U32 },
	[STP_NL_A_REMOTE_CLEAR] = NLA_POLICY_MAX(NLA_U32, 1),
	[STP_NL_A_MAD] = { .type = NLA_BINARY, .len = STP_MAD_SIZE },
	[STP_NL_A_UPDATE] = NLA_POLICY_EXACT_LEN(sizeof(struct stp_debug_update)),
	[STP_NL_A_TAP_SPEC] = NLA_POLICY_EXACT_LEN(sizeof(struct stp_tap_spec)),
};

static const struct genl_ops commands[] = {
	{ .cmd = STP_NL_CMD_GET_DEVICES, .start = start_device_dump, .dumpit = dump_devices },
	{ .cmd = STP_NL_CMD_SET_DEVICE, .doit = set_device, .flags = GENL_ADMIN_PERM },
	{ .cmd = STP_NL_CMD_GET_CONTEXTS, .dumpit = dump_accounts },
	{ .cmd = STP_NL_CMD_GET_QPS, .dumpit = dump_qps },
	{ .cmd = STP_NL_CMD_GET_PEERS, .dumpit = dump_peers },
	{ .cmd = STP_NL_CMD_ASK_PMA, .doit = ask_pma },
	{ .cmd = STP_NL_CMD_TAP,
	  .start = start_tap,
	  .dumpit = dump_tap,
	  .done = end_tap,
	  .flags = GENL_ADMIN_PERM },
};

static const struct genl_multicast_group groups[] = {
	[GROUP_ANSWERS] = { .name = STP_NL_GROUP_ANSWERS },
};

static struct genl_family family __ro_after_init = {
	.name = STP_NL_FAMILY,
	.version = STP_NL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.policy = policy,
	.maxattr = STP_NL_NUM_ATTRIBUTES - 1,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

static int list_device(struct ib_device *ib)
{
	if (ib->ops.driver_id != STP_DRIVER_ID)
		return -EOPNOTSUPP;
	stp_dev_allow_taps(to_stp_dev(ib));
	return xa_insert(&devices, ib->index, to_stp_dev(ib), GFP_KERNEL);
}

static void unlist_device(struct ib_device *ib, void *data)
{
	xa_erase(&devices, ib->index);
	stp_dev_end_taps(to_stp_dev(ib));
}

static struct ib_client client = { .name = "stp_netlink",
				   .add = list_device,
				   .remove = unlist_device };

int __init stp_netlink_start(void)
{
	int error = genl_register_family(&family);

	if (error)
		return error;
	error = ib_register_client(&client);
	if (error)
		genl_unregister_family(&family);
	return error;
}

void stp_netlink_stop(void)
{
	ib_unregister_client(&client);
	genl_unregister_family(&family);
}
