/* SPDX-License-Identifier: GPL-2.0 */
#ifndef INCLUDE__UTIL_PERF_CS_ETM_HISTORY_H__
#define INCLUDE__UTIL_PERF_CS_ETM_HISTORY_H__

#include <linux/compiler.h>

#include "debug.h"

struct cs_etm_history;
struct itrace_synth_opts;
struct perf_sample;
struct perf_session;

#ifdef HAVE_LIBPERFAUX_SUPPORT
struct cs_etm_history *cs_etm_history__new(struct perf_session *session,
					   const struct itrace_synth_opts *opts);
int cs_etm_history__add(struct cs_etm_history *history, struct perf_sample *sample);
void cs_etm_history__delete(struct cs_etm_history *history);
#else
static inline struct cs_etm_history *
cs_etm_history__new(struct perf_session *session __maybe_unused,
		    const struct itrace_synth_opts *opts __maybe_unused)
{
	pr_warning("CS ETM Trace: samples get no history, please recompile with LIBPERFAUX=1\n");
	return NULL;
}

static inline int cs_etm_history__add(struct cs_etm_history *history __maybe_unused,
				      struct perf_sample *sample __maybe_unused)
{
	return 0;
}

static inline void cs_etm_history__delete(struct cs_etm_history *history __maybe_unused)
{
}
#endif

#endif
