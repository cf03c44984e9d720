/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Preloaded into cuckooflow, makes net_null ports pass for network cards. It is a layer over ethdev
 * and not a driver, as distributions do not install the headers that a driver needs.
 *
 * CARD_* variables say what the card reports and how it behaves: see cards.py. Port N's wire is the
 * packet socket wireN. A message from the test is a letter and its data: see receive(). A message
 * to the test is a frame. What was asked of each port goes to portN.json as it starts.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_bus.h>
#include <rte_devargs.h>
#include <rte_ethdev.h>
#include <rte_net.h>
#include <rte_thash.h>
#include <rte_timer.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define PORTS 4
#define MESSAGE_MAX 65536
#define QUEUES 4
#define TABLE_MAX 2048

struct queue {
	struct card *card;
	struct rte_ring *ring; /* the worker of queue 0 reads the wire, and fills every ring */
};

static struct card {
	int wire;
	struct rte_eth_conf conf;
	uint16_t queues;
	uint16_t descriptors;
	uint16_t mtu; /* as rte_eth_dev_set_mtu() gave it */
	unsigned vector;
	unsigned table_size; /* 0 until it has started */
	unsigned resets;
	bool all_multicast;
	struct rte_mempool *pool;
	rte_eth_dev_cb_fn callbacks[RTE_ETH_EVENT_MAX];
	void *arguments[RTE_ETH_EVENT_MAX];
	struct rte_timer watchdog;
	struct queue queue_list[QUEUES];
	void *queue_data[RTE_MAX_QUEUES_PER_PORT];
	uint16_t table[TABLE_MAX];

	/* Shared by the control thread and the worker of queue 0. */
	atomic_bool running;
	atomic_bool hung; /* until it is reset */
	atomic_bool is_in_reset;
	atomic_bool gives_no_stats;
	atomic_uint failures; /* of the resets to come */
	atomic_uint missed;
} cards[PORTS];

static uint64_t setting(const char *name)
{
	const char *value = getenv(name);

	return value ? strtoull(value, NULL, 0) : 0;
}

static bool driver_is(const char *name)
{
	const char *driver = getenv("CARD_DRIVER");

	return driver && strcmp(driver, name) == 0;
}

static void raise_event(struct card *card, enum rte_eth_event_type event)
{
	if (card->callbacks[event])
		card->callbacks[event]((uint16_t)(card - cards), event, card->arguments[event],
		                       NULL);
}

static void check_health(struct rte_timer *timer __rte_unused, void *argument)
{
	struct card *card = argument;

	if (card->hung)
		raise_event(card, RTE_ETH_EVENT_INTR_RESET);
}

static struct rte_mbuf *into_mbufs(const struct card *card, const uint8_t *frame, unsigned size)
{
	struct rte_mbuf *head = NULL;
	unsigned room = rte_pktmbuf_data_room_size(card->pool) - RTE_PKTMBUF_HEADROOM;

	if (setting("CARD_SEGMENT"))
		room = setting("CARD_SEGMENT");
	for (unsigned done = 0; done < size; done += room) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(card->pool);
		uint16_t part = RTE_MIN(room, size - done);

		memcpy(rte_pktmbuf_append(segment, part), frame + done, part);
		if (head)
			rte_pktmbuf_chain(head, segment);
		else
			head = segment;
	}
	return head;
}

/* Without a type that covers the frame, it goes to queue 0. */
static unsigned choose_queue(const struct card *card, const struct rte_mbuf *mbuf)
{
	static const uint8_t own_key[40] = "a key that the card was made with, alas";
	const struct rte_eth_rss_conf *rss = &card->conf.rx_adv_conf.rss_conf;
	struct rte_net_hdr_lens lengths;
	uint32_t type = rte_net_get_ptype(mbuf, &lengths, RTE_PTYPE_ALL_MASK & 0xfff);
	bool is_ipv4 = RTE_ETH_IS_IPV4_HDR(type);
	uint64_t asked = rss->rss_hf >> (is_ipv4 ? 0 : 6); /* IPv6's types follow IPv4's */
	uint32_t transport = type & RTE_PTYPE_L4_MASK;
	bool by_ports = (transport == RTE_PTYPE_L4_TCP && asked & RTE_ETH_RSS_NONFRAG_IPV4_TCP) ||
	                (transport == RTE_PTYPE_L4_UDP && asked & RTE_ETH_RSS_NONFRAG_IPV4_UDP) ||
	                (transport == RTE_PTYPE_L4_SCTP && asked & RTE_ETH_RSS_NONFRAG_IPV4_SCTP);
	unsigned count = (is_ipv4 ? 2 : 8) + by_ports;
	uint32_t words[9];
	uint32_t key[10];

	if (!(type & RTE_PTYPE_L3_MASK) || !(by_ports || asked & RTE_ETH_RSS_IPV4))
		return 0;
	memcpy(key, setting("CARD_OWN_KEY") ? own_key : rss->rss_key, sizeof(key));
	memcpy(words, rte_pktmbuf_mtod(mbuf, char *) + lengths.l2_len + (is_ipv4 ? 12 : 8),
	       count * sizeof(*words));
	for (unsigned i = 0; i < count; i++)
		words[i] = rte_be_to_cpu_32(words[i]);
	return card->table[rte_softrss(words, count, (uint8_t *)key) % card->table_size];
}

