/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libcuckooflow: frames go in, and verdicts and flow records come out.
 *
 * Contract
 * - One thread at a time is the control thread. It makes every call that takes the engine, and all
 *   callbacks but `clock` run inside those calls. A callback must not call the engine.
 * - Each worker belongs to one thread at a time. On a live engine, workers classify beside each
 *   other and beside the control thread, and never lock or allocate.
 * - A worker owns the flows that it has learned. It ages them, and answers the control thread about
 *   them, inside cuckooflow_classify(), so it should call that with an empty burst when it has no
 *   packets. One that stays away holds nothing up, as the control thread then stands in for it.
 *   Only on coming back may it have to wait, for one bounded slice of that work.
 * - On an offline engine, cuckooflow_classify() does the control thread's work too, so no other
 *   call may overlap it. In return the result is exact, and the same in every run.
 * - What the engine returns by pointer is valid until the next call that takes the engine.
 *
 * Three words recur. An action is what is to be done with packets, a decider is the flow, ban, rule
 * or list that gives a packet its action, and a verdict is what then becomes of that one packet.
 *
 * A call that can fail returns 0 or a negative errno value, and prints nothing. Unless its
 * `message` is NULL, it sets `*message` to NULL or to lines of text, which the caller frees.
 *
 * A structure that starts with `size` may gain members at its end. Set `size` to its sizeof, and
 * leave the members that you do not need at zero, which is always the default. Structures that the
 * engine returns, and enumerations, may grow too. Times are in microseconds.
 */
#ifndef CUCKOOFLOW_H
#define CUCKOOFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUCKOOFLOW_API __attribute__((visibility("default")))

#define CUCKOOFLOW_BURST_MAX 256U
#define CUCKOOFLOW_WORKERS_MAX 254U
#define CUCKOOFLOW_ZONE_MAX 0xffffffU
#define CUCKOOFLOW_PORTS_MAX 32U
#define CUCKOOFLOW_ALL_PORTS UINT32_MAX /* as a mask */

struct cuckooflow;
struct cuckooflow_policy;
struct cuckooflow_worker;
struct cuckooflow_incident;

/* Flows */

struct cuckooflow_key {
	uint8_t ip_version; /* 4 or 6 */
	uint8_t proto;
	/* In host byte order. 0 without ports, or under `icmp_types` the type and code. */
	uint16_t sport;
	uint16_t dport;
	uint8_t src[16]; /* an IPv4 address takes the first four bytes */
	uint8_t dst[16];
	uint32_t zone; /* up to CUCKOOFLOW_ZONE_MAX; 0 unless the engine has zones */
};

struct cuckooflow_prefix {
	uint8_t ip_version;
	uint8_t length; /* in bits; those after it are ignored */
	uint8_t address[16];
};

enum cuckooflow_action_kind {
	CUCKOOFLOW_ACTION_NONE, /* not given */
	CUCKOOFLOW_ACTION_PASS,
	CUCKOOFLOW_ACTION_DROP,
	CUCKOOFLOW_ACTION_FORWARD, /* to the one port */
	CUCKOOFLOW_ACTION_BALANCE, /* over the ports, by flow */
};

/* What keeps some packets from an action, and drops them. */
enum cuckooflow_bound {
	CUCKOOFLOW_BOUND_NONE,
	CUCKOOFLOW_BOUND_CUTOFF, /* all but a connection's first `amount`, and SYN, FIN and RST */
	CUCKOOFLOW_BOUND_LIMIT, /* what comes faster than `amount` packets, or bits, a second */
	CUCKOOFLOW_BOUND_SOURCE_LIMIT, /* the same for each source */
};

/* It has no padding and will not grow, so memcmp() compares two. */
struct cuckooflow_action {
	uint32_t ports; /* one bit for each port that it may send to */
	uint8_t kind;
	uint8_t bound;
	bool in_bytes; /* `amount` is not in packets */
	uint8_t zero;
	uint64_t amount;
};

#define CUCKOOFLOW_ACTION_TEXT_SIZE 144

/*
 * The text is as in a flows file: "drop", "cutoff:20/forward:1". `ports` is the mask of those that
 * exist. These two return NULL, or constant words that follow the quoted action in a message.
 */
CUCKOOFLOW_API const char *cuckooflow_action_parse(const char *text, uint32_t ports,
                                                   struct cuckooflow_action *action);
CUCKOOFLOW_API const char *cuckooflow_action_check(const struct cuckooflow_action *action,
                                                   uint32_t ports);
/* Returns `text`, which is empty for CUCKOOFLOW_ACTION_NONE. */
CUCKOOFLOW_API const char *cuckooflow_action_format(char text[CUCKOOFLOW_ACTION_TEXT_SIZE],
                                                    const struct cuckooflow_action *action);
/* The port to which it forwards or balances this flow, or -1 if it names none. */
CUCKOOFLOW_API int cuckooflow_action_port(const struct cuckooflow_action *action,
                                          const struct cuckooflow_key *key);

struct cuckooflow_traffic {
	uint64_t packets;
	uint64_t bytes; /* IP bytes */
	uint64_t rev_packets; /* against the key's direction, if the engine is bidirectional */
	uint64_t rev_bytes;
	uint64_t first; /* the times mean nothing without packets */
	uint64_t last;
	uint8_t tcp_flags;
};

