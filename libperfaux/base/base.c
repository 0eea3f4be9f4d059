// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include "base/base.h"

/* Far more than any later version will need. */
#define MAX_OPTS_SIZE 4096

const char *perfaux_version(void)
{
	return PERFAUX_VERSION;
}

void error_set(struct perfaux_error *err, int code, bool with_strerror,
	       const char *fmt, ...)
{
	char text[128];
	va_list args;
	size_t len;

	if (!err)
		return;
	err->code = code < 0 ? code : -EIO;
	va_start(args, fmt);
	vsnprintf(err->message, sizeof(err->message), fmt, args);
	va_end(args);
	if (!with_strerror)
		return;
	len = strlen(err->message);
	snprintf(err->message + len, sizeof(err->message) - len, ": %s",
		 strerror_r(-err->code, text, sizeof(text)));
}

void note(const struct logger *log, const char *fmt, ...)
{
	char message[1024];
	va_list args;

	if (!log || !log->fn)
		return;
	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	log->fn(log->arg, message);
}

int opts_copy(void *ours, size_t our_size, size_t least, const void *theirs,
	      const char *name, struct perfaux_error *err)
{
	const unsigned char *bytes = theirs;
	size_t size;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	memcpy(&size, theirs, sizeof(size));
	if (size < least || size % sizeof(size) || size > MAX_OPTS_SIZE)
		return fail(err, -EINVAL,
			    "%s.size is %zu: set it to the struct's sizeof",
			    name, size);
	for (size_t i = our_size; i < size; i++) {
		if (bytes[i])
			return fail(
				err, -E2BIG,
				"%s has an option at byte %zu that libperfaux " PERFAUX_VERSION
				" does not know",
				name, i);
	}
	memcpy(ours, theirs, min_u64(size, our_size));
	return 0;
}
