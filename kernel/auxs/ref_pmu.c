// SPDX-License-Identifier: GPL-2.0
/*
 * A software AUX PMU: the smallest complete user of the AUX sampling helper.
 *
 * Its "trace" is a stream of 8-byte words, about one every period_ns while the
 * source is on. Byte 0 of a word is 'S' where the source was turned on, 'E'
 * where it was turned off and 'D' in between. Bytes 1 to 7 hold the word's
 * position in the stream, seven bits each, low bits first, with bit 7 set. No
 * byte is zero, so a test can tell fill from data, and spot a lost or repeated
 * word.
 *
 * To write a real driver, replace the ref_hw_*() functions and the timer.
 */
#include <linux/auxs_pmu.h>
#include <linux/hrtimer.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#define REF_WORD_SIZE		8
#define REF_DEFAULT_PERIOD_NS	128
#define REF_MIN_PERIOD_NS	64
#define REF_IRQ_PERIOD_NS	NSEC_PER_MSEC
/* Bounds the time spent catching up, which may be spent in an NMI. */
#define REF_MAX_BURST		(REF_IRQ_PERIOD_NS / REF_MIN_PERIOD_NS)

struct ref_buffer {
	void **pages;
	unsigned long size;
	bool overwrite;
};

struct ref_cpu {
	struct auxs_pmu ap;
	struct hrtimer timer;		/* stands in for the sink's interrupt */
	struct ref_buffer *buf;
	unsigned long written;		/* since the handle was begun */
	unsigned long head;		/* the sink's write pointer */
	u64 time;			/* when the last word was written */
	bool source_on;
};

static DEFINE_PER_CPU(struct ref_cpu, ref_cpu);

static struct ref_cpu *to_ref_cpu(struct auxs *auxs)
{
	return container_of(auxs, struct ref_cpu, ap.auxs);
}

static void ref_hw_write(struct ref_cpu *ref, u8 type)
{
	unsigned long offset = ref->head & (ref->buf->size - 1);
	u8 *word = ref->buf->pages[offset >> PAGE_SHIFT] + offset_in_page(offset);
	unsigned long position = ref->head / REF_WORD_SIZE;

	if (!ref->buf->overwrite &&
	    ref->written + REF_WORD_SIZE > ref->ap.handle.size) {
		perf_aux_output_flag(&ref->ap.handle, PERF_AUX_FLAG_TRUNCATED);
		return;
	}

	word[0] = type;
	for (int i = 1; i < REF_WORD_SIZE; i++, position >>= 7)
		word[i] = 0x80 | position;

	ref->head += REF_WORD_SIZE;
	ref->written += REF_WORD_SIZE;
}

/* Write the words that hardware would have written by now. */
static void ref_hw_catch_up(struct ref_cpu *ref)
{
	u32 period = ref->ap.auxs.event->attr.config ?: REF_DEFAULT_PERIOD_NS;
	s64 elapsed = local_clock() - ref->time;
	u64 words;

	if (!ref->source_on || elapsed < period)
		return;

	words = min_t(u64, div_u64(elapsed, period), REF_MAX_BURST);
	while (words--)
		ref_hw_write(ref, 'D');

	/* Writing is not traced, or a slow CPU would never catch up. */
	ref->time = local_clock();
}

static void ref_hw_set_source(struct ref_cpu *ref, bool on)
{
	if (ref->source_on == on)
		return;

	ref_hw_catch_up(ref);
	ref_hw_write(ref, on ? 'S' : 'E');
	ref->time = local_clock();
	ref->source_on = on;
}

static int ref_begin(struct ref_cpu *ref)
{
	ref->buf = perf_aux_output_begin(&ref->ap.handle, ref->ap.auxs.event);
	if (!ref->buf)
		return -ENOSPC;

	ref->head = ref->ap.handle.head;
	ref->written = 0;
	return 0;
}

static void ref_end(struct ref_cpu *ref)
{
	/* Pairs with user space's barrier after it has read aux_head. */
	smp_wmb();
	ref->ap.handle.head = ref->head;
	perf_aux_output_end(&ref->ap.handle, min(ref->written, ref->buf->size));
	ref->buf = NULL;
}

static int ref_setup(struct auxs *auxs)
{
	struct ref_cpu *ref = to_ref_cpu(auxs);
	int ret = ref_begin(ref);

	if (ret)
		return ret;

	/* AUXS-05: user space is consuming a ring that is not overwritten. */
	if (ref->buf->overwrite)
		auxs->window.size = ref->buf->size;
	auxs_window_restart(&auxs->window, ref->head);
	return 0;
}

static int ref_resume(struct auxs *auxs)
{
	ref_hw_set_source(to_ref_cpu(auxs), true);
	return 0;
}

static int ref_pause(struct auxs *auxs)
{
	ref_hw_set_source(to_ref_cpu(auxs), false);
	return 0;
}

static int ref_collect(struct auxs *auxs)
{
	/* A real sink is drained and turned off here. */
	auxs_window_advance(&auxs->window, to_ref_cpu(auxs)->head - auxs->window.head);
	return 0;
}

static int ref_rearm(struct auxs *auxs)
{
	/* A real sink is turned on again here. */
	return 0;
}