enum cuckooflow_origin {
	CUCKOOFLOW_FROM_FILE, /* of the first policy, or of a reload */
	CUCKOOFLOW_FROM_COMMAND, /* added otherwise; it outranks those, and lasts a reload */
	CUCKOOFLOW_LEARNED,
};

/* The bits of a connection's state. */
#define CUCKOOFLOW_OPENER_FIN 0x01U /* a RST sets both, and so does a one-way flow's FIN */
#define CUCKOOFLOW_RESPONDER_FIN 0x02U
#define CUCKOOFLOW_OPENED_IN_REVERSE 0x04U /* against the key's direction */
#define CUCKOOFLOW_BEGAN_WITH_SYN 0x08U
#define CUCKOOFLOW_ANSWERED 0x10U /* these two are kept only where a timeout depends on them */
#define CUCKOOFLOW_ESTABLISHED 0x20U
#define CUCKOOFLOW_RESET 0x40U /* only in a stateful engine */

/* A flow's latest connection. A SYN without ACK after a FIN or RST begins another. */
struct cuckooflow_connection {
	uint64_t packets; /* what counts toward a cutoff; these two stop rising past any */
	uint64_t bytes;
	uint8_t state;
	uint8_t first_tcp_flags; /* these four are of the packet that a learned flow came from */
	uint8_t first_port;
	bool first_was_fragment;
	uint16_t first_length;

	/* Opaque. In a stateful engine, these tell apart learned flows with the same key. */
	uint32_t scope; /* its wire and VLAN, or 0 if it holds anywhere */
	uint32_t icmp; /* the type and identifier of its request */
};

struct cuckooflow_flow {
	size_t size;
	struct cuckooflow_key key;
	enum cuckooflow_origin origin;
	struct cuckooflow_action action;
	const char *label; /* "" if it has none */
	uint64_t ttl; /* the time that it has left, or 0 for no limit */
	struct cuckooflow_traffic total;
	struct cuckooflow_traffic record; /* the part of the total that no earlier record holds */
	/*
	 * The `port` of a burst that brought packets of the latest record, plus 1. It is 0 until
	 * there is such a burst.
	 */
	uint8_t ingress;
	uint8_t rev_ingress; /* the same for `rev_packets` */
	struct cuckooflow_connection connection;
	uint32_t decider; /* what gives it its action: see cuckooflow_decider() */
};

/* Why a record was made. */
enum cuckooflow_reason {
	CUCKOOFLOW_REASON_IDLE,
	CUCKOOFLOW_REASON_ACTIVE, /* the flow goes on */
	CUCKOOFLOW_REASON_TTL,
	CUCKOOFLOW_REASON_DELETED,
	CUCKOOFLOW_REASON_EXIT, /* cuckooflow_finish() */
	CUCKOOFLOW_REASON_CLOSED, /* only with a `close_timeout` */
};

/* The engine */

enum cuckooflow_table {
	CUCKOOFLOW_TABLE_CUCKOO,
	CUCKOOFLOW_TABLE_RTE_HASH, /* it needs DPDK, and does not grow */
};

enum cuckooflow_prefilter {
	CUCKOOFLOW_PREFILTER_AUTO, /* asked while a worker finds that faster */
	CUCKOOFLOW_PREFILTER_ON,
	CUCKOOFLOW_PREFILTER_OFF,
};

enum cuckooflow_zone {
	CUCKOOFLOW_ZONE_NONE,
	CUCKOOFLOW_ZONE_VLAN, /* one tag's ID, or of two the outer times 4096 plus the inner */
	CUCKOOFLOW_ZONE_VNI, /* of the innermost VXLAN or GENEVE header that is opened */
};

/* Cards spread packets as the engine expects if their Toeplitz key repeats these 16 bits. */
#define CUCKOOFLOW_RSS_KEY 0x6d5aU
#define CUCKOOFLOW_RSS_TABLE_MAX 4096U

/*
 * Which worker owns a learned flow. Results are right whatever this says, but where it describes
 * the cards, no packet has to be handed over.
 */
struct cuckooflow_rss {
	/* The worker for each value of the hash's low bits. NULL deals 128 values out in turn. */
	const uint8_t *workers;
	unsigned size; /* a power of two, up to CUCKOOFLOW_RSS_TABLE_MAX */
	bool tcp; /* for these protocols, the hash takes the ports as well as the addresses */
	bool udp;
	bool sctp;
};

#define CUCKOOFLOW_PROTECTED_MAX 1000U

/* What to watch for floods, which are traffic that leads to no conversation. */
struct cuckooflow_floods {
	const struct cuckooflow_prefix *protect; /* any implies `stateful` */
	size_t protect_count; /* this and `trust_count` are at most CUCKOOFLOW_PROTECTED_MAX */
	const struct cuckooflow_prefix *trust; /* sources that are never a flood, nor mitigated */
	size_t trust_count;
	uint64_t packets; /* a second, of the least flood; 10,000. UINT64_MAX means no number */
	uint64_t bits; /* the same; 100 million */
	bool only_reports; /* incidents put no mitigations in force */
	bool watches_all; /* also report floods elsewhere. Only an offline engine can */
	/* One has begun, has another vector, or has ended. It gets the engine's `context`. */
	void (*on_incident)(void *context, const struct cuckooflow_incident *incident);
};

