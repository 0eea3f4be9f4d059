// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <pthread.h>
#include <signal.h>
#include "session/pool.h"

struct pool_thread {
	struct pool *pool;
	pthread_t id;
	struct worker worker;
};

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t added, done;
	struct job *first, **tail;
	bool closing;
	size_t nr_threads;
	struct pool_thread threads[];
};

/* Called with the lock held, and drops it for the work. */
static void run_first(struct pool *pool, struct worker *worker)
{
	struct job *job = pool->first;
	struct perfaux_error err;

	pool->first = job->pool_next;
	if (!pool->first)
		pool->tail = &pool->first;
	pthread_mutex_unlock(&pool->lock);

	job->error = job_decode(job, worker, &err);
	if (job->error) {
		job->failure = malloc(sizeof(err));
		if (job->failure)
			*job->failure = err;
	}

	pthread_mutex_lock(&pool->lock);
	job->pool_done = true;
	pthread_cond_signal(&pool->done);
}

static void *serve(void *arg)
{
	struct pool_thread *self = arg;
	struct pool *pool = self->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		if (pool->first)
			run_first(pool, &self->worker);
		else
			pthread_cond_wait(&pool->added, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static int start_thread(struct pool *pool, const struct perfaux_opts *opts)
{
	struct pool_thread *thread = &pool->threads[pool->nr_threads];
	sigset_t all, saved;
	int ret;

	thread->pool = pool;
	thread->worker.decoder = payload_decoder_new(opts, NULL);
	if (!thread->worker.decoder)
		return -ENOMEM;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	ret = -pthread_create(&thread->id, NULL, serve, thread);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (ret)
		worker_free(&thread->worker);
	else
		pool->nr_threads++;
	return ret;
}

struct pool *pool_new(const struct perfaux_opts *opts, const struct logger *log)
{
	struct pool *pool = calloc(
		1, sizeof(*pool) + opts->threads * sizeof(*pool->threads));
	int ret = 0;

	if (!pool)
		return NULL;
	pool->tail = &pool->first;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->added, NULL);
	pthread_cond_init(&pool->done, NULL);
	while (!ret && pool->nr_threads + 1 < opts->threads)
		ret = start_thread(pool, opts);
	if (ret == -ENOMEM) {
		pool_free(pool);
		return NULL;
	}
	if (ret)
		note(log,
		     "decoding on %zu of %u threads, since no more can be started",
		     pool->nr_threads + 1, opts->threads);
	return pool;
}

void pool_free(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->added);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < pool->nr_threads; i++) {
		pthread_join(pool->threads[i].id, NULL);
		worker_free(&pool->threads[i].worker);
	}
	pthread_cond_destroy(&pool->added);
	pthread_cond_destroy(&pool->done);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

void pool_add(struct pool *pool, struct job *job)
{
	job->pool_next = NULL;
	job->pool_done = false;
	pthread_mutex_lock(&pool->lock);
	*pool->tail = job;
	pool->tail = &job->pool_next;
	pthread_cond_signal(&pool->added);
	pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, struct job *job, struct worker *worker)
{
	pthread_mutex_lock(&pool->lock);
	while (!job->pool_done) {
		if (pool->first)
			run_first(pool, worker);
		else
			pthread_cond_wait(&pool->done, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}