/* Each frame follows its length. */
static void take_frames(const struct card *card, const uint8_t *at, const uint8_t *end)
{
	for (unsigned size; at < end; at += 2 + size) {
		struct rte_mbuf *mbuf;

		size = at[0] << 8 | at[1];
		mbuf = into_mbufs(card, at + 2, size);
		RTE_VERIFY(rte_ring_enqueue(card->queue_list[choose_queue(card, mbuf)].ring,
		                            mbuf) == 0);
	}
}

static void read_wire(struct card *card)
{
	uint8_t message[MESSAGE_MAX];
	ssize_t size = card->hung ? 0 : recv(card->wire, message, sizeof(message), MSG_DONTWAIT);

	if (size <= 0)
		return;
	switch (message[0]) {
	case 'F':
		take_frames(card, message + 1, message + size);
		break;
	case 'W': /* keep the worker waiting, until the next message */
		recv(card->wire, message, 1, MSG_PEEK);
		break;
	case 'H': /* hang, and fail so many resets */
		card->failures = message[1];
		card->hung = true;
		if (!setting("CARD_WATCHDOG"))
			raise_event(card, RTE_ETH_EVENT_INTR_RESET);
		break;
	case 'U': /* be unplugged */
		if (card->conf.intr_conf.rmv)
			raise_event(card, RTE_ETH_EVENT_INTR_RMV);
		break;
	case 'M': /* set the count of missed packets */
		card->missed = message[1];
		break;
	default: /* fail every statistics call, or stop doing so */
		card->gives_no_stats = message[1];
	}
}

/* The host of an 82599's virtual function shuts it off if it starts with too high an MTU. */
static bool is_deaf(const struct card *card)
{
	uint64_t most = setting("CARD_HOST_MTU");

	return most && (card->mtu ? card->mtu : card->conf.rxmode.mtu) > most;
}

static uint16_t receive(void *data, struct rte_mbuf **mbufs, uint16_t most)
{
	const struct queue *queue = data;
	struct card *card = queue->card;
	uint16_t count;

	RTE_VERIFY(card->running);
	if (queue == card->queue_list && rte_ring_empty(queue->ring) && !is_deaf(card))
		read_wire(card);
	count = rte_ring_dequeue_burst(queue->ring, (void **)mbufs, most - most % card->vector,
	                               NULL);
	if (count == 0)
		usleep(200); /* spares the CPU, and is time in which a stop would be caught */
	RTE_VERIFY(card->running);
	return count;
}

/* Stops at a frame that is too long, as net_tap does. */
static uint16_t send_frames(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct card *card = ((struct queue *)queue)->card;
	bool takes_chains = card->conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	uint64_t refused = setting("CARD_REFUSES_OVER");
	uint8_t joined[MESSAGE_MAX];

	RTE_VERIFY(card->running);
	for (uint16_t i = 0; i < count; i++) {
		uint32_t size = takes_chains ? mbufs[i]->pkt_len : mbufs[i]->data_len;

		if (refused && size > refused)
			return i;
		send(card->wire, rte_pktmbuf_read(mbufs[i], 0, size, joined), size, MSG_NOSIGNAL);
		rte_pktmbuf_free(mbufs[i]);
	}
	return count;
}

const char *rte_bus_name(const struct rte_bus *bus)
{
	/* The EAL asks too, but only before there are ports. */
	return rte_eth_dev_count_total() > 0 ? "pci" : REAL(rte_bus_name)(bus);
}

