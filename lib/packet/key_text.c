/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/key_text.h"

#include <arpa/inet.h>
#include <endian.h>
#include <fnmatch.h>
#include <nettle/base64.h>
#include <nettle/sha1.h>
#include <strings.h>

#include "text/text.h"

#define FORMAT_AS_TEXT "format the column as text, and enter the value again"

const char *const key_field_names[KEY_FIELDS] = {"proto", "src", "sport", "dst", "dport", "zone"};

/* Not getprotobyname(): a file must mean the same on every host. The first name is ours. */
static const struct {
	const char *name;
	uint8_t number;
} protocols[] = {
	{"tcp", 6},
	{"udp", 17},
	{"icmp", 1},
	{"icmpv6", 58},
	{"icmp6", 58},
	{"ipv6-icmp", 58},
	{"sctp", 132},
	{"dccp", 33},
	{"udplite", 136},
	{"udp-lite", 136},
	{"igmp", 2},
	{"ipip", 4},
	{"ipv6", 41},
	{"rsvp", 46},
	{"gre", 47},
	{"esp", 50},
	{"ah", 51},
	{"eigrp", 88},
	{"ospf", 89},
	{"pim", 103},
	{"vrrp", 112},
	{"l2tp", 115},
	{"egp", 8},
	{"igp", 9},
	{"etherip", 97},
	{"ipcomp", 108},
	{"pgm", 113},
	/* nfdump's */
	{"udp-l", 136},
	{"ethip", 97},
	{"ipcmp", 108},
	{"rte6", 43},
	{"frag6", 44},
	{"nohe6", 59},
	{"opts6", 60},
	{"mhead", 135},
	/* Those of /etc/protocols, where older releases of Suricata looked */
	{"ip-encap", 4},
	{"ipsec-esp", 50},
	{"ipsec-ah", 51},
	{"ospfigp", 89},
	{"mobility-header", 135},
};

/* IANA's keywords as Suricata spells them. They are read, and never written. */
/* clang-format off */
static const char *const keywords[] = {
	[0] = "HOPOPT", "ICMP", "IGMP", "GGP", "IP-in-IP", "ST",
	[6] = "TCP", "CBT", "EGP", "IGP", "BBN-RCC-MON", "NVP-II",
	[12] = "PUP", "ARGUS", "EMCON", "XNET", "CHAOS", "UDP",
	[18] = "MUX", "DCN-MEAS", "HMP", "PRM", "XNS-IDP", "TRUNK-1",
	[24] = "TRUNK-2", "LEAF-1", "LEAF-2", "RDP", "IRTP", "ISO-TP4",
	[30] = "NETBLT", "MFE-NSP", "MERIT-INP", "DCCP", "3PC", "IDPR",
	[36] = "XTP", "DDP", "IDPR-CMTP", "TP++", "IL", "IPv6",
	[42] = "SDRP", "IPv6-Route", "IPv6-Frag", "IDRP", "RSVP", "GRE",
	[48] = "DSR", "BNA", "ESP", "AH", "I-NLSP", "SwIPe",
	[54] = "NARP", "MOBILE", "TLSP", "SKIP", "IPv6-ICMP", "IPv6-NoNxt",
	[60] = "IPv6-Opts", NULL, "CFTP", NULL, "SAT-EXPAK", "KRYPTOLAN",
	[66] = "RVD", "IPPC", NULL, "SAT-MON", "VISA", "IPCU",
	[72] = "CPNX", "CPHB", "WSN", "PVP", "BR-SAT-MON", "SUN-ND",
	[78] = "WB-MON", "WB-EXPAK", "ISO-IP", "VMTP", "SECURE-VMTP", "VINES",
	[84] = "TTP", "NSFNET-IGP", "DGP", "TCF", "EIGRP", "OSPF",
	[90] = "Sprite-RPC", "LARP", "MTP", "AX.25", "OS", "MICP",
	[96] = "SCC-SP", "ETHERIP", "ENCAP", NULL, "GMTP", "IFMP",
	[102] = "PNNI", "PIM", "ARIS", "SCPS", "QNX", "A/N",
	[108] = "IPComp", "SNP", "Compaq-Peer", "IPX-in-IP", "VRRP", "PGM",
	[114] = NULL, "L2TP", "DDX", "IATP", "STP", "SRP",
	[120] = "UTI", "SMP", "SM", "PTP", "IS-IS", "FIRE",
	[126] = "CRTP", "CRUDP", "SSCOPMCE", "IPLT", "SPS", "PIPE",
	[132] = "SCTP", "FC", "RSVP-E2E-IGNORE", "Mobility", "UDPLite", "MPLS-in-IP",
	[138] = "manet", "HIP", "Shim6", "WESP", "ROHC", "Ethernet",
};
/* clang-format on */

