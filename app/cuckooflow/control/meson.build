# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'ban_commands.c',
    'change_commands.c',
    'commands.c',
    'control_socket.c',
    'event_commands.c',
    'event_watch.c',
    'export_command.c',
    'flood_commands.c',
    'flow_commands.c',
    'flowspec.c',
    'import_command.c',
    'list_commands.c',
    'metrics.c',
    'port_stats.c',
    'queries.c',
    'service.c',
    'session.c',
    'telemetry.c',
    'trace_command.c',
)
