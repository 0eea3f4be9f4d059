/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The reasons that samples lack history, counted. */
#ifndef SESSION_ACCOUNT_H
#define SESSION_ACCOUNT_H

#include "window/window.h"

struct loss_row {
	struct perfaux_loss loss;
	char *text; /* .loss.detail, if it had to be made */
	bool noted;
};

/* A zeroed one is empty. */
struct losses {
	VEC(struct loss_row *) counted; /* those that the caller sees */
	struct table rows;
};

/* These return 0 or -ENOMEM. */
int losses_count(struct losses *losses, const struct reason *reason,
		 bool has_history);
/* Tells @log of a reason, the first time that it comes up. */
int losses_note(struct losses *losses, const struct reason *reason,
		const struct logger *log);
void losses_free(struct losses *losses);

#endif