const char *proto_name(uint8_t proto)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (protocols[i].number == proto)
			return protocols[i].name;
	}
	return NULL;
}

const char *parse_proto(const char *text, enum ip_family family, uint8_t *proto)
{
	uint64_t number;

	if (parse_number(text, UINT8_MAX, &number)) {
		*proto = (uint8_t)number;
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (strcasecmp(text, protocols[i].name) != 0)
			continue;
		*proto = protocols[i].number;
		if (*proto == IPPROTO_ICMP && family == FAMILY_IPV6)
			*proto = IPPROTO_ICMPV6;
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (keywords[i] && strcasecmp(text, keywords[i]) == 0) {
			*proto = (uint8_t)i;
			return NULL;
		}
	}
	if (strcmp(text, "Any") == 0)
		return "is Suricata's name for protocols 61, 63, 68, 99 and 114 alike; give the "
		       "number, or remove these rows";
	if (strcmp(text, ZEEK_OTHER_PROTO) == 0)
		return "does not say which protocol; log Zeek's ip_proto column too, or remove "
		       "these rows";
	return "is not a protocol; use a name such as tcp, udp or icmp, or a number from 0 to 255";
}

static bool has_padded_octet(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at == '0' && (at == text || at[-1] == '.') && at[1] >= '0' && at[1] <= '9')
			return !strchr(text, ':');
	}
	return false;
}

const char *parse_address(const char *text, struct address *address)
{
	*address = (struct address){.family = strchr(text, ':') ? FAMILY_IPV6 : FAMILY_IPV4};
	if (inet_pton(address->family == FAMILY_IPV6 ? AF_INET6 : AF_INET, text, address->bytes) ==
	    1)
		return NULL;
	if (strlen(text) > 6 && !strchr(text, '.') && text[strspn(text, "0123456789,E+")] == '\0')
		return "is a number, as a spreadsheet can make of an address; " FORMAT_AS_TEXT;
	if (has_padded_octet(text))
		return "has a leading zero, which some tools read as octal; remove the zero";
	if (strchr(text, '/'))
		return "is a prefix, but a flow is exact; give one address, or use --rules";
	if (strcasecmp(text, "any") == 0)
		return "is not an address; give one, as only --rules has wildcards";
	return "is not an IP address; write it as 192.0.2.1 or 2001:db8::1";
}

