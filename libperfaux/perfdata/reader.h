/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the injector needs of a source that perfdata_open() made. */
#ifndef PERFDATA_READER_H
#define PERFDATA_READER_H

#include "perfdata/header.h"
#include "perfdata/perfdata.h"

struct header *reader_header(struct source *source);

#endif