struct cuckooflow_config {
	size_t size;

	/* Any thread may call it, and it never goes back. With none, the engine is offline. */
	uint64_t (*clock)(void);
	unsigned workers; /* 0 means 1 */
	bool has_numa_node;
	unsigned numa_node; /* the workers', where the tables go */
	uint32_t ports; /* the mask of those that actions may name; 0 means all 32 */

	bool learn; /* give every flow that misses an entry */
	bool bidirectional; /* one entry serves both directions */
	uint64_t idle_timeout; /* ends a learned flow; 0 means never */
	uint64_t active_timeout; /* ends a record; 0 means never */

	struct cuckooflow_action flow_action; /* for a flow that names none; pass */
	struct cuckooflow_action default_action; /* pass */
	struct cuckooflow_action non_ip_action; /* pass */
	struct cuckooflow_action malformed_action; /* drop */

	enum cuckooflow_table table;
	enum cuckooflow_prefilter prefilter;
	size_t capacity; /* room at the start; by default, for the policy's flows and 64,000 more */
	size_t max_flows; /* 16 million */
	size_t saved_flows; /* to be restored, which the default capacity of rte_hash must hold */

	/* `flow->record` is the record, and always has packets. */
	void (*on_record)(void *context, const struct cuckooflow_flow *flow,
	                  enum cuckooflow_reason reason);
	/* A flow that had packets has left. Returns the least bytes of those that it wants next. */
	uint64_t (*on_end)(void *context, const struct cuckooflow_flow *flow);
	void *context;

	/* What a flow is. cuckooflow-files(5) and the manual's page on flows have the details. */
	const char *decap; /* the tunnels to key inside of, as in "vxlan,gre" or "all" */
	enum cuckooflow_zone zone;
	bool icmp_types;

	/* In place of `idle_timeout` for learned TCP flows in these states, unless they are 0. */
	uint64_t close_timeout;
	uint64_t established_timeout; /* only if `bidirectional`; UINT64_MAX means never */

	/*
	 * Implies `learn` and `bidirectional`, and follows connections as the manual's page on them
	 * says. A dropped packet is not learned, and no packet is sent unless its flow has an
	 * entry.
	 */
	bool stateful;

	bool talkers; /* count them, for cuckooflow_talkers() */
	struct cuckooflow_rss rss;
	bool samples_drops; /* for cuckooflow_next_drop() */

	/* Only if `stateful`. */
	uint64_t answered_timeout; /* of handshakes and other answered flows; 0 is the idle one */
	bool floating_states; /* a connection holds on any wire, VLAN and side */

	/* A configured flow has left, with or without packets. It gets `context` too. */
	void (*on_remove)(void *context, const struct cuckooflow_flow *flow);

	struct cuckooflow_floods floods;
};

/*
 * Lists, blocklists and rte_hash need DPDK's EAL. A program that has none of its own calls this
 * once, first. It needs no root or hugepages.
 */
CUCKOOFLOW_API int cuckooflow_start_dpdk(const struct cuckooflow_config *config, char **message);

/* Takes over `policy`, which may be NULL, also on failure. Fails with -EINVAL, -ENOSPC, -ENOMEM. */
CUCKOOFLOW_API int cuckooflow_create(const struct cuckooflow_config *config,
                                     struct cuckooflow_policy *policy, struct cuckooflow **engine,
                                     char **message);
/*
 * Puts back a flow as an earlier engine described it. If the table is full, a learned flow fails
 * with -ENOSPC, and any other displaces one. After the start it is a cuckooflow_merge() of one.
 */
CUCKOOFLOW_API int cuckooflow_restore(struct cuckooflow *engine, const struct cuckooflow_flow *flow,
                                      char **message);
/* Puts the policy in force, as a reload would. It comes before every call below. */
CUCKOOFLOW_API int cuckooflow_start(struct cuckooflow *engine, char **message);

/*
 * Takes records from the workers, and does a bounded share of the ageing and growth, and returns
 * whether more is waiting. On a live engine, call it again at once if so, and otherwise within a
 * millisecond or so.
 */
CUCKOOFLOW_API bool cuckooflow_control(struct cuckooflow *engine);

/* Once the workers have stopped: gives each flow a record. */
CUCKOOFLOW_API void cuckooflow_finish(struct cuckooflow *engine);
/* No worker may be classifying. NULL is allowed. */
CUCKOOFLOW_API void cuckooflow_destroy(struct cuckooflow *engine);

/* Packets */

enum cuckooflow_link {
	CUCKOOFLOW_LINK_ETHERNET,
	CUCKOOFLOW_LINK_LINUX_SLL,
	CUCKOOFLOW_LINK_LINUX_SLL2,
	CUCKOOFLOW_LINK_RAW,
	CUCKOOFLOW_LINK_IPV4,
	CUCKOOFLOW_LINK_IPV6,
	CUCKOOFLOW_LINK_LOOPBACK,
	CUCKOOFLOW_LINK_NFLOG,
	CUCKOOFLOW_LINK_PPP, /* with or without HDLC's framing, and Cisco's HDLC */
	CUCKOOFLOW_LINK_IEEE802_11,
	CUCKOOFLOW_LINK_RADIOTAP,
};

