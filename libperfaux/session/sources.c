// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "buffers/units.h"
#include "session/session.h"
#include "session/sources.h"
#include "slices/slice.h"

#define AMBIGUOUS "order alone does not place it, and "

/* Why the trace cannot date a sample, and what would help; NULL if it can. */
static const char *why_no_clock(const struct perfaux *pa,
				const struct cpu_unit *unit)
{
	if (!unit_traits(&unit->trace).timestamps || !pa->scope.has_time)
		return AMBIGUOUS
			"the trace has no timestamps: record with perf record -T, or with AUX samples";
	if (pa->scope.other_clock)
		return AMBIGUOUS
			"the samples are not on perf's clock: record without -k, or with AUX samples";
	if (!unit->virtual_time || !pa->source->env.time_conv.valid)
		return AMBIGUOUS
			"the trace has no timestamps on perf's clock: that takes FEAT_TRF (Armv8.4) and perf 6.3 or perfaux record; AUX samples need neither";
	return NULL;
}

int source_take_samples(const struct queued_source *queued,
			struct waiting *waiting, struct anchor **list)
{
	const struct trace_source *source = &queued->source;
	uint64_t slack = source->clock.valid ? FRAGMENT_SLACK_NS : 0;

	return waiting_take(waiting, !queued->per_cpu,
			    queued->per_cpu ? source->cpu : queued->buffer_tid,
			    source->until + min_u64(slack, ~source->until),
			    list);
}

static int note_sightings(struct queued_source *queued, struct waiting *waiting)
{
	struct trace_source *source = &queued->source;
	struct anchor *samples;
	int ret = source_take_samples(queued, waiting, &samples);

	if (ret)
		return ret;
	for (const struct anchor *a = samples; a && !ret; a = a->next) {
		if (a->time > source->since &&
		    !vec_push(&source->sightings,
			      (struct sighting){ a->time, a->tid }))
			ret = -ENOMEM;
	}
	waiting_return(waiting, samples);
	return ret;
}

/* For trace from a shared sink, to which @nr_cpus wrote. */
static void describe_sink(struct trace_source *source,
			  const struct fragment *fragment, size_t nr_cpus)
{
	const struct emptying *emptying = &fragment->emptying;
	bool is_publisher = source->cpu == fragment->cpu;

	source->shared_sink = !is_publisher || !emptying->only_run_since;
	if (!source->shared_sink)
		source->since =
			max_u64(source->since, emptying->only_run_since);
	source->ends_at_pause = fragment->ends_at_pause &&
				(is_publisher || !fragment->per_cpu);
	if (!fragment->per_cpu) {
		source->sure_since = fragment->thread_started_at;
		return;
	}
	source->sure_since =
		emptying_sure_since(emptying, nr_cpus, is_publisher);
	if (!is_publisher)
		source->sure_until = emptying->others_until;
}

static void describe(struct queued_source *queued,
		     const struct fragment *fragment,
		     const struct cpu_unit *unit, size_t nr_cpus,
		     const struct perfaux *pa)
{
	struct trace_source *source = &queued->source;

	queued->per_cpu = fragment->per_cpu;
	queued->buffer_tid = fragment->buffer_tid;
	source->unit = unit->trace;
	source->trace.unit = &source->unit;
	source->cpu = fragment->traits.interleaved ? unit->cpu : fragment->cpu;
	source->no_clock = why_no_clock(pa, unit);
	if (!source->no_clock)
		source->clock = pa->source->env.time_conv;
	source->since = fragment->since;
	source->until = source->sure_until = fragment->until;
	source->pid = fragment->pid;
	source->tid = fragment->tid;
	source->cpu_wide = pa->tasks.cpu_wide;
	source->shared = (source->cpu_wide || fragment->per_cpu) &&
			 !fragment->one_task;
	if (fragment->traits.interleaved)
		describe_sink(source, fragment, nr_cpus);
	source->lost_start = fragment->traits.lost_start;
	source->lost_end = fragment->traits.lost_end;
	source->may_restart = source->shared_sink || pa->scope.has_pauses ||
			      fragment->joined;
	source->misses_mappings = scope_misses_mappings(&pa->scope) ||
				  pa->scope.lost_at > source->since;
	source->untimed = !pa->scope.has_time;
	source->only_samples_wanted = !pa->elements &&
				      !(pa->opts.flags & PERFAUX_F_ALL_TRACE);
	source->kernel = space_get(pa->tasks.kernel);
}

/* For a unit that names no tasks. Returns 0 or -ENOMEM. */
static int find_tenures(struct queued_source *queued, const struct scope *scope)
{
	struct trace_source *source = &queued->source;
	struct tenures *tenures = &source->tenures;

	if (queued->per_cpu &&
	    scope_copy_tenures(scope, source->cpu, source->since + 1,
			       source->until, SIZE_MAX, tenures))
		return -ENOMEM;
	if (!tenures->list.len && !queued->per_cpu)
		return vec_push(&tenures->list,
				only_tenure(source->pid, source->tid)) ?
			       0 :
			       -ENOMEM;
	return 0;
}

/* Takes over the vectors of the part at @index, unless it fails at once. */
static int add_source(struct source_queue *queue, struct fragment_parts *split,
		      size_t index, const struct fragment *fragment,
		      struct perfaux *pa, struct waiting *waiting)
{
	struct queued_source *queued = calloc(1, sizeof(*queued));
	struct unit_bytes *part = &split->parts[index];
	struct slice slice = { 0 };
	struct trace_source *source;

	if (!queued)
		return -ENOMEM;
	source = &queued->source;
	*(queue->first ? &queue->last->next : &queue->first) = queued;
	queue->last = queued;
	source->trace = *part;
	*part = (struct unit_bytes){ 0 };
	describe(queued, fragment, split->units[index], split->nr_writers, pa);
	while (slice_next(source, &slice))
		queue->nr_slices++;

	source->roster = roster_freeze(&pa->tasks);
	if (!source->roster)
		return -ENOMEM;
	if (unit_traits(&source->unit).marks_restarts &&
	    find_tenures(queued, &pa->scope))
		return -ENOMEM;
	if (pa->scope.notes_absences && fragment->per_cpu &&
	    scope_take_absences(&pa->scope, source, &queued->absences))
		return -ENOMEM;
	if (source->only_samples_wanted && source->shared &&
	    source->clock.valid && !source->tenures.list.len)
		return note_sightings(queued, waiting);
	return 0;
}

int source_queue_add(struct source_queue *queue, struct fragment *fragment,
		     struct perfaux *pa, struct waiting *waiting)
{
	struct fragment_parts split;
	int ret = fragment_split(fragment, &pa->source->env, &split,
				 &pa->dropped);

	for (size_t i = 0; i < split.count; i++) {
		struct unit_bytes *part = &split.parts[i];

		if (!ret && part->bytes.len)
			ret = add_source(queue, &split, i, fragment, pa,
					 waiting);
		vec_free(&part->bytes);
		vec_free(&part->breaks);
	}
	return ret;
}

void source_queue_pop(struct source_queue *queue)
{
	struct queued_source *queued = queue->first;
	struct trace_source *source = &queued->source;

	queue->first = queued->next;
	if (!queue->first)
		queue->last = NULL;
	vec_free(&source->trace.bytes);
	vec_free(&source->trace.breaks);
	vec_free(&source->sightings);
	vec_free(&source->tenures.list);
	roster_put(source->roster);
	space_put(source->kernel);
	vec_free(&queued->absences.list);
	free(queued);
}
