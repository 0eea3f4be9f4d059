/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* drivers/hwtracing/coresight: the trace unit, TRBE, etm-perf and CPU PM. */

/* Any step that can fail does so, on some runs, in a scenario with faults. */
#define MAY_FAIL(text)							\
	if								\
	:: STEP(text, WITH(faults); err = 1; unreported = 1)		\
	:: skip								\
	fi

inline etm4_enable_trace_unit()
{
	TOUCH("etm4_enable_trace_unit(): allows trace", trace_allowed = 1);
	TOUCH("etm4_enable_trace_unit(): source on", source_on = 1)
}

inline etm4_disable_trace_unit()
{
	TOUCH("etm4_disable_trace_unit(): prohibits trace", trace_allowed = 0);
	TOUCH("etm4_disable_trace_unit(): source off", source_on = 0)
}

bit sink_has_buffer;	/* cpudata->buf */

inline trbe_stop_and_truncate_event()
{
	TOUCH("trbe_stop_and_truncate_event(): sink off", sink_on = 0);
	perf_aux_output_end(!BROKEN(failure_not_reported))
}

inline __arm_trbe_enable()
{
	MAY_FAIL("__arm_trbe_enable() fails");
	if
	:: err -> trbe_stop_and_truncate_event()
	:: else -> TOUCH("__arm_trbe_enable(): sink on",
			 write_ptr = aux_head; wrapped = 0; sink_status = 0;
			 sink_has_buffer = 1; sink_on = 1)
	fi
}

inline arm_trbe_disable()
{
	IF(sink_has_buffer || BROKEN(sink_disabled_twice),
	   TOUCH("arm_trbe_disable(): dereferences cpudata->buf", skip);
	   d_step {
		CHECK(sink_has_buffer, "AUXS-09 disabling a disabled sink is harmless");
		sink_on = 0; sink_has_buffer = 0
	   })
}

/* Leaves the sink's status in @status, and how far the head moved in @length. */
inline arm_trbe_update_buffer()
{
	TOUCH("arm_trbe_update_buffer(): sink off", sink_on = 0);
	TOUCH("arm_trbe_update_buffer(): reads the status, moves the head",
	      status = sink_status;
	      length = write_ptr + (wrapped -> B : 0) - aux_head;
	      aux_head = write_ptr; wrapped = 0; sink_status = 0)
}

inline etm_event_setup()
{
	perf_aux_output_begin();
	if
	:: err
	:: !err && WITH(no_path) ->
		STEP("etm_event_setup(): this CPU has no path", set_up = 1);
		IF(!BROKEN(no_path_keeps_handle), perf_aux_output_end(false))
	:: else ->
		__arm_trbe_enable();
		IF(!err,
		   TOUCH("etm4_enable_perf()", set_up = 1);
		   IF(!aux_paused, etm4_enable_trace_unit());
		   TOUCH("etm_event_setup(): publishes the context",
			 has_path = 1;
			 sampled = !WITH(normal_mode) && !WITH(shared_sink)))
	fi
}

inline etm_event_pause()
{
	IF(has_path && source_on, etm4_disable_trace_unit());
	IF(has_path && WITH(shared_sink),
	   perf_aux_output_end(false);
	   perf_aux_output_begin())
}

inline etm_event_resume()
{
	IF(!source_on && (has_path || (BROKEN(resume_needs_no_context) && !gate)),
	   MAY_FAIL("etm4_resume_perf() times out");
	   IF(!err, etm4_enable_trace_unit()))
}

inline etm_event_collect()
{
	arm_trbe_update_buffer();
	d_step {
		if
		:: status == FAULT && !BROKEN(fault_hidden) ->
			err = 1;
			say("etm_event_collect(): the sink has faulted")
		:: status == FILLED && !BROKEN(stale_window) ->
			valid = 0;
			say("etm_event_collect(): the sink had stopped, so no history")
		:: else ->
			valid = (BROKEN(window_not_consumed) -> valid : 0) + length;
			IF(valid > B, valid = B);
			say("etm_event_collect(): the window is this run")
		fi;
		status = 0; length = 0
	}
	IF(BROKEN(sink_disabled_twice), arm_trbe_disable())
}

inline etm_event_rearm()
{
	__arm_trbe_enable()
}

inline etm_event_teardown()
{
	TOUCH("etm_event_teardown()",
	      CHECK(set_up, "AUXS-09 there is one teardown for each start"));
	if
	:: has_path && (handle || !BROKEN(context_found_through_handle)) ->
		etm4_disable_trace_unit();
		IF(handle && sink_on, arm_trbe_update_buffer());
		IF((handle || BROKEN(handle_ended_twice)) &&
		   (update || !BROKEN(throttle_keeps_handle)),
		   perf_aux_output_end((failed || status == FAULT)));
		arm_trbe_disable();
		TOUCH("etm_event_teardown(): clears the context",
		      has_path = 0; unbroken = 0; status = 0; length = 0)
	:: else
	fi;
	set_up = 0
}

inline trbe_handle_overflow()
{
	TOUCH("trbe_handle_overflow(): moves the head", aux_head = write_ptr);
	perf_aux_output_end(false);
	perf_aux_output_begin();
	IF(!err, __arm_trbe_enable())
}

/* Leaves "truncated" in @err. */
inline trbe_handle_irq()
{
	TOUCH("trbe_handle_irq(): reads the status", status = sink_status);
	if
	:: status ->
		IF(!WITH(normal_mode), auxs_trace_lost());
		TOUCH("cpu_prohibit_trace()", flags = trace_allowed; trace_allowed = 0);
		TOUCH("sink off, clears the interrupt", sink_on = 0; sink_status = 0);
		if
		:: status == FILLED -> trbe_handle_overflow()
		:: else -> trbe_stop_and_truncate_event(); err = 1
		fi;
		IF(!err, TOUCH("restores TRFCR", trace_allowed = flags));
		d_step { status = 0; flags = 0 }
	:: else
	fi
}

inline arm_trbe_irq_handler()
{
	doing = SINK_IRQ;
	if
	:: BROKEN(sink_irq_is_no_owner) && has_path ->
		trbe_handle_irq()
	:: else ->
		auxs_hold();
		if
		:: owner ->
			trbe_handle_irq();
			IF(err, auxs_fail());
			IF(BROKEN(irq_work_before_release) && pending_disable,
			   event_sched_out());
			auxs_release();
			/* irq_work_run() */
			IF(pending_disable, event_sched_out())
		:: else ->
			STEP("clears the interrupt", sink_status = 0)
		fi
	fi
}

inline coresight_pm_save_and_restore()
{
	TOUCH("coresight_pm_save()", flags = source_on);
	IF(flags, etm4_disable_trace_unit());
	TOUCH("arm_trbe_save(): sink off", sink_on = 0);
	TOUCH("CPU_PM_EXIT: arm_trbe_restore(): sink on", sink_on = 1);
	MAY_FAIL("coresight_pm_restore() fails");
	IF(flags && !err, etm4_enable_trace_unit());
	flags = 0
}

/* From CPU_PM_ENTER to CPU_PM_EXIT. */
inline coresight_cpu_pm_notify()
{
	local_irq_save();
	STEP("CPU_PM_ENTER", doing = IDLE);
	IF(!BROKEN(idle_is_no_owner), auxs_hold());
	IF(has_path, coresight_pm_save_and_restore());
	IF(owner, IF(err, auxs_fail()); auxs_release());
	local_irq_restore()
}