/* For what libpcap's pcap_datalink() returns. False if such frames cannot be parsed. */
CUCKOOFLOW_API bool cuckooflow_link_of(int datalink, enum cuckooflow_link *link);

struct cuckooflow_frame {
	const uint8_t *data;
	uint32_t size; /* the bytes at `data` */
	uint32_t wire_size;
};

/* Why a packet's verdict is not simply its decider's action. */
enum cuckooflow_cause {
	CUCKOOFLOW_CAUSE_ACTION, /* it is that action */
	CUCKOOFLOW_CAUSE_CUTOFF,
	CUCKOOFLOW_CAUSE_LIMIT,
	CUCKOOFLOW_CAUSE_NO_ENTRY, /* a stateful engine could not learn its flow */
	CUCKOOFLOW_CAUSE_NON_IP, /* of these two, only the cause and the verdict are known */
	CUCKOOFLOW_CAUSE_MALFORMED,
	CUCKOOFLOW_CAUSE_INVALID, /* no connection can have it */
	CUCKOOFLOW_CAUSE_CHALLENGE, /* it is the SYN of a source that has yet to prove itself */
};

/* What became of one packet. Callers make arrays of it, so it will not grow. */
struct cuckooflow_detail {
	struct cuckooflow_key key; /* in the packet's own direction */
	uint32_t bytes;
	uint32_t decider; /* for cuckooflow_decider() */
	uint32_t reloads; /* the number holds only while the statistic of this name is the same */
	uint8_t cause;
	uint8_t verdict;
	uint8_t tcp_flags;
	bool is_hit;
};

/* Where a packet goes whose verdict is CUCKOOFLOW_HAND_OVER. */
struct cuckooflow_handover {
	uint8_t worker;
	bool is_settled; /* for the burst in which that worker gets it */
};

struct cuckooflow_burst {
	size_t size;
	const struct cuckooflow_frame *frames;
	const uint64_t *times; /* one for each frame; for an offline engine only */
	unsigned count; /* at most CUCKOOFLOW_BURST_MAX */
	enum cuckooflow_link link;
	bool has_port;
	uint8_t port; /* that they came in on, from 0 to 31 */
	/* Count the length in the IP header even if fewer bytes came, as from a mirror. */
	bool may_be_sliced;
	/*
	 * For frames that go on in other buffers. If the headers of frame `index` run past its
	 * size, this may replace `*frame` with one that holds more of them.
	 */
	void (*join)(void *context, unsigned index, struct cuckooflow_frame *frame);
	void *context;
	/*
	 * The time to which each frame moves an offline engine's clock, which never goes back.
	 * NULL means `times`. A caller can thus keep a stray timestamp from ending every flow.
	 */
	const uint64_t *clock_times;

	uint32_t interface; /* what the `in_port` of rules matches if there is no port */
	uint8_t wire; /* below 128, and the same for the ports of a connection's two directions */
	bool has_sides; /* those differ, so a reply cannot come in where its opener did */
	struct cuckooflow_detail *details; /* one for each frame, to be filled in; or NULL */

	/*
	 * One for each frame, to be filled in. A live engine with several workers needs them: with
	 * NULL, a packet of another worker's flow counts as one that could not be learned.
	 */
	struct cuckooflow_handover *handovers;
	bool is_settled; /* false, but for frames that were handed over with it set */

	/*
	 * One for each frame, to be filled in, if the caller can keep frames: see CUCKOOFLOW_WAIT.
	 * A first fragment and a frame that waits get a number for their datagram, and the rest 0.
	 */
	uint32_t *datagrams;

	bool can_answer; /* the caller can send frames back: see CUCKOOFLOW_CHALLENGE */
};

/* A verdict is the port to forward to, from 0 to 31, or one of these. */
#define CUCKOOFLOW_PASS 32U
#define CUCKOOFLOW_DROP 33U
/*
 * The packet's flow is another worker's. Give it to that one, with its link and port, and in order
 * with the others that go there. Until then it counts only in `handed_over`.
 */
#define CUCKOOFLOW_HAND_OVER 34U
/*
 * A stateful engine has yet to see this fragment's first, and has not counted it. Give it to the
 * same worker again, in a burst with no `datagrams`: after a first fragment with the same number,
 * or when it has waited long enough, and is then invalid.
 */
#define CUCKOOFLOW_WAIT 35U
/* It counts as dropped. Have cuckooflow_challenge() turn it round, and send it back. */
#define CUCKOOFLOW_CHALLENGE 36U

/* Workers are numbered from 0, and live as long as their engine. NULL past the last. */
CUCKOOFLOW_API struct cuckooflow_worker *cuckooflow_worker(struct cuckooflow *engine,
                                                           unsigned number);
