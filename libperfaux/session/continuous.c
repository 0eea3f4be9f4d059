// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "session/session.h"
#include "session/sources.h"
#include "window/order.h"

#define READ_AHEAD 64 /* slices */
#define TASKS_PER_THREAD 3

struct slice_task {
	struct task task;
	struct queued_source *queued;
	struct slice slice;
	bool name_spaces, pooled;
	struct decoded decoded;
};

struct continuous {
	struct perfaux *pa;
	struct fragments *fragments;
	struct waiting waiting;
	struct source_queue sources;
	struct queued_source
		*to_slice; /* the first with slices that have no task */
	struct slice last_sliced; /* of that one */

	/* A ring. The tasks before .nr_started are the pool's, or else chained. */
	struct slice_task *tasks;
	size_t oldest, nr_started, nr_tasks;
	struct decoders *chain_decoders;

	struct cpu_trace cutter;
	bool cutting; /* the first source */
	bool source_done; /* all its slices have been decoded */
	bool source_ended; /* and the caller has heard so */
	struct interrupts interrupts;
	struct decoded scratch;
};

struct continuous *continuous_new(struct perfaux *pa)
{
	struct continuous *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->pa = pa;
	c->nr_tasks = pa->opts.threads < 2 ?
			      1 :
			      min_u64(TASKS_PER_THREAD * pa->opts.threads,
				      MAX_STARTED_SLICES);
	c->tasks = calloc(c->nr_tasks, sizeof(*c->tasks));
	c->fragments = fragments_new(&pa->source->env, &pa->dropped);
	c->chain_decoders = decoders_new(&pa->opts);
	if (c->tasks && c->fragments && c->chain_decoders)
		return c;
	continuous_free(c);
	return NULL;
}

void continuous_free(struct continuous *c)
{
	if (!c)
		return;
	for (size_t i = 0; c->tasks && i < c->nr_tasks; i++) {
		task_clear(&c->tasks[i].task);
		decoded_free(&c->tasks[i].decoded);
	}
	while (c->sources.first)
		source_queue_pop(&c->sources);
	free(c->tasks);
	fragments_free(c->fragments);
	decoders_free(c->chain_decoders);
	waiting_free(&c->waiting);
	cpu_trace_free(&c->cutter);
	vec_free(&c->interrupts.list);
	decoded_free(&c->scratch);
	free(c);
}

int continuous_update(struct continuous *c, const struct record *record,
		      struct perfaux_error *err)
{
	return fragments_update(c->fragments, record, err);
}

void continuous_wait(struct continuous *c, struct anchor *anchor)
{
	waiting_add(&c->waiting, anchor);
}

struct anchor *continuous_give_up(struct continuous *c,
				  const struct anchor *oldest)
{
	return waiting_pop(&c->waiting, oldest);
}

static int decode_task(struct slice_task *t, struct decoders *decoders,
		       struct perfaux_error *err)
{
	return slice_decode(decoders, &t->queued->source, &t->slice,
			    t->name_spaces, &t->decoded, err);
}

static int run_task(struct task *task, struct worker *worker,
		    struct perfaux_error *err)
{
	return decode_task(container_of(task, struct slice_task, task),
			   worker->decoders, err);
}

/* Gives each free task a slice. */
static int start_tasks(struct continuous *c, struct perfaux_error *err)
{
	struct perfaux *pa = c->pa;

	while (c->to_slice && c->nr_started < c->nr_tasks) {
		struct slice_task *t =
			&c->tasks[(c->oldest + c->nr_started) % c->nr_tasks];

		if (c->nr_tasks > 1 && !session_pool(pa))
			return fail_nomem(err);
		slice_next(&c->to_slice->source, &c->last_sliced);
		t->task.run = run_task;
		t->queued = c->to_slice;
		t->slice = c->last_sliced;
		t->name_spaces = !pa->elements;
		t->pooled = c->nr_tasks > 1 && t->slice.link == SLICE_ALONE;
		if (t->pooled)
			pool_add(pa->pool, &t->task);
		c->nr_started++;
		if (t->slice.end == t->queued->source.trace.bytes.len) {
			c->to_slice = c->to_slice->next;
			c->last_sliced = (struct slice){ 0 };
		}
	}
	return 0;
}

/* Returns 1 if there was a fragment. */
static int queue_fragment(struct continuous *c, enum input_state input,
			  struct perfaux_error *err)
{
	struct queued_source *last = c->sources.last;
	struct fragment fragment;
	int ret = fragments_next(c->fragments, input, &fragment);

