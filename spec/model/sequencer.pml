/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* lib/auxs/sequencer.c and pmu.c, over CoreSight's callbacks. */

bit failed;

inline auxs_pmu_publish(running)
{
	d_step {
		hw_stopped = !running;
		if
		:: running ->
			say("hw.state = 0");
			CHECK(set_up, "AUXS-10 running is published only with a context")
		:: else ->
			say("hw.state = PERF_HES_STOPPED");
			CHECK(!source_on && !sink_on && !(handle && update),
			      "AUXS-10 STOPPED is published only after teardown")
		fi
	}
}

inline auxs_fail()
{
	STEP("auxs_fail()", failed = 1; err = 0);
	auxs_gate_stop()
}

inline auxs_resume_unless_paused()
{
	IF(!aux_paused || BROKEN(resume_ignores_pause), etm_event_resume())
}

inline auxs_resync()
{
	if
	:: aux_paused -> etm_event_pause()
	:: else -> etm_event_resume()
	fi;
	IF(err, auxs_fail())
}

inline auxs_stopped()
{
	auxs_pmu_publish(false);
	auxs_gate_stopped()
}

inline auxs_hold()
{
	auxs_gate_enter(false)
}

inline auxs_trace_lost()
{
	TOUCH("auxs_trace_lost(): empties the window", valid = 0);
	etm_event_pause();
	IF(err, auxs_fail());
	auxs_gate_enter(true)
}

inline auxs_release()
{
	do
	:: auxs_gate_exit();
	   if
	   :: next == MUST_RESYNC -> auxs_resync()
	   :: else -> break
	   fi
	od;
	if
	:: next == MUST_STOP ->
		IF(BROKEN(stopped_published_early), auxs_pmu_publish(false));
		etm_event_teardown();
		auxs_stopped();
		d_step {
			EXAMPLE(stop_deferred_by_snapshot, doing == SNAPSHOT && !failed);
			EXAMPLE(stop_deferred_by_sink_irq, doing == SINK_IRQ && !failed);
			EXAMPLE(stop_deferred_by_idle, doing == IDLE && !failed);
			next = 0; failed = 0; sampled = 0
		}
	:: else
	fi
}

inline auxs_start()
{
	auxs_gate_start();
	if
	:: owner ->
		TOUCH("auxs_start(): empties the window",
		      valid = 0; sampled = 0; failed = 0);
		IF(BROKEN(running_published_early), auxs_pmu_publish(true));
		etm_event_setup();
		if
		:: err ->
			auxs_stopped()
		:: else ->
			auxs_resume_unless_paused();
			if
			:: err -> auxs_fail()
			:: else -> auxs_pmu_publish(true)
			fi;
			auxs_release()
		fi
	:: else
	fi
}

inline auxs_pmu_stop()
{
	d_step { flags = irqs_masked; IF(!BROKEN(stop_leaves_irqs_on), local_irq_save()) }
	auxs_gate_stop();
	IF(owner, auxs_release());
	d_step { IF(!flags, local_irq_restore()); flags = 0 }
}

inline auxs_sync_pause()
{
	auxs_gate_enter(true);
	IF(BROKEN(resume_needs_no_context) && !gate, auxs_resync());
	IF(owner, auxs_resync(); auxs_release())
}

inline auxs_window_take()
{
	TOUCH("auxs_window_take()",
	      length = (valid < S -> valid : S);
	      start = (aux_head + B - (BROKEN(oldest_bytes_copied) -> valid : length)) % B;
	      IF(!BROKEN(window_not_consumed), valid = 0))
}

inline auxs_sample()
{
	IF(!BROKEN(sink_off_before_source), etm_event_pause());
	IF(!err, etm_event_collect());
	if
	:: err ->
		output_zeros(S)
	:: else ->
		auxs_window_take();
		IF(BROKEN(copy_after_rearm), etm_event_rearm(); auxs_resume_unless_paused());
		IF(BROKEN(copy_after_end), perf_aux_output_end(false));
		IF(!BROKEN(zeros_last), output_zeros((S - length)));
		IF(length || BROKEN(empty_copy), perf_output_copy_aux(start, length));
		IF(BROKEN(zeros_last), output_zeros((S - length)));
		d_step { start = 0; length = 0 }
		etm_event_rearm();
		IF(!err, auxs_resume_unless_paused())
	fi
}

inline auxs_snapshot()
{
	auxs_hold();
	if
	:: owner ->
		if
		:: sampled -> auxs_sample(); IF(err, auxs_fail())
		:: else -> output_zeros(S)
		fi;
		auxs_release()
	:: !owner && BROKEN(snapshot_ignores_owner) && sampled && gate ->
		auxs_sample()
	:: else ->
		IF(!BROKEN(refused_snapshot_returns_zero), output_zeros(S))
	fi
}