/*
 * Counts the frames, and gives each a verdict. Returns how many do not just pass. Larger bursts
 * are faster, since the engine works on one part while it waits for memory on another.
 */
CUCKOOFLOW_API unsigned cuckooflow_classify(struct cuckooflow_worker *worker,
                                            const struct cuckooflow_burst *burst,
                                            uint8_t verdicts[CUCKOOFLOW_BURST_MAX]);

/* Rewrites such a frame, of `size` bytes, as its challenge. Returns that one's size, or 0. */
CUCKOOFLOW_API uint32_t cuckooflow_challenge(struct cuckooflow_worker *worker, uint8_t *frame,
                                             uint32_t size);

/* Single flows. When a change returns, every worker sees it. */

struct cuckooflow_settings {
	size_t size;
	struct cuckooflow_action action; /* none keeps it; a new flow then takes `flow_action` */
	const char *label; /* NULL keeps it */
	bool has_ttl; /* otherwise it is kept */
	uint64_t ttl; /* from now; 0 means no limit */
};

/*
 * Adds a flow, or updates it and keeps its counts. In a full table it displaces a learned flow.
 * Fails with -EINVAL, -ENOSPC or -ENOMEM.
 */
CUCKOOFLOW_API int cuckooflow_add(struct cuckooflow *engine, const struct cuckooflow_key *key,
                                  const struct cuckooflow_settings *settings, char **message);
/* It may also come before the start. Fails with -ENOENT. */
CUCKOOFLOW_API int cuckooflow_delete(struct cuckooflow *engine, const struct cuckooflow_key *key,
                                     char **message);
/* NULL if there is no such flow. */
CUCKOOFLOW_API const struct cuckooflow_flow *cuckooflow_get(struct cuckooflow *engine,
                                                            const struct cuckooflow_key *key);

/* Callers make arrays of it, so it will not grow. */
struct cuckooflow_update {
	const struct cuckooflow_flow *flow; /* as another engine described it */
	bool has_ended;
	int error; /* the result. A learned flow gets -EINVAL without `learn` */
};

/*
 * Adds, updates or ends these flows, in order. A configured flow that is there keeps its counts. A
 * learned one gives a record of what it has counted here, and is replaced. It is left alone if it
 * has had a later packet here, unless it is ended by an update that has no traffic.
 */
CUCKOOFLOW_API void cuckooflow_merge(struct cuckooflow *engine, struct cuckooflow_update updates[],
                                     size_t count);

/* Begin with all but `size` and the members that you want at zero. */
struct cuckooflow_walk {
	size_t size;
	void (*visit)(void *context, const struct cuckooflow_flow *flow);
	void *context;
	uint64_t min_bytes; /* pass quickly over flows with fewer; `visit` may change it */
	uint64_t cursor;

	/* In place of `visit`: the flows for which it returns true are deleted. */
	bool (*select)(void *context, const struct cuckooflow_flow *flow);
	/* Only the configured flows that a ban of this would not stop. Quick if there are none. */
	const struct cuckooflow_prefix *outranking;

	bool only_configured;
	/*
	 * Only the learned flows that have begun or changed their state since the last such walk
	 * came by. It also has `on_end` hear of all flows, until that returns another number.
	 */
	bool only_changed;
	uint64_t active_since; /* unless it is 0, only the learned flows with a packet since then */
};

/*
 * Goes over the next `count` entries or fewer, and returns whether there are more. The table may
 * change between calls: a flow that is there throughout is visited once, and others at most once.
 */
CUCKOOFLOW_API bool cuckooflow_walk(struct cuckooflow *engine, struct cuckooflow_walk *walk,
                                    size_t count);

/*
 * Bans. Each is a prefix and a label. While a prefix has any, a packet to or from it is dropped,
 * unless a configured flow decides it.
 */

struct cuckooflow_ban {
	size_t size;
	struct cuckooflow_prefix prefix;
	const char *label; /* NULL renews all of the prefix's bans, or makes one with "" */
	uint64_t ttl; /* from now; 0 means no limit */
};

/*
 * Adds a ban, or renews the one with that label. These three may also come before the start. When
 * they return, every worker sees the change. They fail with -EINVAL, -ENOSPC, -ENOMEM or -ENOENT.
 */
CUCKOOFLOW_API int cuckooflow_ban(struct cuckooflow *engine, const struct cuckooflow_ban *ban,
                                  char **message);
/* Lifts the ban of just that prefix with that label, or all of its bans if `label` is NULL. */
CUCKOOFLOW_API int cuckooflow_unban(struct cuckooflow *engine,
                                    const struct cuckooflow_prefix *prefix, const char *label,
                                    char **message);

/* NULL after the last. `*cursor` starts as 0, and bans may come and go between calls. */
CUCKOOFLOW_API const struct cuckooflow_ban *cuckooflow_next_ban(struct cuckooflow *engine,
                                                                uint64_t *cursor);

/* Policies */

/* For `list:NAME` in rules. A name that comes again gets the addresses of both files. */
struct cuckooflow_list {
	const char *name;
	const char *path;
};

