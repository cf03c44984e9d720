/* SPDX-License-Identifier: BSD-3-Clause */
#include "text/list_path.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *list_file_name(const char *given, char file[PATH_MAX])
{
	if (access(given, F_OK) == 0 || snprintf(file, PATH_MAX, "%s", given) >= PATH_MAX)
		return given;
	for (char *hash; (hash = strrchr(file, '#'));) {
		*hash = '\0';
		if (access(file, F_OK) == 0)
			return file;
	}
	return given;
}
