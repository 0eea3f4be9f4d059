/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Errors, notes and option structs: what every stage needs. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <perfaux.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define container_of(ptr, type, member) \
	((type *)((char *)(ptr)-offsetof(type, member)))
#define offsetofend(type, member) \
	(offsetof(type, member) + sizeof(((type *)0)->member))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

PRINTF(4, 5)
void error_set(struct perfaux_error *err, int code, bool with_strerror,
	       const char *fmt, ...);

/*
 * Both fill in @err, which may be NULL, and give back @code, a negative errno.
 * fail_errno() adds ": " and the errno's text. They are macros so that static
 * analysis sees the result.
 */
#define fail(err, code, ...) fail_with(err, code, false, __VA_ARGS__)
#define fail_errno(err, code, ...) fail_with(err, code, true, __VA_ARGS__)
#define fail_nomem(err) fail(err, -ENOMEM, "out of memory")
#define fail_with(err, code, with_strerror, ...)                   \
	({                                                         \
		int code_ = (code);                                \
		error_set(err, code_, with_strerror, __VA_ARGS__); \
		code_ < 0 ? code_ : -EIO;                          \
	})

struct logger {
	perfaux_log_fn *fn;
	void *arg;
};

PRINTF(2, 3) void note(const struct logger *log, const char *fmt, ...);

/*
 * Copies a caller's size-prefixed options, or none, into our own version of the
 * struct. @least is its size in the first release, and so never changes. @name
 * is the struct's, for the error.
 */
int opts_copy(void *ours, size_t our_size, size_t least, const void *theirs,
	      const char *name, struct perfaux_error *err);

#endif