/* cuckooflow-files(5) describes them. */
struct cuckooflow_files {
	size_t size;
	const char *const *flows;
	size_t flows_count;
	FILE *flows_stream; /* if set, it is read and closed, and the one path only names it */
	bool needs_actions; /* refuse flows files that have no action column */
	const char *rules;
	const char *const *blocklists;
	size_t blocklists_count;
	const struct cuckooflow_list *lists;
	size_t lists_count;

	/* NULL, or a count for each flows file, each blocklist, each list, and then the rules. */
	uint64_t *entries; /* gets the number of entries in each file */
	/* What `entries` got for the policy in force. With both, an emptied file is refused. */
	const uint64_t *entries_before;
	/* So is one that had 100 entries or more, and keeps less than this percentage. */
	unsigned least_kept;

	/* If they are given, a flow's empty or absent cell counts as holding these. */
	struct cuckooflow_action action;
	bool has_ttl;
	uint64_t ttl; /* a policy rounds each up to whole seconds */
};

/*
 * Reads and compiles files for an engine of this configuration. It takes long, and any thread may
 * call it. `*message` gets the warnings, too. Fails with -EINVAL or -ENOMEM.
 */
CUCKOOFLOW_API int cuckooflow_policy_read(const struct cuckooflow_config *config,
                                          const struct cuckooflow_files *files,
                                          struct cuckooflow_policy **policy, char **message);

/* Callers make arrays of these four, so they will not grow. A label may be NULL. */

struct cuckooflow_policy_flow {
	struct cuckooflow_key key;
	struct cuckooflow_action action; /* none means `flow_action` */
	const char *label;
	uint64_t ttl;
};

/* A condition or limit, as a rules file has it: {"dport", "80,443"}, {"max_src_conns", "4"}. */
struct cuckooflow_cell {
	const char *column;
	const char *value;
};

struct cuckooflow_rule {
	const struct cuckooflow_cell *cells; /* a column that has none matches any packet */
	size_t cells_count;
	struct cuckooflow_action action;
	const char *label;
};

struct cuckooflow_addresses {
	const char *name; /* for `list:NAME`, or in place of a blocklist's path */
	const struct cuckooflow_prefix *prefixes;
	size_t count;
};

struct cuckooflow_parts {
	size_t size;
	const struct cuckooflow_policy_flow *flows;
	size_t flows_count;
	const struct cuckooflow_rule *rules;
	size_t rules_count;
	const struct cuckooflow_addresses *blocklists;
	size_t blocklists_count;
	const struct cuckooflow_addresses *lists;
	size_t lists_count;
};

/*
 * The same from memory, of which it keeps nothing. Messages and deciders have "flows", "rules" or a
 * list's name for a path, and the place in that array, from 1, for a line.
 */
CUCKOOFLOW_API int cuckooflow_policy_build(const struct cuckooflow_config *config,
                                           const struct cuckooflow_parts *parts,
                                           struct cuckooflow_policy **policy, char **message);

struct cuckooflow_summary {
	size_t size;
	/* Either may be NULL. `hidden_by` is 0, or the line of a rule that takes its packets. */
	void (*on_flow)(void *context, const struct cuckooflow_action *action);
	void (*on_rule)(void *context, const struct cuckooflow_action *action, uint32_t line,
	                uint32_t hidden_by);
	void *context;

	/* The result. Each pair is of IPv4 and IPv6. */
	size_t flows[2];
	size_t repeated_flows; /* rows that were merged into another */
	size_t rules;
	size_t blocked_hosts[2];
	size_t blocked_prefixes[2];
	size_t lists;
	size_t listed[2];
	size_t limiting_rules; /* those with limits on connections */
};

/* Says what a policy holds, until an engine has been given it. Fails with -EINVAL. */
CUCKOOFLOW_API int cuckooflow_policy_describe(const struct cuckooflow_policy *policy,
                                              struct cuckooflow_summary *summary, char **message);
/* Any thread may call it, unless the policy is being applied. NULL is allowed. */
CUCKOOFLOW_API void cuckooflow_policy_free(struct cuckooflow_policy *policy);

enum cuckooflow_change_kind {
	CUCKOOFLOW_RELOAD, /* replace the rules, the blocklists, and the flows from files */
	CUCKOOFLOW_LOAD, /* add or update the policy's flows */
	CUCKOOFLOW_UNLOAD, /* delete them */
	CUCKOOFLOW_REPLACE, /* make them the only flows that are not learned */
};

struct cuckooflow_change {
	size_t size;
	enum cuckooflow_change_kind kind;
	struct cuckooflow_policy *policy;

	/* The result. */
	bool in_force; /* even after a failure, which then left only part of the flows undone */
	size_t added;
	size_t removed;
};

/*
 * Applies a policy in one step: no packet sees a mixture of old and new. Each call does a bounded
 * share, so repeat it while it returns -EINPROGRESS; other calls may come between. Afterwards the
 * policy is only fit to be freed. Fails with -ENOSPC, -ENOMEM, or -EBUSY during another change.
 */
CUCKOOFLOW_API int cuckooflow_apply(struct cuckooflow *engine, struct cuckooflow_change *change,
                                    char **message);

