// SPDX-License-Identifier: GPL-2.0
/*
 * Connects the sequencer to perf.
 */
#include <linux/auxs_pmu.h>
#include <linux/export.h>
#include <linux/lockdep.h>
#include <linux/mm.h>

static bool auxs_pmu_paused(struct auxs *auxs)
{
	return READ_ONCE(auxs->event->hw.aux_paused);
}

static void auxs_pmu_publish(struct auxs *auxs, bool running)
{
	WRITE_ONCE(auxs->event->hw.state, running ? 0 : PERF_HES_STOPPED);
}

static void auxs_pmu_zero(void *out, unsigned long len)
{
	while (len) {
		unsigned long chunk = min(len, PAGE_SIZE);

		perf_output_copy(out, page_address(ZERO_PAGE(0)), chunk);
		len -= chunk;
	}
}

/* AUXS-11: the handle is still open, and it is what keeps the pages alive. */
static void auxs_pmu_copy(struct auxs *auxs, void *out, unsigned long from,
			  unsigned long len)
{
	struct auxs_pmu *ap = container_of(auxs, struct auxs_pmu, auxs);

	perf_output_copy_aux(&ap->handle, out, from, from + len);
}

static const struct auxs_host auxs_pmu_host = {
	.paused		= auxs_pmu_paused,
	.publish	= auxs_pmu_publish,
	.zero		= auxs_pmu_zero,
	.copy		= auxs_pmu_copy,
};

/**
 * auxs_pmu_init() - prepare one CPU's state, before the PMU is registered
 * @ap: the state
 * @ops: the driver's callbacks
 */
void auxs_pmu_init(struct auxs_pmu *ap, const struct auxs_ops *ops)
{
	*ap = (struct auxs_pmu){ .auxs = { .ops = ops, .host = &auxs_pmu_host } };
}
EXPORT_SYMBOL_GPL(auxs_pmu_init);

/**
 * auxs_pmu_add() - implement pmu::add()
 * @ap: this CPU's state
 * @event: the AUX event
 * @flags: PERF_EF_*
 *
 * Return: 0, or the error of a callback. Being throttled during the call
 * leaves the event stopped, but is not an error.
 */
int auxs_pmu_add(struct auxs_pmu *ap, struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;

	return flags & PERF_EF_START ? auxs_start(&ap->auxs, event) : 0;
}
EXPORT_SYMBOL_GPL(auxs_pmu_add);

/**
 * auxs_pmu_start() - implement pmu::start()
 * @ap: this CPU's state
 * @event: the AUX event
 * @flags: PERF_EF_*
 */
void auxs_pmu_start(struct auxs_pmu *ap, struct perf_event *event, int flags)
{
	if (flags & PERF_EF_RESUME)
		auxs_sync_pause(&ap->auxs, event);
	else
		auxs_start(&ap->auxs, event);
}
EXPORT_SYMBOL_GPL(auxs_pmu_start);

/**
 * auxs_pmu_stop() - implement pmu::stop(), and pmu::del() with @flags 0
 * @ap: this CPU's state
 * @event: the AUX event
 * @flags: PERF_EF_*
 */
void auxs_pmu_stop(struct auxs_pmu *ap, struct perf_event *event, int flags)
{
	/* AUXS-08: an IPI or the tick must not find the event half stopped. */
	lockdep_assert_irqs_disabled();

	/* AUXS-11: a throttle, which lacks PERF_EF_UPDATE, is a full stop too. */
	if (flags & PERF_EF_PAUSE)
		auxs_sync_pause(&ap->auxs, event);
	else
		auxs_stop(&ap->auxs, event);
}
EXPORT_SYMBOL_GPL(auxs_pmu_stop);

/**
 * auxs_pmu_snapshot() - implement pmu::snapshot_aux()
 * @ap: this CPU's state
 * @event: the AUX event
 * @out: the sample being written
 * @size: the size of the payload
 *
 * Return: @size.
 */
long auxs_pmu_snapshot(struct auxs_pmu *ap, struct perf_event *event,
		       struct perf_output_handle *out, unsigned long size)
{
	auxs_snapshot(&ap->auxs, event, out, size);
	return size;
}
EXPORT_SYMBOL_GPL(auxs_pmu_snapshot);
