// SPDX-License-Identifier: GPL-2.0
/*
 * Call chains and branch stacks from CoreSight trace, for existing samples.
 *
 * libperfaux reads the same file alongside the session. Both deliver samples
 * in time order, but may differ on ties, so those that the library delivers
 * early wait on a list.
 */

#include <errno.h>
#include <stdlib.h>
#include <linux/err.h>
#include <linux/list.h>
#include <linux/zalloc.h>
#include <perfaux.h>

#include "auxtrace.h"
#include "branch.h"
#include "build-id.h"
#include "cs-etm-history.h"
#include "data.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "sample.h"
#include "session.h"
#include "symbol_conf.h"

#define MAX_WAITING 1024

struct history_entry {
	struct list_head node;
	u64 sample_type, time, ip;
	u32 cpu, tid;
	struct ip_callchain *callchain;
	struct branch_stack *branch_stack;
};

struct cs_etm_history {
	struct perfaux *reader;
	struct list_head waiting;
	unsigned int nr_waiting;
	/* What the sample that is being delivered points into */
	struct history_entry *current;
};

static void history_entry__delete(struct history_entry *entry)
{
	if (!entry)
		return;

	free(entry->callchain);
	free(entry->branch_stack);
	free(entry);
}

static struct ip_callchain *copy_callchain(const struct perfaux_sample *from)
{
	/* Each address may need a context marker */
	struct ip_callchain *chain = zalloc(struct_size(chain, ips, 2 * from->nr_callchain));
	u64 context = 0;

	for (size_t i = 0; chain && i < from->nr_callchain; i++) {
		u64 ip = from->callchain[i];
		u64 next = ip >> 63 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (next != context)
			chain->ips[chain->nr++] = next;
		chain->ips[chain->nr++] = ip;
		context = next;
	}

	return chain;
}

static struct branch_stack *copy_branch_stack(const struct perfaux_sample *from)
{
	struct branch_stack *stack = zalloc(struct_size(stack, entries, from->nr_branches));

	if (!stack)
		return NULL;

	stack->nr = from->nr_branches;
	stack->hw_idx = -1ULL;
	for (size_t i = 0; i < from->nr_branches; i++) {
		stack->entries[i].from = from->branches[i].from;
		stack->entries[i].to = from->branches[i].to;
		stack->entries[i].flags.value = from->branches[i].perf_flags;
	}

	return stack;
}

/* Returns the library's next sample, NULL at the end, or an error pointer. */
static struct history_entry *read_entry(struct cs_etm_history *history)
{
	const struct perfaux_sample *from;
	struct history_entry *entry;
	struct perfaux_error err;
	int ret = perfaux_next(history->reader, &from, &err);

	if (ret < 0)
		pr_err("CS ETM Trace: %s\n", err.message);
	if (ret <= 0)
		return ERR_PTR(ret);

	entry = zalloc(sizeof(*entry));
	if (!entry)
		return ERR_PTR(-ENOMEM);

	entry->sample_type = from->sample_type;
	entry->time = from->time;
	entry->ip = from->ip;
	entry->cpu = from->cpu;
	entry->tid = from->tid;

	if (from->flags & PERFAUX_SAMPLE_F_TRACED_CALLCHAIN) {
		entry->callchain = copy_callchain(from);
		if (!entry->callchain)
			goto err_nomem;
	}
	if (from->flags & PERFAUX_SAMPLE_F_TRACED_BRANCHES) {
		entry->branch_stack = copy_branch_stack(from);
		if (!entry->branch_stack)
			goto err_nomem;
	}

	return entry;

err_nomem:
	history_entry__delete(entry);
	return ERR_PTR(-ENOMEM);
}

static bool entry_matches(const struct history_entry *entry, const struct perf_sample *sample)
{
	u64 type = entry->sample_type;

	return (!(type & PERF_SAMPLE_TIME) || entry->time == sample->time) &&
	       (!(type & PERF_SAMPLE_CPU) || entry->cpu == sample->cpu) &&
	       (!(type & PERF_SAMPLE_TID) || entry->tid == sample->tid) &&
	       (!(type & PERF_SAMPLE_IP) || entry->ip == sample->ip);
}