	if (ret > 0 &&
	    source_queue_add(&c->sources, &fragment, c->pa, &c->waiting))
		ret = -ENOMEM;
	if (!c->to_slice)
		c->to_slice = last ? last->next : c->sources.first;
	return ret < 0 ? fail_nomem(err) : ret;
}

static int start_cutting(struct continuous *c, struct queued_source *queued,
			 struct perfaux_error *err)
{
	const struct trace_source *source = &queued->source;
	struct cpu_trace *cutter = &c->cutter;
	int ret;

	c->cutting = true;
	cutter->source = source;
	cutter->one_space_each = c->pa->opts.flags & PERFAUX_F_ALL_TRACE;
	cutter->absences = &queued->absences;
	cpu_trace_start(cutter);
	if (source_take_samples(queued, &c->waiting, &cutter->waiting))
		return fail_nomem(err);
	if (source->clock.valid || !cutter->waiting)
		return 0;
	c->interrupts.wanted = exceptions_to_match(cutter->waiting);
	ret = source_list_interrupts(c->pa->worker.decoders, source,
				     &c->interrupts, &c->scratch, err);
	if (ret)
		return ret;
	cutter->by_order =
		!pauses_can_be_counted(cutter->waiting, source, &c->interrupts);
	return match_by_order(cutter->waiting, source, &c->interrupts) ?
		       fail_nomem(err) :
		       0;
}

static int cut_slice(struct continuous *c, const struct slice_task *t,
		     struct continuous_result *result,
		     struct perfaux_error *err)
{
	const struct decoded *decoded = &t->decoded;
	size_t count = decoded->elements.len - decoded->first;
	int ret;

	/* Trace that gives nothing leaves its samples to wait for other trace. */
	if (c->pa->elements || !count)
		return 0;
	if (!c->cutting && (ret = start_cutting(c, t->queued, err)))
		return ret;
	if (cpu_trace_add(&c->cutter, decoded->elements.at + decoded->first,
			  count))
		return fail_nomem(err);
	result->cuts = c->cutter.cuts.at;
	result->nr_cuts = c->cutter.cuts.len;
	return 0;
}

static int finish_oldest_task(struct continuous *c,
			      struct continuous_result *result,
			      struct perfaux_error *err)
{
	struct slice_task *t = &c->tasks[c->oldest];
	struct perfaux *pa = c->pa;
	int ret;

	if (t->pooled)
		ret = pool_wait(pa->pool, &t->task, &pa->worker, err);
	else
		ret = decode_task(t,
				  t->slice.link == SLICE_ALONE ?
					  pa->worker.decoders :
					  c->chain_decoders,
				  err);
	c->oldest = (c->oldest + 1) % c->nr_tasks;
	c->nr_started--;
	c->sources.nr_slices--;
	c->source_done = t->slice.end == t->queued->source.trace.bytes.len;
	result->source = &t->queued->source;
	result->decoded = &t->decoded;
	return ret ?: cut_slice(c, t, result, err);
}

static int end_source(struct continuous *c, struct continuous_result *result,
		      struct perfaux_error *err)
{
	c->source_done = false;
	c->source_ended = true;
	result->source = &c->sources.first->source;
	if (!c->cutting)
		return 0;
	c->cutting = false;
	if (cpu_trace_finish(&c->cutter))
		return fail_nomem(err);
	waiting_return(&c->waiting, c->cutter.waiting);
	result->cuts = c->cutter.cuts.at;
	result->nr_cuts = c->cutter.cuts.len;
	return 0;
}

int continuous_step(struct continuous *c, enum input_state input, bool hurry,
		    struct continuous_result *result, struct perfaux_error *err)
{
	int ret = 0;

	*result = (struct continuous_result){ .cutter = &c->cutter };
	if (c->source_ended)
		source_queue_pop(&c->sources);
	c->source_ended = false;
	if (c->source_done)
		return end_source(c, result, err) ?: 1;

	if (c->sources.nr_slices < READ_AHEAD)
		ret = queue_fragment(c, input, err);
	if (ret < 0)
		return ret;
	if (start_tasks(c, err))
		return -ENOMEM;
	if (ret)
		return 1;
	if (c->nr_started && (hurry || input != INPUT_FLOWING ||
			      c->sources.nr_slices >= READ_AHEAD))
		return finish_oldest_task(c, result, err) ?: 1;
	if (input == INPUT_ENDED)
		fragments_note_losses(c->fragments, &c->pa->log);
	return 0;
}