enum cuckooflow_decider_kind {
	CUCKOOFLOW_BY_RULE,
	CUCKOOFLOW_BY_BLOCKLIST,
	CUCKOOFLOW_BY_DEFAULT,
	CUCKOOFLOW_BY_FLOW, /* all the configured ones */
	CUCKOOFLOW_BY_BAN,
	CUCKOOFLOW_BY_REMOVED, /* the rules that reloads have changed or removed */
	CUCKOOFLOW_BY_INVALID, /* the packets that no connection can have */
	CUCKOOFLOW_BY_MITIGATION, /* what all of them have dropped */
};

struct cuckooflow_rate {
	uint32_t count;
	uint32_t seconds; /* 1, 60 or 3600 */
};

/* On the connections that a rule lets in, by its cells of these names. 0 means no limit. */
struct cuckooflow_limits {
	struct cuckooflow_rate max_conn_rate;
	struct cuckooflow_rate max_src_conn_rate;
	uint32_t max_src_conns;
};

struct cuckooflow_decider {
	enum cuckooflow_decider_kind kind;
	struct cuckooflow_action action; /* none for the flows and the removed rules */
	const char *label;
	const char *path; /* NULL unless it is a rule or a blocklist */
	uint32_t line;
	uint32_t number;

	/* All that it has decided, also through the flows that were learned from it. */
	uint64_t packets;
	uint64_t bytes;

	struct cuckooflow_limits limits;
};

/*
 * Deciders are numbered from 0, until the next reload: the configured flows, the bans, each rule,
 * each blocklist, the default, in a stateful engine the invalid packets, the mitigations, and last
 * the removed rules. NULL past those. Their counts add up to the hits and misses, and last through
 * reloads.
 */
CUCKOOFLOW_API const struct cuckooflow_decider *cuckooflow_decider(struct cuckooflow *engine,
                                                                   uint32_t number);

/* All that rules can ask of a packet. */
struct cuckooflow_packet {
	struct cuckooflow_key key;
	uint32_t in_port;
	uint32_t length; /* IP bytes */
	uint8_t tcp_flags;
	bool is_fragment;
};

/* What decides such a packet if the table has no such flow. NULL for a bad key. */
CUCKOOFLOW_API const struct cuckooflow_decider *
cuckooflow_explain(struct cuckooflow *engine, const struct cuckooflow_packet *packet);

/* A sample of the dropped IP packets: for each decider, one in a tenth of a second at most. */
struct cuckooflow_drop {
	struct cuckooflow_detail detail;
	uint64_t time;
	uint64_t skipped; /* the decider's drops since its last sample, or since a reload */
	uint32_t in_port;
};

/* NULL if none is waiting. It needs `samples_drops`. While many wait, no more are taken. */
CUCKOOFLOW_API const struct cuckooflow_drop *cuckooflow_next_drop(struct cuckooflow *engine);

/*
 * Mitigations: temporary rules that can only take away. They come after the bans, and spare
 * configured flows, trusted sources, and flows that are answered or were opened by the other end.
 */

#define CUCKOOFLOW_MITIGATIONS_MAX 256U /* beside those of incidents */

struct cuckooflow_mitigation {
	size_t size;
	uint32_t id;
	const struct cuckooflow_cell *cells; /* conditions as in a rule, but with no lists */
	size_t cells_count;
	struct cuckooflow_action action; /* a drop, which is the default, or a pass with a limit */
	bool challenges; /* it takes only the SYNs of unproven sources. It needs `stateful` */
	const char *label;
	uint64_t ttl; /* from now; 0 means no limit */

	/* Only where the engine returns one. */
	uint32_t incident; /* that has put it in force and will end it, or 0 */
	uint64_t packets; /* that it has dropped */
	uint64_t bytes;
};

/*
 * Sets an `id` of 0 to a new one. With any other, it replaces the mitigation that has it. These
 * three may also come before the start. They fail with -EINVAL, -ENOSPC, -ENOMEM or -ENOENT.
 */
CUCKOOFLOW_API int cuckooflow_mitigate(struct cuckooflow *engine,
                                       struct cuckooflow_mitigation *mitigation, char **message);
CUCKOOFLOW_API int cuckooflow_unmitigate(struct cuckooflow *engine, uint32_t id, char **message);
/* The one with the least id above `after`, or NULL. */
CUCKOOFLOW_API const struct cuckooflow_mitigation *
cuckooflow_next_mitigation(struct cuckooflow *engine, uint32_t after);
/* The first that such a packet would meet, given its flow and the bans. NULL if there is none. */
CUCKOOFLOW_API const struct cuckooflow_mitigation *
cuckooflow_explain_mitigation(struct cuckooflow *engine, const struct cuckooflow_packet *packet);

/* Incidents. Their counts are estimates from a sample, and lag by up to a second. */

#define CUCKOOFLOW_OPEN_INCIDENTS_MAX 64U
#define CUCKOOFLOW_INCIDENTS_KEPT 256U

/* One kind of packet in a flood. Incidents have arrays of it, so it will not grow. */
struct cuckooflow_vector {
	const char *name; /* such as "NTP reflection" */
	struct cuckooflow_mitigation remedy; /* its `id` is 0 unless it is in force */
	uint64_t packets;
};