const struct rte_devargs *rte_dev_devargs(const struct rte_device *device)
{
	struct rte_devargs *devargs = (void *)REAL(rte_dev_devargs)(device);

	if (devargs)
		devargs->policy = setting("CARD_ALLOWED") ? RTE_DEV_ALLOWED : RTE_DEV_BLOCKED;
	return devargs;
}

int rte_eth_dev_info_get(uint16_t port, struct rte_eth_dev_info *info)
{
	int error = REAL(rte_eth_dev_info_get)(port, info);

	if (error)
		return error;
	info->driver_name = getenv("CARD_DRIVER");
	info->if_index = port == 0 ? setting("CARD_INTERFACE") : 0;
	info->flow_type_rss_offloads = setting("CARD_RSS");
	info->hash_key_size = setting("CARD_KEY_SIZE");
	info->reta_size = setting("CARD_TABLE");
	if (driver_is("net_mlx5") && cards[port].table_size)
		info->reta_size = cards[port].table_size;
	info->max_rx_pktlen = setting("CARD_MAX_FRAME");
	info->min_mtu = RTE_ETHER_MIN_MTU;
	info->max_mtu = setting("CARD_MAX_MTU");
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER;
	info->tx_offload_capa = setting("CARD_SEGMENTS") ? RTE_ETH_TX_OFFLOAD_MULTI_SEGS : 0;
	info->tx_desc_lim.nb_mtu_seg_max = setting("CARD_SEGMENTS");
	info->default_rxportconf.ring_size = info->default_txportconf.ring_size =
		setting(cards[port].queues > 2 ? "CARD_RING_OF_MANY" : "CARD_RING");
	*(uint32_t *)info->dev_flags |= RTE_ETH_DEV_INTR_RMV;
	return 0;
}

int rte_eth_dev_configure(uint16_t port, uint16_t rx, uint16_t tx, const struct rte_eth_conf *conf)
{
	uint64_t *types = &cards[port].conf.rx_adv_conf.rss_conf.rss_hf;

	if (driver_is("net_netvsc") && cards[port].queues > 1)
		return -EIO; /* it has its subchannels already */
	cards[port].conf = *conf;
	if (driver_is("net_vmxnet3") && setting("CARD_RSS") & RTE_ETH_RSS_UDP)
		*types |= RTE_ETH_RSS_TCP;
	if (driver_is("net_iavf") && *types & RTE_ETH_RSS_IPV4) /* as on an i40e */
		*types |= RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_SCTP;
	cards[port].queues = rx;
	return REAL(rte_eth_dev_configure)(port, rx, tx, conf);
}

int rte_eth_rx_queue_setup(uint16_t port, uint16_t queue, uint16_t descriptors, unsigned socket,
                           const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	cards[port].pool = pool;
	cards[port].descriptors = descriptors;
	return REAL(rte_eth_rx_queue_setup)(port, queue, descriptors, socket, conf, pool);
}

int rte_eth_dev_rss_reta_update(uint16_t port, struct rte_eth_rss_reta_entry64 *groups,
                                uint16_t size)
{
	if (setting("CARD_FIXED_TABLE") ||
	    (size != setting("CARD_TABLE") && !driver_is("net_mlx5")))
		return -ENOTSUP;
	cards[port].table_size = size;
	for (unsigned i = 0; i < size; i++) {
		if (groups[i / 64].mask >> i % 64 & 1)
			cards[port].table[i] = groups[i / 64].reta[i % 64];
		RTE_VERIFY(cards[port].table[i] < cards[port].queues);
	}
	return 0;
}

int rte_eth_dev_set_mtu(uint16_t port, uint16_t mtu)
{
	if (setting("CARD_HOST_MTU") && mtu > setting("CARD_HOST_MTU"))
		return -EINVAL;
	cards[port].mtu = mtu;
	return 0;
}

int rte_eth_dev_callback_register(uint16_t port, enum rte_eth_event_type event,
                                  rte_eth_dev_cb_fn callback, void *argument)
{
	if (port < PORTS) {
		cards[port].callbacks[event] = callback;
		cards[port].arguments[event] = argument;
	}
	return 0;
}

