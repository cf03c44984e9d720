/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive-side scaling: what a port hashes to choose a packet's queue. */
#include "ports.h"

#define KEY_USUAL 40U
#define TABLE_LEAST RTE_ETH_RSS_RETA_SIZE_64

/* For each family: the addresses of any packet that no other type claims, then its protocols. */
static const char *const fields[] = {"addresses", "TCP flows", "UDP flows", "SCTP flows"};
static const uint64_t families[][ARRAY_SIZE(fields)] = {
	{RTE_ETH_RSS_IPV4, RTE_ETH_RSS_NONFRAG_IPV4_TCP, RTE_ETH_RSS_NONFRAG_IPV4_UDP,
         RTE_ETH_RSS_NONFRAG_IPV4_SCTP},
	{RTE_ETH_RSS_IPV6, RTE_ETH_RSS_NONFRAG_IPV6_TCP, RTE_ETH_RSS_NONFRAG_IPV6_UDP,
         RTE_ETH_RSS_NONFRAG_IPV6_SCTP},
};

/* Addresses alone keep fragments with their flow, but some cards hash TCP only with its ports. */
static uint64_t hash_types(const struct rte_eth_dev_info *info, const struct options *options)
{
	const uint64_t offered = info->flow_type_rss_offloads;
	uint64_t wanted = RTE_ETH_RSS_IP | (options->rss_udp ? RTE_ETH_RSS_UDP : 0);

	/* From version 4, which is the first to offer UDP, vmxnet3 hashes TCP's ports unasked. */
	if (options->rss_tcp || (has_driver(info, "net_vmxnet3") && offered & RTE_ETH_RSS_UDP))
		wanted |= RTE_ETH_RSS_TCP;
	/* iavf offers addresses alone, but adds the ports if its host is an i40e. */
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (!(offered & families[i][0]) || has_driver(info, "net_iavf"))
			wanted |= families[i][1] | families[i][2] | families[i][3];
	}
	return wanted & offered;
}

void rss_plan(struct port *port, const struct options *options)
{
	static uint8_t key[UINT8_MAX]; /* ethdev keeps the pointer */
	struct rte_eth_rss_conf *rss = &port->conf.rx_adv_conf.rss_conf;

	if (port->rx_queues == 1 || options->disable_rss)
		return;
	rss->rss_hf = hash_types(&port->info, options);
	if (rss->rss_hf == 0) {
		/* A virtual port's queues are filled by the kernel, a peer or files. */
		if (port->is_card)
			report("warning: port %u offers no RSS, so one of its %u queues may get "
			       "all packets; enable RSS on the device, or give --rxq 1",
			       port->id, port->rx_queues);
		return;
	}
	port->conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	if (options->decap.count > 0 &&
	    port->info.flow_type_rss_offloads & RTE_ETH_RSS_LEVEL_INNERMOST)
		rss->rss_hf |= RTE_ETH_RSS_LEVEL_INNERMOST;
	else if (options->decap.count > 0)
		report("warning: port %u offers no RSS on inner headers, so a whole tunnel may "
		       "reach one queue; for tunnels over UDP, --rss-udp spreads them",
		       port->id);
	/* With a key that repeats every 16 bits, swapping source and destination keeps the hash. */
	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = (uint8_t)(i % 2 ? CUCKOOFLOW_RSS_KEY : CUCKOOFLOW_RSS_KEY >> 8);
	rss->rss_key = key;
	rss->rss_key_len = port->info.hash_key_size ? port->info.hash_key_size : KEY_USUAL;
}

/* The worker's queues take turns, or if it has none, all do. `streams` are the port's. */
static uint16_t queue_of(const struct stream streams[], unsigned worker, unsigned turn)
{
	uint16_t own[RTE_MAX_QUEUES_PER_PORT];
	unsigned count = 0;

	for (uint16_t queue = 0; queue < streams->port->rx_queues; queue++) {
		if (streams[queue].worker == worker)
			own[count++] = queue;
	}
	return count ? own[turn % count] : (uint16_t)(turn % RTE_MAX(streams->port->rx_queues, 1));
}