static struct history_entry *find_entry(struct cs_etm_history *history,
					const struct perf_sample *sample)
{
	struct history_entry *entry;

	list_for_each_entry(entry, &history->waiting, node) {
		if (entry_matches(entry, sample)) {
			list_del(&entry->node);
			history->nr_waiting--;
			return entry;
		}
	}

	while (history->nr_waiting < MAX_WAITING) {
		entry = read_entry(history);
		if (IS_ERR_OR_NULL(entry) || entry_matches(entry, sample))
			return entry;

		list_add_tail(&entry->node, &history->waiting);
		history->nr_waiting++;
	}

	pr_warning_once("CS ETM Trace: samples are too far out of order to get their history\n");
	return NULL;
}

int cs_etm_history__add(struct cs_etm_history *history, struct perf_sample *sample)
{
	struct history_entry *entry = find_entry(history, sample);

	if (IS_ERR_OR_NULL(entry))
		return PTR_ERR(entry);

	history_entry__delete(history->current);
	history->current = entry;

	if (!sample->callchain)
		sample->callchain = entry->callchain;
	if (!sample->branch_stack)
		sample->branch_stack = entry->branch_stack;

	return 0;
}

static void log_message(void *arg __maybe_unused, const char *message)
{
	pr_warning("CS ETM Trace: %s\n", message);
}

/* Returns NULL if the session has to do without history, or an error pointer. */
struct cs_etm_history *cs_etm_history__new(struct perf_session *session,
					   const struct itrace_synth_opts *opts)
{
	struct perfaux_opts reader_opts = {
		.size = sizeof(reader_opts),
		.flags = (opts->add_callchain ? 0 : PERFAUX_F_NO_CALLCHAIN) |
			 (opts->add_last_branch ? 0 : PERFAUX_F_NO_BRANCHES),
		.max_callchain = opts->callchain_sz,
		.max_branches = opts->last_branch_sz,
		.symfs = *symbol_conf.symfs ? symbol_conf.symfs : NULL,
		.buildid_dir = buildid_dir,
		.log = log_message,
	};
	u64 added = (opts->add_callchain ? PERF_SAMPLE_CALLCHAIN : 0) |
		    (opts->add_last_branch ? PERF_SAMPLE_BRANCH_STACK : 0);
	struct cs_etm_history *history;
	struct perfaux_error err;
	struct evsel *evsel;

	if (perf_data__is_pipe(session->data)) {
		pr_warning("CS ETM Trace: samples in pipe mode get no history\n");
		return NULL;
	}

	history = zalloc(sizeof(*history));
	if (!history)
		return ERR_PTR(-ENOMEM);

	INIT_LIST_HEAD(&history->waiting);
	history->reader = perfaux_open(session->data->path, &reader_opts, &err);
	if (!history->reader) {
		pr_err("CS ETM Trace: %s\n", err.message);
		free(history);
		return ERR_PTR(err.code);
	}

	evlist__for_each_entry(session->evlist, evsel)
		evsel->synth_sample_type |= added & ~evsel->core.attr.sample_type;

	return history;
}

void cs_etm_history__delete(struct cs_etm_history *history)
{
	struct history_entry *entry, *next;
	const struct perfaux_loss *loss;

	if (!history)
		return;

	for (size_t i = 0; (loss = perfaux_loss(history->reader, i)); i++) {
		if (!loss->without_history || loss->status == PERFAUX_NOT_DECODED)
			continue;
		pr_warning("CS ETM Trace: %llu samples have no history: %s%s%s\n",
			   (unsigned long long)loss->without_history,
			   perfaux_status_text(loss->status),
			   loss->detail ? ": " : "", loss->detail ?: "");
	}

	list_for_each_entry_safe(entry, next, &history->waiting, node)
		history_entry__delete(entry);
	history_entry__delete(history->current);
	perfaux_close(history->reader, NULL);
	free(history);
}
