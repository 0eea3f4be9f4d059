// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "buffers/sinks.h"

/* A tracer is on within so long of the record of its start, unless it waits for a copy. */
#define START_NS 1000000
/* Another recorder may stop a CPU's samples so long after its tracer. */
#define STOP_NS 1000000
#define COPY_NS_PER_BYTE 4

/*
 * A hold: a time throughout which some CPU is known to have held the sink. Nothing is
 * dropped within one, and no stall begins.
 */
struct hold {
	uint64_t since;
	bool running; /* it did not begin in a stall either */
};

struct sink {
	struct hold hold; /* the latest */
	uint64_t held_until;
	struct starts starts;
	uint64_t emptied_at, sure_since;
	uint32_t emptied_by;
	bool left_idle; /* that was a stop, with no other CPU on its way in */
	/*
	 * The first start after such a stop, or of all. Another at about that time may overtake
	 * it and leave at once. So many of those have no sample to show that they did not.
	 */
	uint64_t first_start;
	size_t nr_silent;
};

/* A CPU, and its tracer's latest stay in the sink. */
struct holder {
	/* The last of each, or 0. */
	uint64_t started_at, sampled_at, published_at;
	uint64_t copied_after; /* the copy that it last published began after this */
	uint64_t start_before; /* on any CPU of the sink, before .started_at */
	struct hold hold; /* as of .sampled_at */
	bool silent; /* it is one of its sink's .nr_silent */
	bool throttled; /* so it is off, though one more sample comes */
	/* The kernel has disabled this thread's tracer, and its samples may go on. */
	bool disabled;
	uint32_t disabled_tid;
	/* Since .published_at: */
	uint64_t paused_at; /* the time of the sample whose pause that was, or 0 */
	unsigned int nr_starts; /* no more than 2 are counted */
};

/* One record, with the CPU and the sink that it is of. */
struct step {
	struct sinks *sinks;
	struct holder *holder;
	struct sink *sink;
	bool sink_known; /* else its CPUs may be on different ones */
	uint32_t cpu, tid;
	uint64_t time;
};

/* The last start that may have been in this sink, on any CPU but @cpu; or 0. */
static uint64_t last_start(const struct step *step, uint32_t cpu)
{
	const struct starts *own = &step->sink->starts,
			    *unplaced = &step->sinks->unplaced;

	return max_u64(own->cpu == cpu ? own->other : own->last,
		       unplaced->cpu == cpu ? unplaced->other : unplaced->last);
}

static bool is_of_disabled(const struct step *step)
{
	const struct holder *holder = step->holder;

	return holder->disabled &&
	       (step->sinks->cpu_wide || holder->disabled_tid == step->tid);
}

static void on_start(const struct step *step)
{
	struct sinks *sinks = step->sinks;
	struct holder *holder = step->holder;
	struct sink *sink = step->sink;
	struct starts *starts = step->sink_known ? &sink->starts :
						   &sinks->unplaced;

	/* Another recorder may take samples before it starts the tracer. */
	if (!holder->started_at && holder->sampled_at)
		sinks->unsure_until = step->time;
	holder->started_at = step->time;
	holder->start_before = last_start(step, PERFAUX_NONE);
	holder->throttled = false;
	holder->disabled &= !is_of_disabled(step);
	holder->nr_starts += holder->nr_starts < 2;

	sink->first_start = sink->first_start ?: step->time;
	holder->silent = step->sink_known &&
			 (sink->left_idle || !sink->emptied_at) &&
			 step->time - sink->first_start <= START_NS;
	sink->nr_silent += holder->silent;
	if (step->cpu != starts->cpu)
		starts->other = starts->last;
	starts->cpu = step->cpu;
	starts->last = step->time;
}

/* The CPU is seen to be on. */
static void break_silence(const struct step *step)
{
	if (step->holder->silent &&
	    step->holder->started_at >= step->sink->emptied_at &&
	    step->sink->nr_silent)
		step->sink->nr_silent--;
	step->holder->silent = false;
}

/* The hold that the CPU is a part of, now that it is seen to be still on. */
static struct hold extend_hold(const struct step *step)
{
	const struct holder *holder = step->holder;
	const struct sink *sink = step->sink;
	uint64_t on_at = holder->sampled_at;
	struct hold hold = holder->hold;

	if (on_at <= holder->started_at) {
		on_at = min_u64(step->time, holder->started_at + START_NS);
		hold.since = on_at;
		/* The first to start finds the sink disabled, and so starts it. */
		hold.running = !holder->start_before ||
			       (sink->left_idle &&
				holder->start_before < sink->emptied_at);
	}
	if (step->sink_known && on_at <= sink->held_until) {
		hold.since = min_u64(hold.since, sink->hold.since);
		hold.running |= sink->hold.running;
	}
	return hold;
}

static void on_sample(const struct step *step, bool pauses)
{
	struct holder *holder = step->holder;
	struct sink *sink = step->sink;
	uint64_t last_seen = max_u64(holder->started_at, holder->sampled_at);
	bool published = pauses && last_seen < holder->published_at;

	if (is_of_disabled(step)) {
		sink->sure_since = step->time + 1;
		return;
	}
	/* Its interrupt may have come before the sink was started again. */
	if (published || (last_seen < sink->emptied_at &&
			  step->time - sink->emptied_at < FRAGMENT_SLACK_NS))
		sink->sure_since = step->time + 1;
	/* Before that time it can still leave ahead of the first to start. */
	if (step->time - sink->first_start > START_NS)
		break_silence(step);
	holder->hold = extend_hold(step);
	holder->sampled_at = step->time;
	if (published) {
		holder->paused_at = step->time;
		holder->hold.running = true;
		sink->left_idle = false;
		sink->nr_silent = 0;
	}
	if (holder->started_at && !holder->throttled) {
		sink->hold = holder->hold;
		sink->held_until = step->time;
	}
}

