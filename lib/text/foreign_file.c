/* SPDX-License-Identifier: BSD-3-Clause */
#include "text/foreign_file.h"

#include <string.h>

#define SAVE_SHEET "save the sheet as \"CSV UTF-8\""
#define WEB_PAGE \
	"this is a web page or XML, as a failed download leaves; fetch the raw file again, with " \
	"curl -fL"
#define JSON \
	"this JSON is not read here; give flows as one object a line (jq -c '.[]' makes that of " \
	"an array), and rules as CSV"

static const struct {
	const char *start;
	const char *problem;
} kinds[] = {
	{"PK\x03\x04",
         "this is a workbook (.xlsx, .ods) or a zip archive; " SAVE_SHEET ", or unzip it"},
	{"\xd0\xcf\x11\xe0", "this is a workbook (.xls); " SAVE_SHEET},
	{"<!", WEB_PAGE},
	{"<?xml", WEB_PAGE},
	{"<html", WEB_PAGE},
	{"<head", WEB_PAGE},
	{"{\"", JSON},
	{"[{", JSON},
	{"[\"", JSON},
};

static const char *kind_problem(const char *opening)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strncasecmp(opening, kinds[i].start, strlen(kinds[i].start)) == 0)
			return kinds[i].problem;
	}
	return strcmp(opening, "{") == 0 || strcmp(opening, "[") == 0 ? JSON : NULL;
}

bool report_foreign_file(struct problems *problems, const char *path, const char *opening)
{
	const char *problem = kind_problem(opening);

	if (problem)
		problem_at(problems, path, 0, "%s", problem);
	return problem != NULL;
}
