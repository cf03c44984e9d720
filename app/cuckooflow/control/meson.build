# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'ban_commands.c',
    'commands.c',
    'control_socket.c',
    'flow_commands.c',
    'list_commands.c',
    'metrics.c',
    'outbox.c',
    'port_stats.c',
    'queries.c',
    'request.c',
    'service.c',
    'telemetry.c',
    'telemetry_drain.c',
    'trace_command.c',
)
