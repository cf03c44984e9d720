# SPDX-License-Identifier: BSD-3-Clause

engine_parts += static_library('track', 'tracker.c', dependencies: packet, kwargs: internal)
track = declare_dependency(link_with: engine_parts[-1], dependencies: packet)
