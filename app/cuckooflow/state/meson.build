# SPDX-License-Identifier: BSD-3-Clause

core_sources += files('state_format.c', 'state_reader.c', 'state_writer.c')
