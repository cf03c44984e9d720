# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'commands.c',
    'control_socket.c',
    'flow_commands.c',
    'metrics.c',
    'port_stats.c',
    'queries.c',
    'service.c',
    'telemetry.c',
    'telemetry_drain.c',
)