static bool matches(const char *text, const char *pattern)
{
	/* Matching backtracks, and no damaged port is longer. */
	return strlen(text) <= sizeof("2000-01-01 00:00:00") &&
	       fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const char *port_damage(const char *text)
{
	if (matches(text, "?([0-9])[0-9]@([,.' ]|\u00a0|\u202f)[0-9][0-9][0-9]"))
		return "has a thousands separator, or is a list; give one port, in digits alone";
	if (matches(text, "[0-9][.,]+([0-9])[Ee]+*"))
		return "has an exponent, which may hide digits; " FORMAT_AS_TEXT;
	if (matches(text, "+([0-9])[-/.]+([0-9])[-/.]+([0-9])*") ||
	    matches(text, "+([0-9])@(-|. )[A-Z][a-z][a-z]") ||
	    matches(text, "[A-Z][a-z][a-z][- ]+([0-9])"))
		return "is a date, as a spreadsheet makes of a range; " FORMAT_AS_TEXT;
	return NULL;
}

const char *parse_port(const char *text, uint16_t *port)
{
	const char *damage;
	uint64_t number;

	if (parse_number(text, UINT16_MAX, &number)) {
		*port = (uint16_t)number;
		return NULL;
	}
	damage = port_damage(text);
	return damage ? damage : "is not a port; use a number from 0 to 65535";
}

bool names_a_port(const char *text)
{
	return text[strspn(text, "0.-")] != '\0';
}

/* An empty text is 0. */
static const char *parse_zone(const char *text, uint32_t *zone)
{
	uint64_t number = 0;

	if (*text && !parse_number(text, CUCKOOFLOW_ZONE_MAX, &number))
		return "is not a zone; use a number from 0 to 16777215, which for two VLAN tags is "
		       "the outer times 4096 plus the inner";
	*zone = (uint32_t)number;
	return NULL;
}

static const char *parse_flow_port(const char *text, const struct flow_key *key, uint16_t *port,
                                   struct key_notes *notes)
{
	if (proto_has_ports(key->proto))
		return parse_port(text, port);
	if (key->has_icmp_type)
		return parse_port(text, port) || *port > UINT8_MAX ? ICMP_NUMBER_PROBLEM : NULL;
	notes->ports_ignored |= names_a_port(text);
	return NULL;
}

/* nfdump has 0 for sport, and for dport 256 * type + code, or in later releases type.code. */
static bool parse_nfdump_icmp(const char *const fields[KEY_FIELDS], struct flow_key *key)
{
	char type_text[4];
	char code_text[4];
	uint64_t type;
	uint64_t code;
	char more;

	if (strcmp(fields[KEY_SPORT], "0") != 0)
		return false;
	if (sscanf(fields[KEY_DPORT], "%3[0-9].%3[0-9]%c", type_text, code_text, &more) == 2) {
		if (!parse_number(type_text, UINT8_MAX, &type) ||
		    !parse_number(code_text, UINT8_MAX, &code))
			return false;
		code |= type << 8;
	} else if (!parse_number(fields[KEY_DPORT], UINT16_MAX, &code)) {
		return false;
	}
	key->sport = (uint16_t)(code >> 8);
	key->dport = (uint8_t)code;
	return true;
}

const char *flow_key_parse(const char *const fields[KEY_FIELDS], struct key_options options,
                           struct flow_key *key, struct key_notes *notes)
{
	struct address src;
	struct address dst;
	const char *problem;
	uint32_t zone = 0;
	uint8_t proto;

	*notes = (struct key_notes){.bad_field = KEY_SRC};
	problem = parse_address(fields[KEY_SRC], &src);
	if (problem)
		return problem;
	notes->bad_field = KEY_DST;
	problem = parse_address(fields[KEY_DST], &dst);
	if (problem)
		return problem;
	if (src.family != dst.family)
		return "is not of the same family as src; give two IPv4 or two IPv6 addresses";
	notes->bad_field = KEY_PROTO;
	problem = parse_proto(fields[KEY_PROTO], src.family, &proto);
	if (problem)
		return problem;
	notes->bad_field = KEY_ZONE;
	problem = options.zone ? parse_zone(fields[KEY_ZONE], &zone) : NULL;
	if (problem)
		return problem;
	flow_key_set(key, src.family, proto, src.bytes, 0, dst.bytes, 0);
	flow_key_qualify(key, options, zone);

	if (key->has_icmp_type && parse_nfdump_icmp(fields, key))
		return NULL;
	notes->bad_field = KEY_SPORT;
	problem = parse_flow_port(fields[KEY_SPORT], key, &key->sport, notes);
	if (problem)
		return problem;
	notes->bad_field = KEY_DPORT;
	if (key->has_icmp_type && strchr(fields[KEY_DPORT], '.') && !strchr(fields[KEY_SPORT], '.'))
		return ICMP_NUMBER_PROBLEM; /* 8.0 could be type 8, or code 8 */
	return parse_flow_port(fields[KEY_DPORT], key, &key->dport, notes);
}

char *append_address(char *at, enum ip_family family, const uint8_t *bytes)
{
	static const uint8_t zeros[12];

	if (family == FAMILY_IPV4) {
		/* inet_ntop() goes through sprintf(), which would dominate an export. */
		for (unsigned i = 0; i < 4; i++) {
			const uint32_t octet = bytes[i];
			const uint32_t digits =
				octet / 100 | octet / 10 % 10 << 8 | octet % 10 << 16;
			const unsigned skipped = (octet < 100) + (octet < 10);

			/* "000." without the leading zeros, and without a branch. */
			memcpy(at, &(uint32_t){htole32((digits | 0x2e303030) >> 8 * skipped)}, 4);
			at += 4 - skipped;
		}
		return at - 1;
	}
	/* inet_ntop() gives these a dotted form that has been deprecated. */
	if (memcmp(bytes, zeros, sizeof(zeros)) == 0 && (bytes[12] || bytes[13]))
		return at + snprintf(at, ADDRESS_TEXT_SIZE, "::%x:%x", bytes[12] << 8 | bytes[13],
		                     bytes[14] << 8 | bytes[15]);
	return at + strlen(inet_ntop(AF_INET6, bytes, at, ADDRESS_TEXT_SIZE));
}

const char *format_address(char text[ADDRESS_TEXT_SIZE], enum ip_family family,
                           const uint8_t *bytes)
{
	*append_address(text, family, bytes) = '\0';
	return text;
}

const char *format_community_id(char text[COMMUNITY_ID_SIZE], const struct flow_key *key)
{
	struct flow_key ordered = flow_key_canonical(key);
	int counterpart = key->has_icmp_type ? icmp_counterpart(key->proto, ordered.sport) : -1;
	uint16_t dport = counterpart < 0 ? ordered.dport : (uint16_t)counterpart;
	const uint8_t tail[] = {key->proto,
	                        0,
	                        (uint8_t)(ordered.sport >> 8),
	                        (uint8_t)ordered.sport,
	                        (uint8_t)(dport >> 8),
	                        (uint8_t)dport};
	/* The specification leaves out the ports of DCCP and UDP-Lite. */
	bool with_ports = key->proto == IPPROTO_TCP || key->proto == IPPROTO_UDP ||
	                  key->proto == IPPROTO_SCTP || key->has_icmp_type;
	uint8_t block[SHA1_BLOCK_SIZE] = {0};
	uint8_t *end = block + 2; /* the seed */
	struct sha1_ctx sha1;

	memset(text, 0, COMMUNITY_ID_SIZE);
	if (proto_is_icmp(key->proto) && !key->has_icmp_type)
		return text;
	/* It all fits one block, which is quicker to pad here than through sha1_digest(). */
	end = mempcpy(end, ordered.addresses, 2 * address_size(key->family));
	end = with_ports ? mempcpy(end, tail, sizeof(tail)) : mempcpy(end, tail, 2);
	*end = 0x80;
	memcpy(block + sizeof(block) - 2, &(uint16_t){htons((uint16_t)(8 * (end - block)))}, 2);
	sha1_init(&sha1);
	nettle_sha1_compress(sha1.state, block);
	for (size_t i = 0; i < ARRAY_SIZE(sha1.state); i++)
		sha1.state[i] = htonl(sha1.state[i]);
	base64_encode_raw(stpcpy(text, "1:"), SHA1_DIGEST_SIZE, (const uint8_t *)sha1.state);
	return text;
}
