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
#include <rte_timer.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define PORTS 4
#define MESSAGE_MAX 65536

static struct card {
	int wire;
	struct rte_eth_conf conf;
	uint16_t queues;
	uint16_t descriptors;
	uint16_t mtu; /* as rte_eth_dev_set_mtu() gave it */
	unsigned vector;
	unsigned resets;
	bool all_multicast;
	struct rte_mempool *pool;
	rte_eth_dev_cb_fn callbacks[RTE_ETH_EVENT_MAX];
	void *arguments[RTE_ETH_EVENT_MAX];
	struct rte_timer watchdog;
	void *queue_data[RTE_MAX_QUEUES_PER_PORT]; /* the card itself, for queue 0 */

	/* Shared by the control thread and the worker of queue 0. */
	atomic_bool running;
	atomic_bool hung; /* until it is reset */
	atomic_bool gives_no_stats;
	atomic_uint failures; /* of the resets to come */
	atomic_uint missed;
} cards[PORTS];

static uint64_t setting(const char *name)
{
	const char *value = getenv(name);

	return value ? strtoull(value, NULL, 0) : 0;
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

/* Each frame follows its length. */
static uint16_t take_frames(const struct card *card, const uint8_t *at, const uint8_t *end,
                            struct rte_mbuf **mbufs, uint16_t most)
{
	uint16_t count = 0;

	for (unsigned size; at < end; at += 2 + size) {
		size = at[0] << 8 | at[1];
		RTE_VERIFY(count < most);
		mbufs[count++] = into_mbufs(card, at + 2, size);
	}
	return count;
}

static uint16_t receive(void *queue, struct rte_mbuf **mbufs, uint16_t most)
{
	struct card *card = queue;
	uint8_t message[MESSAGE_MAX];
	ssize_t size;

	if (!card)
		return 0;
	RTE_VERIFY(card->running);
	most -= most % card->vector;
	size = most > 0 && !card->hung ? recv(card->wire, message, sizeof(message), MSG_DONTWAIT)
	                               : 0;
	if (size <= 0) {
		usleep(200); /* spares the CPU, and is time in which a stop would be caught */
		RTE_VERIFY(card->running);
		return 0;
	}
	switch (message[0]) {
	case 'F':
		return take_frames(card, message + 1, message + size, mbufs, most);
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
	return 0;
}

/* Stops at a frame that is too long, as net_tap does. */
static uint16_t send_frames(void *queue, struct rte_mbuf **mbufs, uint16_t count)
{
	const struct card *card = queue;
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
	cards[port].conf = *conf;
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

int rte_eth_dev_set_mtu(uint16_t port, uint16_t mtu)
{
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
	card->queue_data[0] = card;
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