/*
 * A tracer that has only paused since it last emptied the sink finds just that run there.
 * So does one that has stopped and started once, unless it left some trace behind: it may
 * have run on after a pause, and then stopped while another CPU held the sink.
 */
static uint64_t only_run_since(const struct step *step, uint64_t other_start)
{
	const struct holder *holder = step->holder;

	if (!holder->nr_starts)
		return max_u64(holder->published_at, holder->paused_at);
	if (holder->nr_starts > 1 ||
	    (step->sinks->has_pauses && holder->published_at &&
	     other_start + START_NS >= holder->copied_after &&
	     step->sink->emptied_by == step->cpu))
		return 0;
	return holder->started_at;
}

static uint64_t before(uint64_t time, uint64_t ns)
{
	return time - min_u64(time, ns);
}

static void on_emptying(const struct step *step, const struct record_aux *aux,
			struct emptying *out)
{
	const struct sinks *sinks = step->sinks;
	struct holder *holder = step->holder;
	struct sink *sink = step->sink;
	struct hold hold = extend_hold(step);
	uint64_t other_start = last_start(step, step->cpu);
	/* The sink was stopped no earlier. */
	uint64_t stopped_at = max_u64(
		max_u64(holder->started_at, holder->sampled_at),
		before(step->time, EMPTYING_NS + aux->size * COPY_NS_PER_BYTE));
	bool joined = other_start && other_start + START_NS >= stopped_at;
	uint64_t sure_since = sink->sure_since;

	break_silence(step);
	/* What was emptied long after this CPU came on must have been another sink. */
	if (!step->sink_known && holder->nr_starts)
		sure_since =
			min_u64(sure_since, holder->started_at + EMPTYING_NS);
	*out = (struct emptying){
		.sure_since = max_u64(max_u64(hold.since, sure_since),
				      sinks->unsure_until),
		.others_until = min_u64(before(step->time, STOP_NS),
					joined ? stopped_at : UINT64_MAX),
		/* Only its recorder stops a CPU-wide tracer, and starts none meanwhile. */
		.may_have_stalled = sinks->has_pauses && !sinks->cpu_wide &&
				    (!hold.running || sink->nr_silent),
		.other_started_at = other_start,
		.started_at = holder->started_at,
	};
	/* A copy of a ring may join these bytes to older ones. */
	if (holder->started_at && !(aux->flags & PERF_AUX_FLAG_OVERWRITE))
		out->only_run_since = only_run_since(step, other_start);

	sink->emptied_at = sink->sure_since = holder->published_at = step->time;
	sink->emptied_by = step->cpu;
	sink->left_idle = !joined;
	sink->first_start = sink->nr_silent = 0;
	holder->copied_after = stopped_at;
	holder->nr_starts = 0;
}

static bool matters(const struct env *env, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_AUX:
		return env->format->aux_traits(record->aux.flags).interleaved;
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_THROTTLE:
		return true;
	default:
		return record_may_start_tracer(record);
	}
}

int sinks_update(struct sinks *sinks, const struct record *record,
		 struct emptying *out)
{
	struct step step = { sinks, .cpu = record->cpu, .tid = record->tid,
			     .time = record->time };
	const struct cpu_unit *unit;

	if (record->type == PERF_RECORD_LOST)
		sinks->unsure_until = record->time + START_NS;
	if (record->cpu == PERFAUX_NONE || !matters(sinks->env, record))
		return 0;
	unit = env_unit(sinks->env, record->cpu);
	if (!unit)
		return 0;
	step.sink_known = unit->sink;
	step.sink = table_need(&sinks->sinks, unit->sink, sizeof(*step.sink));
	step.holder =
		table_need(&sinks->holders, record->cpu, sizeof(*step.holder));
	if (!step.sink || !step.holder)
		return -ENOMEM;

	switch (record->type) {
	case PERF_RECORD_AUX:
		if (record->aux.size)
			on_emptying(&step, &record->aux, out);
		if (record->aux.flags & PERF_AUX_FLAG_TRUNCATED) {
			step.holder->disabled = true;
			step.holder->disabled_tid = record->tid;
		}
		break;
	case PERF_RECORD_SAMPLE:
		on_sample(&step,
			  record->event && record->event->attr.aux_pause);
		break;
	case PERF_RECORD_THROTTLE:
		step.holder->throttled = true;
		break;
	case PERF_RECORD_ITRACE_START:
		on_start(&step);
		break;
	default:
		/* A start that has no record of its own, or any number of them. */
		on_start(&step);
		step.holder->nr_starts = 2;
	}
	return 0;
}

void sinks_free(struct sinks *sinks)
{
	table_free_with_values(&sinks->sinks);
	table_free_with_values(&sinks->holders);
}

/*
 * The pause that ends a stall finds no other CPU on. So it begins before the last start of
 * any other that has trace in the bytes, and with nothing to copy its sample soon follows.
 * If that other is the publisher, what it lost itself is from before that start.
 */
uint64_t emptying_sure_since(const struct emptying *emptying, size_t nr_cpus,
			     bool of_publisher)
{
	const uint64_t soon = START_NS + FRAGMENT_SLACK_NS;

	if (!emptying->may_have_stalled)
		return emptying->sure_since;
	if (nr_cpus < 2)
		return UINT64_MAX;
	return max_u64(max_u64(emptying->sure_since,
			       emptying->other_started_at + soon),
		       emptying->started_at + (of_publisher ? 0 : soon));
}