static void plug_in(struct card *card, uint16_t port)
{
	struct sockaddr_un address = {AF_UNIX};
	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port];

	if (!card->wire) {
		snprintf(address.sun_path, sizeof(address.sun_path), "wire%u", port);
		card->wire = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		RTE_VERIFY(connect(card->wire, (struct sockaddr *)&address, sizeof(address)) == 0);
	}
	card->vector = setting("CARD_VECTOR");
	RTE_VERIFY(card->queues <= QUEUES);
	for (unsigned i = 0; i < card->queues; i++) {
		struct queue *queue = card->queue_data[i] = &card->queue_list[i];
		char name[RTE_RING_NAMESIZE];

		snprintf(name, sizeof(name), "card%u.%u", port, i);
		if (!queue->ring)
			*queue =
				(struct queue){card, rte_ring_create(name, 4096, SOCKET_ID_ANY, 0)};
	}
	card->table_size = setting("CARD_TABLE");
	if (!card->table_size || (driver_is("net_mlx5") && rte_is_power_of_2(card->queues)))
		card->table_size = card->queues;
	for (unsigned i = 0; i < TABLE_MAX; i++)
		card->table[i] = i % card->queues;
	ops->rxq.data = ops->txq.data = card->queue_data;
	ops->rx_pkt_burst = receive;
	ops->tx_pkt_burst = send_frames;
	card->running = true;
}

int rte_eth_dev_start(uint16_t port)
{
	struct card *card = &cards[port];
	int error = REAL(rte_eth_dev_start)(port);

	if (error)
		return error;
	plug_in(card, port);
	if (setting("CARD_WATCHDOG")) {
		rte_timer_subsystem_init();
		rte_timer_reset(&card->watchdog, rte_get_timer_hz() / 100, PERIODICAL,
		                rte_lcore_id(), check_health, card);
	}
	return 0;
}

int rte_eth_dev_stop(uint16_t port)
{
	struct card *card = &cards[port];

	card->running = false;
	if (rte_timer_pending(&card->watchdog))
		rte_timer_stop_sync(&card->watchdog);
	usleep(5000); /* for a worker that still uses the port to be caught */
	return REAL(rte_eth_dev_stop)(port);
}

int rte_eth_dev_reset(uint16_t port)
{
	struct card *card = &cards[port];

	rte_eth_dev_stop(port);
	if (setting("CARD_SLOW_RESET")) { /* it lasts until the next message */
		card->is_in_reset = true;
		send(card->wire, "reset", strlen("reset"), 0);
		recv(card->wire, &(char){0}, 1, MSG_PEEK);
		usleep(50000); /* for a close that does not wait to be caught */
		card->is_in_reset = false;
	}
	if (card->failures > 0) {
		card->failures--;
		return -EIO;
	}
	card->resets++;
	card->mtu = 0;
	card->all_multicast = false;
	card->missed = 0;
	card->hung = false;
	return 0;
}

int rte_eth_dev_close(uint16_t port)
{
	RTE_VERIFY(!cards[port].is_in_reset);
	return REAL(rte_eth_dev_close)(port);
}

int rte_eth_stats_get(uint16_t port, struct rte_eth_stats *stats)
{
	*stats = (struct rte_eth_stats){0};
	if (cards[port].gives_no_stats)
		return -EIO;
	stats->imissed = cards[port].missed;
	return 0;
}

int rte_eth_allmulticast_enable(uint16_t port)
{
	cards[port].all_multicast = !setting("CARD_NO_MULTICAST");
	return cards[port].all_multicast ? 0 : -EPERM;
}

/* The last thing that is asked of a port as it starts. */
int rte_eth_promiscuous_enable(uint16_t port)
{
	const struct card *card = &cards[port];
	const struct rte_eth_rss_conf *rss = &card->conf.rx_adv_conf.rss_conf;
	char name[32];
	FILE *out;

	snprintf(name, sizeof(name), "port%u.json", port);
	out = fopen(name, "w");
	fprintf(out,
	        "{\"mtu\": %u, \"rxd\": %u, \"mbufs\": %u, \"resets\": %u, \"all_multicast\": %d, "
	        "\"rss\": %" PRIu64 ", \"key\": \"",
	        card->mtu, card->descriptors, card->pool->size, card->resets, card->all_multicast,
	        rss->rss_hf);
	for (unsigned i = 0; i < rss->rss_key_len; i++)
		fprintf(out, "%02x", rss->rss_key[i]);
	fputs("\"}\n", out);
	fclose(out);
	return setting("CARD_UNTRUSTED") ? -EPERM : 0;
}
