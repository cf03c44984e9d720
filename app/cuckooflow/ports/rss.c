/* SPDX-License-Identifier: BSD-3-Clause */
#include "rss.h"

#include "text/text.h"

#define KEY_USUAL 40U

static const struct family {
	const char *name;
	uint64_t addresses; /* of any packet that no other type claims */
	uint64_t tcp;
	uint64_t udp;
	uint64_t sctp;
} families[] = {
	{"IPv4", RTE_ETH_RSS_IPV4, RTE_ETH_RSS_NONFRAG_IPV4_TCP, RTE_ETH_RSS_NONFRAG_IPV4_UDP,
         RTE_ETH_RSS_NONFRAG_IPV4_SCTP},
	{"IPv6", RTE_ETH_RSS_IPV6, RTE_ETH_RSS_NONFRAG_IPV6_TCP, RTE_ETH_RSS_NONFRAG_IPV6_UDP,
         RTE_ETH_RSS_NONFRAG_IPV6_SCTP},
};

/* Addresses alone keep fragments with their flow, but some cards hash TCP only with its ports. */
static uint64_t hash_types(uint64_t offered, const struct options *options)
{
	uint64_t wanted = RTE_ETH_RSS_IP | (options->rss_udp ? RTE_ETH_RSS_UDP : 0);

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (!(offered & families[i].addresses))
			wanted |= families[i].tcp | families[i].udp | families[i].sctp;
	}
	return wanted & offered;
}

void rss_plan(struct port *port, const struct rte_eth_dev_info *info, const struct options *options)
{
	static uint8_t key[UINT8_MAX]; /* ethdev keeps the pointer */
	struct rte_eth_rss_conf *rss = &port->conf.rx_adv_conf.rss_conf;

	if (port->rx_queues == 1 || options->disable_rss)
		return;
	rss->rss_hf = hash_types(info->flow_type_rss_offloads, options);
	if (rss->rss_hf == 0) {
		/* A virtual port's queues are filled by the kernel, a peer or files. */
		if (port_is_card(port))
			report("warning: port %u offers no RSS, so one of its %u queues may get "
			       "all packets; enable RSS on the device, or give --rxq 1",
			       port->id, port->rx_queues);
		return;
	}
	port->conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	if (options->decap.count > 0 && info->flow_type_rss_offloads & RTE_ETH_RSS_LEVEL_INNERMOST)
		rss->rss_hf |= RTE_ETH_RSS_LEVEL_INNERMOST;
	else if (options->decap.count > 0)
		report("warning: port %u offers no RSS on inner headers, so a whole tunnel may "
		       "reach one queue; for tunnels over UDP, --rss-udp spreads them",
		       port->id);
	/* With a key that repeats every 16 bits, swapping source and destination keeps the hash. */
	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = i % 2 ? 0x5a : 0x6d;
	rss->rss_key = key;
	rss->rss_key_len = info->hash_key_size ? info->hash_key_size : KEY_USUAL;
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
	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		const uint64_t types[] = {family->addresses, family->tcp, family->udp,
		                          family->sctp};
		static const char *const fields[] = {"addresses", "TCP flows", "UDP flows",
		                                     "SCTP flows"};

		for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
			if (rss->rss_hf & types[i]) {
				fprintf(out, "%s %s %s", separator, family->name, fields[i]);
				separator = ",";
			}
		}
	}
	fprintf(out, "%s with %s key\n",
	        rss->rss_hf & RTE_ETH_RSS_LEVEL_INNERMOST ? " inside tunnels" : "",
	        rss->rss_key ? "a symmetric" : "its own");
}
