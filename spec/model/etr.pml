/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * coresight-tmc-etr.c: a sink that another CPU can join and leave.
 *
 * What runs under the ETR's lock is one step, since the lock keeps the other CPU
 * out and the gate keeps NMIs out. Only the reader of the device file holds it
 * for longer, because it is outside the gate. The frames are not modelled, only
 * whether any of them is the other CPU's. sink_on says that this CPU's path is
 * enabled and not parked.
 */

bit etr_locked;		/* drvdata->spinlock, by a task on this CPU */
bit etr_running;	/* !drvdata->perf_stopped, while it has a user */
bit etr_mixed;		/* drvdata->perf_mixed */
bit local_user, remote_user;	/* the two parts of csdev->refcnt */
bit local_leaving, remote_leaving;	/* drvdata->perf_leaving */
bit other_session;	/* the other CPU's event has another owner or buffer */
bit parked_path;	/* ctxt->parked_path */

/* For the assertions only */
bit remote_tracing;
bit foreign;		/* the other CPU has sent trace since the ETR started */

#define etr_users	(local_user + remote_user)

inline etr_spin_lock()
{
	CHECK(_pid != NMI, "AUXS-19 an NMI never waits for a shared sink's lock")
}

/* C: tmc_etr_restart_hw d9ddef8b */
inline tmc_etr_restart_hw()
{
	etr_running = 1; etr_mixed = 0; foreign = remote_tracing
}

/* C: tmc_enable_etr_sink_perf 1b9b5d6b */
inline etr_join(who)
{
	IF(!etr_users || (!etr_running && !BROKEN(joins_a_stopped_etr)),
	   tmc_etr_restart_hw());
	IF(etr_users && !BROKEN(joiner_forgotten), etr_mixed = 1);
	who = 1
}

/* C: tmc_disable_etr_sink bf661cab */
inline etr_leave(who, leaving)
{
	who = 0; leaving = 0;
	IF(!etr_users, etr_running = 0; etr_mixed = 0; foreign = 0; other_session = 0)
}

inline tmc_enable_etr_sink_perf()
{
	TOUCH("tmc_enable_etr_sink_perf()",
	      etr_spin_lock(); IF(!other_session, etr_join(local_user); sink_on = 1))
}

/* In an NMI it only tries the lock, and may go without. */
/* C: tmc_update_etr_buffer df44bbc0 */
inline tmc_update_etr_buffer(stopping)
{
	if
	:: _pid == NMI
	:: TOUCH("tmc_update_etr_buffer()",
		 local_leaving = stopping && !etr_locked && remote_user > remote_leaving;
		 IF(!etr_locked && remote_user == remote_leaving,
		    etr_running = 0; IF(!stopping, tmc_etr_restart_hw())))
	fi
}

/* Leaves in @status whether it refused. The other CPU can always hold the lock. */
/* C: tmc_etr_copy_window a5c9a48f */
/* C: __tmc_etr_copy_window bbe5f2a2 */
inline tmc_etr_copy_window()
{
	if
	:: TOUCH("tmc_etr_copy_window(): the lock is held",
		 IF(BROKEN(snapshot_waits_for_lock), etr_spin_lock()); status = 1)
	:: d_step {
		!etr_locked;
		touch();
		if
		:: etr_users > 1 && !BROKEN(stops_a_shared_etr) ->
			say("tmc_etr_copy_window(): the ETR has another user");
			status = 1
		:: else ->
			say("tmc_etr_copy_window(): stops, copies unless mixed, restarts");
			CHECK(!remote_tracing,
			      "AUXS-20 a sample never stops the sink under another source");
			status = etr_mixed;
			CHECK(status || !foreign,
			      "AUXS-20 a window never holds another source's trace");
			EXAMPLE(etr_window, !status);
			EXAMPLE(etr_refuses_after_a_visit, status && foreign);
			tmc_etr_restart_hw()
		fi
	   }
	fi
}

/* C: etm_event_report_collision a667c752 */
inline etr_collect()
{
	if
	:: has_path -> tmc_etr_copy_window()
	:: else -> status = 1; perf_aux_output_begin()
	fi;
	IF(status && !err,
	   perf_aux_output_end(false); IF(has_path, perf_aux_output_begin()));
	status = 0
}

inline etr_disable_or_park_path()
{
	TOUCH("disables the path, or in an NMI parks it",
	      sink_on = 0;
	      parked_path = _pid == NMI && !BROKEN(throttle_disables_path);
	      IF(!parked_path, etr_spin_lock(); etr_leave(local_user, local_leaving)))
}

/* C: etm_disable_parked_path 0006308a */
inline etm_disable_parked_path()
{
	d_step {
		IF(parked_path,
		   etr_spin_lock(); etr_leave(local_user, local_leaving);
		   parked_path = 0; say("etm_disable_parked_path()"))
	}
}

/* C: tmc_read_prepare_etr stock */
inline tmc_read_prepare_etr()
{
	STEP("takes the ETR's lock", local_irq_save(); etr_locked = 1);
	STEP("drops the ETR's lock", etr_locked = 0; local_irq_restore())
}

/* Its update and its disable are two steps, as they are on this CPU. */
inline other_cpu_uses_etr()
{
	do
	:: STEP("the session's event starts on the other CPU",
		!etr_locked && !remote_user;
		etr_join(remote_user); remote_tracing = 1; foreign = 1)
	:: STEP("another session starts on the other CPU",
		!etr_locked && !etr_users && !WITH(shared_sink);
		etr_join(remote_user); remote_tracing = 1; foreign = 1;
		other_session = 1)
	:: STEP("the other CPU's source stops, and the ETR if it has no other user",
		!etr_locked && remote_tracing;
		remote_tracing = 0; remote_leaving = local_user > local_leaving;
		IF(!remote_leaving, etr_running = 0))
	:: STEP("the other CPU disables its path",
		!etr_locked && remote_user && !remote_tracing;
		etr_leave(remote_user, remote_leaving))
	od
}