static void ref_teardown(struct auxs *auxs, bool failed)
{
	struct ref_cpu *ref = to_ref_cpu(auxs);

	/* AUXS-11: the interrupt may have failed to begin a new handle. */
	if (!ref->buf)
		return;

	ref_hw_set_source(ref, false);
	if (failed)
		perf_aux_output_flag(&ref->ap.handle, PERF_AUX_FLAG_TRUNCATED);
	ref_end(ref);
}

static const struct auxs_ops ref_ops = {
	.setup		= ref_setup,
	.resume		= ref_resume,
	.pause		= ref_pause,
	.collect	= ref_collect,
	.rearm		= ref_rearm,
	.teardown	= ref_teardown,
};

static enum hrtimer_restart ref_interrupt(struct hrtimer *timer)
{
	struct ref_cpu *ref = container_of(timer, struct ref_cpu, timer);
	struct auxs *auxs = &ref->ap.auxs;

	/* AUXS-14: an NMI must not find the handle half replaced. */
	if (auxs_hold(auxs)) {
		ref_hw_catch_up(ref);
		if (!ref->buf->overwrite) {
			ref_end(ref);
			if (ref_begin(ref)) {
				ref->source_on = false;
				auxs_fail(auxs);
			}
		}
		auxs_release(auxs);
	}

	hrtimer_forward_now(timer, ns_to_ktime(REF_IRQ_PERIOD_NS));
	return HRTIMER_RESTART;
}

static int ref_event_init(struct perf_event *event)
{
	u64 period = event->attr.config;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;

	if (period && (period < REF_MIN_PERIOD_NS || period > U32_MAX))
		return -EINVAL;

	return 0;
}

/* The timer runs from add to del, because an NMI could not cancel it in stop. */
static int ref_event_add(struct perf_event *event, int flags)
{
	struct ref_cpu *ref = this_cpu_ptr(&ref_cpu);
	int ret = auxs_pmu_add(&ref->ap, event, flags);

	if (!ret)
		hrtimer_start(&ref->timer, ns_to_ktime(REF_IRQ_PERIOD_NS),
			      HRTIMER_MODE_REL_PINNED_HARD);
	return ret;
}

static void ref_event_del(struct perf_event *event, int flags)
{
	struct ref_cpu *ref = this_cpu_ptr(&ref_cpu);

	hrtimer_cancel(&ref->timer);
	auxs_pmu_stop(&ref->ap, event, 0);
}

static void ref_event_start(struct perf_event *event, int flags)
{
	auxs_pmu_start(this_cpu_ptr(&ref_cpu.ap), event, flags);
}

static void ref_event_stop(struct perf_event *event, int flags)
{
	auxs_pmu_stop(this_cpu_ptr(&ref_cpu.ap), event, flags);
}

static long ref_event_snapshot(struct perf_event *event,
			       struct perf_output_handle *out, unsigned long size)
{
	return auxs_pmu_snapshot(this_cpu_ptr(&ref_cpu.ap), event, out, size);
}

static void ref_event_read(struct perf_event *event)
{
}

static void *ref_setup_aux(struct perf_event *event, void **pages, int nr_pages,
			   bool overwrite)
{
	struct ref_buffer *buf = kzalloc_obj(*buf);

	if (!buf)
		return NULL;

	buf->pages = pages;
	buf->size = (unsigned long)nr_pages << PAGE_SHIFT;
	buf->overwrite = overwrite;
	return buf;
}

static void ref_free_aux(void *buf)
{
	kfree(buf);
}

PMU_FORMAT_ATTR(period_ns, "config:0-31");

static struct attribute *ref_format_attrs[] = {
	&format_attr_period_ns.attr,
	NULL,
};

static const struct attribute_group ref_format_group = {
	.name	= "format",
	.attrs	= ref_format_attrs,
};

static const struct attribute_group *ref_attr_groups[] = {
	&ref_format_group,
	NULL,
};

static struct pmu ref_pmu = {
	.module		= THIS_MODULE,
	.capabilities	= PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE |
			  PERF_PMU_CAP_AUX_PAUSE,
	/* Lets the event lead a group that has hardware events in it. */
	.task_ctx_nr	= perf_sw_context,
	.attr_groups	= ref_attr_groups,
	.event_init	= ref_event_init,
	.add		= ref_event_add,
	.del		= ref_event_del,
	.start		= ref_event_start,
	.stop		= ref_event_stop,
	.snapshot_aux	= ref_event_snapshot,
	.read		= ref_event_read,
	.setup_aux	= ref_setup_aux,
	.free_aux	= ref_free_aux,
};

static int __init ref_pmu_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct ref_cpu *ref = per_cpu_ptr(&ref_cpu, cpu);

		auxs_pmu_init(&ref->ap, &ref_ops);
		hrtimer_setup(&ref->timer, ref_interrupt, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	}

	return perf_pmu_register(&ref_pmu, "auxs_ref", -1);
}
module_init(ref_pmu_init);

static void __exit ref_pmu_exit(void)
{
	perf_pmu_unregister(&ref_pmu);
}
module_exit(ref_pmu_exit);

MODULE_DESCRIPTION("Reference software AUX PMU");
MODULE_LICENSE("GPL");