struct cuckooflow_rss rss_deal(struct ports *ports)
{
	const struct stream *first = ports->streams;
	unsigned size = RSS_TABLE_MAX;
	unsigned owners = 1;
	uint64_t types = 0;

	/* The plan repeats within the smallest table. vmxnet3 tells its size only once started. */
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (port_spreads(port)) {
			size = RTE_MIN(size, rte_align32prevpow2(
						     RTE_MAX(port->info.reta_size, TABLE_LEAST)));
			types |= port->conf.rx_adv_conf.rss_conf.rss_hf;
		}
	}
	/* A worker that polls nothing gets no flows, as all their packets would be handed over. */
	for (unsigned i = 0; i < ports->stream_count; i++)
		owners = RTE_MAX(owners, ports->streams[i].worker + 1U);
	for (unsigned i = 0; i < RSS_TABLE_MAX; i++)
		ports->rss_workers[i] = (uint8_t)(i % size % owners);
	for (struct port *port = ports->list; port < ports->list + ports->count; port++) {
		for (unsigned i = 0; port_spreads(port) && i < RSS_TABLE_MAX; i++)
			port->rss_queues[i] =
				queue_of(first, ports->rss_workers[i], i % size / owners);
		first += port->rx_queues;
	}
	/* With no card to agree with, ports spread the flows of two busy hosts too. */
	types = types ? types : UINT64_MAX;
	return (struct cuckooflow_rss){ports->rss_workers, size, types & RTE_ETH_RSS_TCP,
	                               types & RTE_ETH_RSS_UDP, types & RTE_ETH_RSS_SCTP};
}

void rss_redirect(struct port *port)
{
	struct rte_eth_rss_reta_entry64 groups[CUCKOOFLOW_RSS_TABLE_MAX / RTE_ETH_RETA_GROUP_SIZE] =
		{0};
	unsigned size;

	if (!port_spreads(port))
		return;
	/* mlx5 cuts its table down to its queues as it starts, but takes the full size again. */
	size = RTE_MAX(device_info(port->id).reta_size, port->info.reta_size);
	size = RTE_MIN(size, CUCKOOFLOW_RSS_TABLE_MAX);
	if (size == 0) { /* as on an 82599's virtual function, which ignores our key */
		struct rte_eth_rss_conf *rss = &port->conf.rx_adv_conf.rss_conf;

		*rss = (struct rte_eth_rss_conf){.rss_hf = rss->rss_hf};
		report("warning: port %u leaves RSS to its host, so a flow's two directions may "
		       "reach different workers; if handed_over rises, give --nb-cores 1",
		       port->id);
		return;
	}
	for (unsigned i = 0; i < size; i++) {
		struct rte_eth_rss_reta_entry64 *group = &groups[i / RTE_ETH_RETA_GROUP_SIZE];

		group->mask |= (uint64_t)1 << i % RTE_ETH_RETA_GROUP_SIZE;
		group->reta[i % RTE_ETH_RETA_GROUP_SIZE] = port->rss_queues[i % RSS_TABLE_MAX];
	}
	if (rte_eth_dev_rss_reta_update(port->id, groups, (uint16_t)size) != 0)
		report("warning: port %u refuses a redirection table, and keeps its own; if "
		       "handed_over rises, make --rxq and --nb-cores the same power of two",
		       port->id);
}

void rss_describe(FILE *out, const struct port *port)
{
	const struct rte_eth_rss_conf *rss = &port->conf.rx_adv_conf.rss_conf;
	const char *separator = "";

	fprintf(out, "port %u hashes", port->id);
	if (rss->rss_hf == 0) {
		fputs(" nothing\n", out);
		return;
	}
	for (size_t family = 0; family < ARRAY_SIZE(families); family++) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			if (rss->rss_hf & families[family][i]) {
				fprintf(out, "%s IPv%d %s", separator, family ? 6 : 4, fields[i]);
				separator = ",";
			}
		}
	}
	fprintf(out, "%s with %s key\n",
	        rss->rss_hf & RTE_ETH_RSS_LEVEL_INNERMOST ? " inside tunnels" : "",
	        rss->rss_key ? "a symmetric" : "its own");
}
