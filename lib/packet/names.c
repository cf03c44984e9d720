/* SPDX-License-Identifier: BSD-3-Clause */
/* The names that people give to protocols, ports, ICMP types and TCP flags. */
#include <ctype.h>
#include <netdb.h>

#include "packet/key_text.h"
#include "packet/parse.h"
#include "text/text.h"

/* Not getprotobyname(): a file must mean the same on every host. */
/* clang-format off */
static const char *const our_names[UINT8_MAX + 1] = {
	[1] = "icmp", [2] = "igmp", [4] = "ipip", [6] = "tcp", [8] = "egp", [9] = "igp",
	[17] = "udp", [33] = "dccp", [41] = "ipv6", [43] = "rte6", [44] = "frag6", [46] = "rsvp",
	[47] = "gre", [50] = "esp", [51] = "ah", [58] = "icmpv6", [59] = "nohe6", [60] = "opts6",
	[73] = "rspf", [88] = "eigrp", [89] = "ospf", [97] = "etherip", [103] = "pim",
	[108] = "ipcomp", [112] = "vrrp", [113] = "pgm", [115] = "l2tp", [124] = "isis",
	[132] = "sctp", [135] = "mhead", [136] = "udplite",
};

/* nfdump's, and those of /etc/protocols, where older releases of Suricata looked. */
static const struct {
	const char *name;
	uint8_t number;
} aliases[] = {
	{"icmp6", 58}, {"ethip", 97}, {"ipcmp", 108}, {"udp-l", 136}, {"udp-lite", 136},
	{"ip-encap", 4}, {"ipencap", 4}, {"ipsec-esp", 50}, {"ipsec-ah", 51}, {"ospfigp", 89},
	{"mobility-header", 135},
};

/* IANA's keywords as Suricata spells them. */
static const char *const keywords[UINT8_MAX + 1] = {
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
	return our_names[proto];
}

static int number_among(const char *name, const char *const names[UINT8_MAX + 1])
{
	const int first = tolower((unsigned char)*name);

	for (int number = 0; number <= UINT8_MAX; number++) {
		if (names[number] && tolower(*names[number]) == first &&
		    strcasecmp(name, names[number]) == 0)
			return number;
	}
	return -1;
}

const char *parse_proto(const char *text, enum ip_family family, uint8_t *proto)
{
	uint64_t digits;
	const bool is_number = parse_number(text, UINT8_MAX, &digits);
	int number = is_number ? (int)digits : number_among(text, our_names);

	number = number < 0 ? number_among(text, keywords) : number;
	for (size_t i = 0; number < 0 && i < ARRAY_SIZE(aliases); i++)
		number = strcasecmp(text, aliases[i].name) == 0 ? aliases[i].number : -1;
	*proto = !is_number && number == IPPROTO_ICMP && family == FAMILY_IPV6 ? IPPROTO_ICMPV6
	                                                                       : (uint8_t)number;
	if (number >= 0)
		return NULL;
	if (strcmp(text, "Any") == 0)
		return "is Suricata's name for protocols 61, 63, 68, 99 and 114 alike; give the "
		       "number, or remove these rows";
	if (strcmp(text, ZEEK_OTHER_PROTO) == 0)
		return "does not say which protocol; log Zeek's ip_proto column too, or remove "
		       "these rows";
	return "is not a protocol; use a name such as tcp, udp or icmp, or a number from 0 to 255";
}

int service_port(const char *name)
{
	struct servent *found = NULL;
	struct servent service;
	char lower[64] = "";
	char room[1024];

	for (size_t i = 0; name[i] && i < sizeof(lower) - 1; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	getservbyname_r(lower, NULL, &service, room, sizeof(room), &found);
	return found ? ntohs(found->s_port) : -1;
}

int icmp_type_named(const char *name, bool is_icmpv6)
{
	/* As nftables has them. */
	static const struct {
		const char *name;
		int types[2];
	} names[] = {
		{"echo-reply", {0, 129}},
		{"destination-unreachable", {3, 1}},
		{"source-quench", {4, -1}},
		{"redirect", {5, -1}},
		{"echo-request", {8, 128}},
		{"router-advertisement", {9, -1}},
		{"router-solicitation", {10, -1}},
		{"time-exceeded", {11, 3}},
		{"parameter-problem", {12, 4}},
		{"timestamp-request", {13, -1}},
		{"timestamp-reply", {14, -1}},
		{"info-request", {15, -1}},
		{"info-reply", {16, -1}},
		{"address-mask-request", {17, -1}},
		{"address-mask-reply", {18, -1}},
		{"packet-too-big", {-1, 2}},
		{"mld-listener-query", {-1, 130}},
		{"mld-listener-report", {-1, 131}},
		{"mld-listener-done", {-1, 132}},
		{"mld-listener-reduction", {-1, 132}},
		{"nd-router-solicit", {-1, 133}},
		{"nd-router-advert", {-1, 134}},
		{"nd-neighbor-solicit", {-1, 135}},
		{"nd-neighbor-advert", {-1, 136}},
		{"nd-redirect", {-1, 137}},
		{"router-renumbering", {-1, 138}},
		{"ind-neighbor-solicit", {-1, 141}},
		{"ind-neighbor-advert", {-1, 142}},
		{"mld2-listener-report", {-1, 143}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(name, names[i].name) == 0)
			return names[i].types[is_icmpv6];
	}
	return -1;
}

int read_yes_or_no(const char *word)
{
	if (strcasecmp(word, "yes") == 0 || strcasecmp(word, "true") == 0)
		return true;
	return strcasecmp(word, "no") == 0 || strcasecmp(word, "false") == 0 ? false : -1;
}

const char *read_tcp_flags(const char *text, uint8_t *flags)
{
	static const char *const names[] = {"fin", "syn", "rst", "psh", "ack",
	                                    "urg", "ece", "cwr", "all", "none"};
	static const char letters[] = TCP_FLAG_LETTERS;

	for (*flags = 0; *(text += strspn(text, " ,")); text++) {
		const char *letter = strchr(letters, toupper((unsigned char)*text));
		size_t i = 0;

		while (i < ARRAY_SIZE(names) &&
		       (strcspn(text, " ,/") != strlen(names[i]) ||
		        strncasecmp(text, names[i], strlen(names[i])) != 0))
			i++;
		if (i < ARRAY_SIZE(names)) {
			*flags |= i == 8 ? UINT8_MAX : 1U << i;
			text += strlen(names[i]) - 1;
		} else if (letter) {
			*flags |= 1U << (letter - letters);
		} else {
			break;
		}
	}
	return text;
}
