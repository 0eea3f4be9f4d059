// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <libiberty/demangle.h>
#undef ARRAY_SIZE /* both have it */
#include "cli.h"
#include "demangle.h"

char *demangle(const char *symbol)
{
	const char *suffix = strchrnul(symbol, '@');
	char *mangled, *plain, *whole;

	if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0)
		return NULL;
	mangled = must(strndup(symbol, suffix - symbol));
	plain = cplus_demangle(mangled, DMGL_AUTO);
	free(mangled);
	if (!plain || !*suffix)
		return plain;
	if (asprintf(&whole, "%s%s", plain, suffix) < 0)
		whole = NULL;
	free(plain);
	return must(whole);
}
