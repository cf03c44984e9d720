/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The names that differ between DPDK releases. No other file asks for the version.
 *
 * Some changes need no code here, as long as the rest keeps to these rules:
 * - Start threads with pthreads: DPDK's calls for control threads were replaced in 23.11.
 * - Reach an IPv6 header's addresses by memcpy(): their type changed in 24.11.
 * - Check what rte_eth_dev_info_get() and rte_eth_link_get*() return: 24.11 warns otherwise.
 * - Leave the q_* arrays of struct rte_eth_stats alone: 25.11 removed them.
 * - Give the EAL --lcores and -m, not -c or --socket-mem, which have been superseded.
 */
#ifndef APP_DPDK_COMPAT_H
#define APP_DPDK_COMPAT_H

#include <rte_ethdev.h>
#include <rte_telemetry.h>
#include <rte_version.h>

#define DPDK_SINCE(year, month) (RTE_VERSION >= RTE_VERSION_NUM(year, month, 0, 0))

#if !DPDK_SINCE(23, 3)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

#if !DPDK_SINCE(23, 11)
#define RTE_ETH_DEV_BONDING_MEMBER RTE_ETH_DEV_BONDED_SLAVE
#endif

#endif