struct cuckooflow_incident {
	uint32_t id;
	struct cuckooflow_prefix target;
	bool is_protected; /* its vectors' remedies are put in force */
	bool has_ended; /* 30 seconds after `last` */
	uint64_t start;
	uint64_t last; /* the time of its latest packet */
	uint64_t packets;
	uint64_t bytes;
	uint64_t peak_packets; /* in a second */
	uint64_t peak_bytes;
	uint64_t sources;
	uint64_t dropped; /* packets, by anything */
	const struct cuckooflow_vector *vectors;
	size_t vectors_count;
	/* The first few deciders that dropped any, each with its part of `dropped`. */
	const struct cuckooflow_decider *droppers;
	size_t droppers_count;
};

/* The one with the least id above `after`, or NULL. The oldest that have ended are forgotten. */
CUCKOOFLOW_API const struct cuckooflow_incident *cuckooflow_next_incident(struct cuckooflow *engine,
                                                                          uint32_t after);

/* Talkers: the heaviest addresses and ports of all IP traffic, with or without entries. */

enum cuckooflow_talker_kind {
	CUCKOOFLOW_TALKER_SRC,
	CUCKOOFLOW_TALKER_DST,
	CUCKOOFLOW_TALKER_DPORT,
	/* These come from a sample of the packets, and so are coarser. */
	CUCKOOFLOW_TALKER_SPORT,
	CUCKOOFLOW_TALKER_SRC_PREFIX,
	CUCKOOFLOW_TALKER_DST_PREFIX,
};

/* The counts are estimates. Callers make arrays of it, so it will not grow. */
struct cuckooflow_talker {
	uint8_t ip_version; /* 0 for a port */
	uint8_t address[16];
	uint16_t port;
	uint64_t packets;
	uint64_t bytes;
	uint64_t peers; /* distinct addresses at the other end; for a port, sources */
};

struct cuckooflow_ranking {
	size_t size;
	enum cuckooflow_talker_kind kind;
	bool by_bytes; /* and not by packets */
	bool recent; /* on a live engine, the last two to four seconds and not the whole run */
	struct cuckooflow_talker *talkers; /* to be filled in, the heaviest first */
	size_t room;

	/* The result. */
	size_t count; /* at most 1,024 */
	uint64_t duration; /* that the counts cover */

	/* Given for the kinds of prefix, and for both families. Past 32, IPv4 goes by host. */
	uint8_t prefix_length;
};

/* Fails with -EINVAL, as it does unless the engine has `talkers`. */
CUCKOOFLOW_API int cuckooflow_talkers(struct cuckooflow *engine, struct cuckooflow_ranking *ranking,
                                      char **message);

/* Statistics */

struct cuckooflow_stats {
	/* packets = hits + misses + non_ip + malformed = passed + forwarded + dropped, always. */
	uint64_t packets;
	uint64_t bytes;
	uint64_t hits;
	uint64_t misses;
	uint64_t non_ip;
	uint64_t malformed;
	uint64_t passed;
	uint64_t forwarded;
	uint64_t dropped;
	uint64_t forwarded_bytes;
	uint64_t dropped_bytes;
	uint64_t rate_limited; /* these three are of the dropped packets */
	uint64_t invalid;
	uint64_t mitigated;
	uint64_t challenged; /* of those */
	uint64_t handed_over;
	uint64_t fragments_unmatched;
	uint64_t tunnels_opened; /* packets that were keyed inside a tunnel */
	uint64_t tunnels_shut; /* keyed on a tunnel of `decap`: blocked, or with no IP inside */
	uint64_t prefilter_rejected;
	uint64_t prefilter_false_positives;
	uint64_t prefilter_workers; /* those that ask it just now */
	uint64_t learn_refused; /* packets whose flow got no entry */

	/* The rest are of the whole engine, whichever workers are asked for. */
	uint64_t learn_refused_full; /* of the refused packets, those that met a full table */
	uint64_t learn_refused_memory; /* and those for which memory ran out */
	uint64_t learned;
	uint64_t expired;
	uint64_t evicted; /* learned flows that gave way to others in a full table */
	uint64_t records_lost; /* of flows that gave way faster than the control thread took them */
	uint64_t flows;
	uint64_t capacity;
	uint64_t bans;
	uint64_t reloads;
	uint64_t mitigations; /* in force */
	uint64_t incidents; /* that have begun */
	uint64_t open_incidents;

	uint64_t memory_bytes;
	uint64_t policy_bytes; /* the part of that which is rules, lists and bans */
	uint64_t slots;
	uint64_t displaced; /* flows outside their first bucket */
	uint64_t inserts;
	uint64_t moves;
	uint64_t stash;
	uint64_t growths;
	uint64_t rehashes;
	const char *cpu_path;

	/* Only an offline engine looks for these. */
	uint64_t tunnels_unasked; /* packets in a tunnel that `decap` does not name */
	const char *fuller_decap; /* what would open those too */
};

/* With the packets of one worker, or of all if `worker` is NULL. */
CUCKOOFLOW_API const struct cuckooflow_stats *
cuckooflow_stats(struct cuckooflow *engine, const struct cuckooflow_worker *worker);

#ifdef __cplusplus
}
#endif

#endif
